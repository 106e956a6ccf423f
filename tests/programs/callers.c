/* Functions whose behaviour depends on their caller, reached in every way that a context can be. */
#include <signal.h>
#include <stdlib.h>

#define NOINLINE __attribute__((noinline))

static volatile int sink;

/* Build with -DINLINE to let the compiler inline it, on the same lines. */
int pick(int kind);
#ifndef INLINE
NOINLINE
#endif
int pick(int kind)
{
	if (kind)
		sink = 1;
	else
		sink += 2;
	return sink;
}

NOINLINE static int forward(int kind)
{
	return pick(kind);
}

NOINLINE static int twice(int kind)
{
	return 2 * kind;
}

NOINLINE static int detour(int kind)
{
	return twice(kind);
}

NOINLINE static int relay(int (*to)(int))
{
	return to(1);
}

NOINLINE static int fibonacci(int n)
{
	if (n < 2)
		return n;
	sink = fibonacci(n - 1);
	sink = fibonacci(n - 2);
	return sink;
}

static int compare(const void *left, const void *right)
{
	return *(const int *)left - *(const int *)right + pick(0) * 0;
}

static void on_signal(int number)
{
	sink = pick(number);
}

static int (*volatile handlers[])(int) = {pick, twice, detour};
static volatile int zero, depth = 10;

int main(int argc, char **argv)
{
	int rounds = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 100;
	for (int i = 0; i < rounds; i++) {
		sink = pick(zero);
		sink = pick(zero + 1);
		sink = handlers[i % 4 == 0](zero);
		sink = forward(zero);
		sink = relay(handlers[0]);
		sink = handlers[1 + i % 2](zero);
	}
	sink = fibonacci(depth);
	int pair[] = {2, 1};
	qsort(pair, 2, sizeof(*pair), compare);
	signal(SIGUSR1, on_signal);
	return raise(SIGUSR1);
}
