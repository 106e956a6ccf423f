/* The tests of `check` edit this program by replacing parts of its text. It is also C++. */
volatile unsigned sink;

__attribute__((noinline)) static void note(unsigned value)
{
	sink = value;
}

static inline unsigned scramble(unsigned value)
{
	value ^= value >> 7;
	value *= 2654435761U;
	if (value & 64)
		sink = value;
	return value ^ sink;
}

__attribute__((noinline)) static unsigned tally(unsigned rounds)
{
	unsigned total = sink;
	for (unsigned i = 0; i < rounds; i++) {
		total += scramble(i);
		if (total % 3 == 0)
			note(total);

		total += sink;
	}
	return total;
}

__attribute__((noinline)) static unsigned audit(unsigned rounds)
{
	unsigned odd = 0;
	while (rounds--) {
		odd += sink & 1;
		sink = odd + rounds;
	}
	return odd;
}

int main(void)
{
	sink = 3000;
	note(tally(sink));
	sink = 1000;
	note(audit(sink));
	return 0;
}
