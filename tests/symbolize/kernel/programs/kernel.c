/* Stands for a kernel. It calls its driver through a pointer, and the driver calls back. */
#include "parts.h"

static volatile long jiffies;

static inline long checksum(long value)
{
	return value % 3 ? value + jiffies : value * 5;
}

__attribute__((noinline)) long kernel_alloc(long size)
{
	for (long page = 0; page < size % 4; page++)
		jiffies++;
	return checksum(size);
}

__attribute__((noinline)) long kernel_enter(handler_fn *driver, long request)
{
	if (request % 5 == 0)
		return checksum(request);
	return driver(request) + 1;
}
