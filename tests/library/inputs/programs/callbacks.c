/* Functions that no branch in their own binary leads to. */
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>

static volatile int sink;

static int compare(const void *left, const void *right)
{
	sink++;
	return *(const int *)left - *(const int *)right;
}

static void on_signal(int number)
{
	sink += number;
}

static void *in_thread(void *argument)
{
	sink--;
	return argument;
}

int main(void)
{
	signal(SIGUSR1, on_signal);
	for (int i = 0; i < 300; i++)
		qsort((int[]){sink, 1}, 2, sizeof(int), compare);
	for (int i = 0; i < 20; i++)
		raise(SIGUSR1);
	for (int i = 0; i < 3; i++) {
		pthread_t thread;
		pthread_create(&thread, NULL, in_thread, NULL);
		pthread_join(thread, NULL);
	}
}
