/* Stands for a module, with code in each kind of section that the loader treats differently. */
#include "parts.h"

static volatile long faults;

__attribute__((section(".init.text"))) long driver_init(void)
{
	return kernel_alloc(faults) + 2;
}

__attribute__((noinline, aligned(256), section(".text.unlikely"))) static long
driver_recover(long request)
{
	faults++;
	return kernel_alloc(request);
}

static inline long scale(long request)
{
	return request & 1 ? request + faults : 2;
}

long driver_read(long request)
{
	if (request % 7 == 0)
		return driver_recover(request) + 1;
	return kernel_alloc(scale(request)) + 3;
}
