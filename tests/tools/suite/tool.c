#include <stdlib.h>

#include "libraries/libraries.h"

int main(int argc, char **argv)
{
	if (argc != 2) {
		idle();
		return EXIT_FAILURE;
	}
	for (long i = strtol(argv[1], NULL, 10); i > 0; i--) {
		for_both();
		turn();
	}
	return EXIT_SUCCESS;
}
