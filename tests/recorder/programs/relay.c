/* Threads and processes that wake each other, or that just run side by side. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	ROUNDS = 20
};

static volatile int sink;

#define MARK(name, value)                          \
	__attribute__((noinline)) void name(void); \
	__attribute__((noinline)) void name(void)  \
	{                                          \
		sink = (value);                    \
	}
MARK(ping, 1)
MARK(pong, 2)
MARK(even, 3)
MARK(odd, 4)

/* Its calls are indirect and change their target, which makes much trace. */
__attribute__((noinline, used)) static void work(int count)
{
	static void (*volatile const targets[])(void) = {even, odd};
	for (int i = 0; i < count; i++)
		targets[i % 2]();
}

/* The one that wakes has always done more, so a count of its own instructions would mislead. */
static void take_turn(void (*mark)(void), int round)
{
	work(mark == (round % 2 ? ping : pong) ? 3000 : 0);
	mark();
}

static void by_pipe(void)
{
	int there[2], back[2];
	char byte = 0;
	if (pipe(there) || pipe(back))
		abort();
	if (!fork()) {
		for (int round = 0; round < ROUNDS && read(there[0], &byte, 1) == 1; round++) {
			take_turn(pong, round);
			sink = (int)write(back[1], &byte, 1);
		}
		_exit(0);
	}
	for (int round = 0; round < ROUNDS; round++) {
		take_turn(ping, round);
		if (write(there[1], &byte, 1) != 1 || read(back[0], &byte, 1) != 1)
			abort();
	}
	wait(NULL);
}

/* Each round has a thread of its own, whose end wakes the first through a futex. */
static void *answer(void *round)
{
	take_turn(pong, *(int *)round);
	return NULL;
}

static void by_futex(void)
{
	for (int round = 0; round < ROUNDS; round++) {
		pthread_t thread;
		take_turn(ping, round);
		pthread_create(&thread, NULL, answer, &round);
		pthread_join(thread, NULL);
		/* If the thread has ended already, joining takes no system call. */
		sink = getppid();
	}
}

/* A fault kills the child, so it has no last system call in which to tell its time. */
static void by_wait(void)
{
	prctl(PR_SET_DUMPABLE, 0);
	for (int round = 0; round < ROUNDS / 4; round++) {
		take_turn(ping, round);
		if (!fork()) {
			take_turn(pong, round);
			__builtin_trap();
		}
		wait(NULL);
	}
}

static void side_by_side(int count)
{
	int children = 2;
	while (children && fork())
		children--;
	work(count);
	if (children)
		_exit(0);
	wait(NULL);
	wait(NULL);
}

static void *work_in_thread(void *count)
{
	work(*(int *)count);
	return NULL;
}

/* The name, the thread and the child all come after much trace. */
static void one_after_another(int count)
{
	work(count);
	prctl(PR_SET_NAME, "renamed");
	if (!fork()) {
		pthread_t thread;
		int few = 1000;
		pthread_create(&thread, NULL, work_in_thread, &few);
		pthread_join(thread, NULL);
		_exit(0);
	}
	wait(NULL);
	work(count);
}

int main(int argc, char **argv)
{
	int count = argc > 2 ? (int)strtol(argv[2], NULL, 10) : 0;
	if (!strcmp(argv[1], "pipe"))
		by_pipe();
	else if (!strcmp(argv[1], "futex"))
		by_futex();
	else if (!strcmp(argv[1], "wait"))
		by_wait();
	else if (!strcmp(argv[1], "side_by_side"))
		side_by_side(count);
	else if (!strcmp(argv[1], "one_after_another"))
		one_after_another(count);
	else
		work(count);
	return count == 7;
}
