/* A short step between two long loops, which windows and samples are all but sure to miss. */
#define ALONE __attribute__((noinline))
#pragma GCC diagnostic ignored "-Wmissing-prototypes"

static volatile long sink;

ALONE void spin(long rounds)
{
#pragma GCC unroll 1
	while (rounds--)
		sink += rounds;
}

ALONE void step(void)
{
	sink = 5;
}

ALONE void never(void)
{
	sink = 7;
}

int main(int argc, char **argv)
{
	(void)argv;
	spin(300000L * argc);
	step();
	if (argc > 9)
		never();
	spin(300000L * argc);
}
