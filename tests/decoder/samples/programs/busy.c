/* Spends CPU time under known callers, in two threads, the C library and a signal handler. */
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <time.h>

static volatile unsigned sink;
static long milliseconds;

#define FUNCTION __attribute__((noinline)) static

FUNCTION void spin(void)
{
	for (int i = 0; i < 200000; i++)
		sink += i;
}

/* A virtual machine's stall passes for CPU time and yields no samples, so it counts for little. */
FUNCTION void repeat(void (*work)(void))
{
	const clock_t millisecond = CLOCKS_PER_SEC / 1000;
	for (clock_t left = milliseconds * millisecond, before = clock(); left > 0;) {
		work();
		clock_t spent = clock() - before;
		before += spent;
		left -= spent < millisecond ? spent : millisecond;
	}
}

FUNCTION int compare(const void *a, const void *b)
{
	for (int i = 0; i < 50; i++)
		sink += i;
	return *(const int *)a - *(const int *)b;
}

FUNCTION void sort(void)
{
	int numbers[64] = {3, 1, 2};
	qsort(numbers, 64, sizeof(*numbers), compare);
}

FUNCTION void handler(int signal)
{
	repeat(spin);
	sink += signal;
}

FUNCTION void *worker(void *unused)
{
	repeat(spin);
	return unused;
}

int main(int argc, char **argv)
{
	milliseconds = atoi(argv[argc - 1]);
	pthread_t thread;
	pthread_create(&thread, NULL, worker, NULL);
	pthread_join(thread, NULL);
	repeat(sort);
	sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler}, NULL);
	raise(SIGUSR1);
	return 0;
}
