/* Two chains of calls, whose functions alternate in the source. Each has a section of its own. */
#include <stdlib.h>

#define APART __attribute__((noinline))

void warm_leaf(void), hot_leaf(void), never(void), warm_middle(void), hot_middle(void);
void work(long rounds);

static volatile long sink;

APART void warm_leaf(void)
{
	for (int i = 0; i < 4; i++)
		sink++;
}

APART void hot_leaf(void)
{
	for (int i = 0; i < 40; i++)
		sink += 2;
}

APART void never(void)
{
	sink = 3;
}

APART void warm_middle(void)
{
	warm_leaf();
	hot_leaf();
	sink++;
}

/* It ends in a tail call. */
APART void hot_middle(void)
{
	sink++;
	hot_leaf();
}

APART void work(long rounds)
{
	for (long i = 0; i < rounds; i++) {
		hot_middle();
		if (i % 4 == 0)
			warm_middle();
	}
	if (rounds < 0)
		never();
}

int main(int argc, char **argv)
{
	work(strtol(argv[argc - 1], NULL, 10));
}
