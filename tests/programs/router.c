/* Tail calls, recursion, loops and code that never runs, with no library call among them. */
#define OUTLINED __attribute__((noinline))

static volatile long sink;

OUTLINED static long grind(long rounds)
{
	long sum = 0;
	for (long i = 0; i < rounds; i++) {
		sink = i;
		if (i % 3 == 0)
			sum += sink;
	}
	return sum;
}

OUTLINED static long relay(long rounds)
{
	sink = 1;
	return grind(rounds);
}

OUTLINED static long heavy(long seed)
{
	return relay(seed + 1000);
}

OUTLINED static long light(long seed)
{
	return relay(seed & 1);
}

OUTLINED static long descend(long depth)
{
	if (!depth)
		return sink;
	long below = descend(depth - 1);
	sink = below;
	return below + 1;
}

OUTLINED static void unused(void)
{
	sink = 99; /* never */
}

static inline void tally(long value)
{
	sink = value; /* inlined twice */
}

static long (*volatile routes[])(long) = {heavy, light};

int main(int argc, __attribute__((unused)) char **argv)
{
	for (long i = 0; i < 10; i++) {
		tally(routes[i % 2](i));
		/* clang-format off */
		for (long j = 0; j < 4; j++) for (long k = 0; k < 5; k++) sink = k;
		switch (i % 3) { case 0: sink = 1; break; case 1: sink = 2; break; default: sink = 3; }
		/* clang-format on */
	}
	tally(descend(7));
	if (argc > 5)
		unused();
	return 0;
}
