/* A program, and with -DLIBRARY its library, in which each count is easy to tell from the rest. */
#define ALONE __attribute__((noinline))
#pragma GCC diagnostic ignored "-Wmissing-prototypes"
int in_library(int x);

#ifdef LIBRARY
int in_library(int x)
{
	static volatile int fifths;
	if (x % 5 == 0)
		fifths++;
	return fifths;
}
#else
static volatile int sink;

ALONE int branchy(int x)
{
	if (x % 8 == 0)
		sink = x;
	else
		sink += in_library(x);
	if (x < 0)
		sink = in_library(-x) * 3;
	return sink;
}

static inline int inlined(int x)
{
	if (x % 25 == 0)
		sink ^= x;
	return sink;
}

/* Its first instruction starts the loop. */
ALONE void count_down(volatile int *left)
{
	while (--*left)
		;
}

/* At -O3, GCC clones it for each constant. */
ALONE static int cloned(int x, int divisor)
{
	for (int i = 0; i < divisor; i++)
		sink += x / divisor;
	return sink;
}

/* GCC inlines the test and splits off the rest. */
int split(int x)
{
	if (__builtin_expect(x % 40, 1))
		return 0;
	for (int i = 0; i < 3; i++) {
		sink += in_library(x) * in_library(sink) / (in_library(i) | 1);
		sink -= in_library(x) * in_library(sink) % (in_library(i) | 1);
	}
	return sink;
}

ALONE int often(int x)
{
	return x + 1;
}

ALONE int seldom(int x)
{
	return x - 1;
}

ALONE int dispatch(int (*function)(int), int x)
{
	return function(x) * 2;
}

ALONE int uses_split(int x)
{
	return split(x) + 1;
}

int main(int argc, char **argv)
{
	(void)argv;
	int total = 0;
	for (int i = 0; i < 1000 * argc; i++) {
		total += branchy(i);
		total += inlined(i);
		total += dispatch(i % 10 ? often : seldom, i);
		total += uses_split(i);
		if (i % 100)
			continue;
		total += cloned(i, 3) + cloned(i, 7) + split(i * 2);
		volatile int left = 17;
		count_down(&left);
	}
	__builtin_printf("%d\n", total);
}
#endif
