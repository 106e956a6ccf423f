/* Compiled twice, with ENTRY as other_unit and as idle_unit. */
#ifndef ENTRY
#define ENTRY other_unit
#endif

int ENTRY(int value);

static volatile int sink;

__attribute__((noinline)) static int namesake(int value)
{
#ifdef IDLE
	sink = value;
	sink = value + 1;
#endif
	return value * sink;
}

int ENTRY(int value)
{
	return namesake(value) + 1;
}
