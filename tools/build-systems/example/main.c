/* Finds the longest Collatz chain that starts below the number in a file. */
#include <stdio.h>
#include <stdlib.h>

#include "chain.h"

int main(int argc, char **argv)
{
	char line[32];
	FILE *file = argc == 2 ? fopen(argv[1], "r") : NULL;
	if (!file) {
		fputs("Usage: collatz FILE\n", stderr);
		return EXIT_FAILURE;
	}
	unsigned long limit = fgets(line, sizeof(line), file) ? strtoul(line, NULL, 10) : 0;
	fclose(file);

	unsigned longest = 0;
	for (unsigned long start = 1; start < limit; start++) {
		unsigned length = chain_length(start);
		if (length > longest)
			longest = length;
	}
	printf("%u\n", longest);
	return EXIT_SUCCESS;
}
