/* Inlined calls, clones, cold parts, unrolled loops, indirect calls and tail calls. */
#include <stdio.h>
#include <stdlib.h>

#define NOINLINE __attribute__((noinline))

int other_unit(int value);
int idle_unit(int value);

static volatile int sink;
static int values[64];

static inline int square(int value)
{
	sink = value;
	return value * value;
}

static inline int distance(int a, int b)
{
	return a > b ? square(a - b) : square(b - a) + 1;
}

__attribute__((cold)) NOINLINE static void complain(int value)
{
	fprintf(stderr, "odd value %d\n", value);
}

/* The other units have a function of this name too. */
NOINLINE static int namesake(int value)
{
	if (value % 50 == 49) {
		complain(value);
		sink += value;
	}
	return distance(value, 7);
}

NOINLINE static int scaled(int value, int factor)
{
	for (int i = 0; i < value; i++)
		sink += i * factor;
	return sink;
}

NOINLINE static int sum(int count)
{
	int total = 0;
	for (int i = 0; i < count; i++)
		total += values[i] ^ i;
	return total;
}

NOINLINE static int tail(int value)
{
	return namesake(value + 1);
}

static int (*volatile handlers[])(int) = {tail, other_unit, other_unit, sum};

/* For the linker to discard. */
void unused(void);
void unused(void)
{
	sink = 0;
}

int main(int argc, char **argv)
{
	for (int i = 0; i < 200; i++) {
		values[i % 64] = distance(i, argc) + scaled(i % 5, 3);
		sink = handlers[i % 4](i % 64);
	}
	if (argc > 1)
		exit(idle_unit(*argv[1]));
	return 0;
}
