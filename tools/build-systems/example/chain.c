#include "chain.h"

unsigned chain_length(unsigned long number)
{
	unsigned length = 1;
	for (; number != 1; length++) {
		if (number % 2)
			number = 3 * number + 1;
		else
			number /= 2;
	}
	return length;
}
