#include "libraries.h"

/* Only this file's own property defines STEP, and the programs fail without it. */
#ifndef STEP
#define STEP (__builtin_trap(), 0)
#endif

static volatile int sink;

void for_both(void)
{
	sink += STEP;
}

void for_server(void)
{
	sink--;
}
