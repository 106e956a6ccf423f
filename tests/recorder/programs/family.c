/* Threads, processes, libraries and signals, with known counts: `family NAME`. */
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

/* Each has no branch but its return, and no two can be merged. */
#define COUNTED(name)                                    \
	__attribute__((noinline)) static void name(void) \
	{                                                \
		static volatile int sink;                \
		sink++;                                  \
	}

COUNTED(in_main)
COUNTED(in_thread)
COUNTED(in_child)
COUNTED(in_grandchild)
COUNTED(in_handler)

enum {
	THREADS = 3
};

static pthread_barrier_t together;

static void repeat(void (*function)(void), int times)
{
	while (times--)
		function();
}

static void require(int condition)
{
	if (!condition)
		abort();
}

static void (*from_library)(void);

/* Each library has to take the place of the one before. */
static void *load(const char *path, const char *name)
{
	void *library = dlopen(path, RTLD_NOW);
	void *function = library ? dlsym(library, name) : NULL;
	require(function && (!from_library || function == from_library));
	from_library = function;
	return library;
}

static void repeat_in_library(const char *path, const char *name, int times)
{
	void *library = load(path, name);
	repeat(from_library, times);
	dlclose(library);
}

static void in_new_process(void (*body)(void))
{
	pid_t child = fork();
	if (!child) {
		body();
		_exit(0);
	}
	int status;
	require(waitpid(child, &status, 0) == child && !status);
}

static pthread_t start_thread(void *(*body)(void *), void *argument)
{
	pthread_t thread;
	require(!pthread_create(&thread, NULL, body, argument));
	return thread;
}

static void on_signal(int number)
{
	(void)number;
	in_handler();
}

static void *worker(void *unused)
{
	prctl(PR_SET_NAME, "worker");
	pthread_barrier_wait(&together);
	repeat(in_thread, 10000);
	raise(SIGUSR1);
	pthread_barrier_wait(&together);
	return unused;
}

static void grandchild(void)
{
	repeat(in_grandchild, 500);
}

static void child(void)
{
	repeat(in_child, 7000);
	repeat_in_library("./second.so", "in_second", 40);
	raise(SIGUSR1);
	in_new_process(grandchild);
}

static void everything(void)
{
	signal(SIGUSR1, on_signal);
	pthread_barrier_init(&together, NULL, THREADS + 1);
	pthread_t threads[THREADS];
	for (int i = 0; i < THREADS; i++)
		threads[i] = start_thread(worker, NULL);
	pthread_barrier_wait(&together);
	repeat(in_main, 1000);
	repeat_in_library("./first.so", "in_first", 100);
	in_new_process(child);
	pthread_barrier_wait(&together);
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
}

static void *call_each_library(void *unused)
{
	for (int round = 0; round < 4; round++) {
		pthread_barrier_wait(&together);
		repeat(from_library, 1000);
		pthread_barrier_wait(&together);
	}
	return unused;
}

static void reloads(void)
{
	pthread_barrier_init(&together, NULL, 2);
	pthread_t thread = start_thread(call_each_library, NULL);
	for (int round = 0; round < 4; round++) {
		void *library = round % 2 ? load("./second.so", "in_second")
					  : load("./first.so", "in_first");
		pthread_barrier_wait(&together);
		repeat(from_library, 1 + round);
		pthread_barrier_wait(&together);
		dlclose(library);
	}
	pthread_join(thread, NULL);
}

static atomic_int signals;

static void count_signal(int number)
{
	signals++;
	on_signal(number);
}

static void *work(void *times)
{
	repeat(in_thread, (long)times);
	return NULL;
}

static void *work_until_signalled(void *times)
{
	work(times);
	while (!signals)
		continue;
	return NULL;
}

/* Prints how many signals came. */
static void timer(void)
{
	signal(SIGALRM, count_signal);
	pthread_t thread = start_thread(work_until_signalled, (void *)100000);
	setitimer(ITIMER_REAL, &(struct itimerval){{0, 300}, {0, 300}}, NULL);
	work_until_signalled((void *)100000);
	pthread_join(thread, NULL);
	signal(SIGALRM, SIG_IGN);
	printf("%d", signals);
}

/* Each does more than the recorder's ring holds. */
static void long_child(void)
{
	repeat(in_child, 150000);
}

static void *long_thread(void *unused)
{
	pthread_barrier_wait(&together);
	work((void *)150000);
	pthread_barrier_wait(&together);
	return unused;
}

/* NOLINTBEGIN(bugprone-signal-handler) */
static void wait_for_others(int number)
{
	pthread_barrier_wait(&together);
	pthread_barrier_wait(&together);
	in_new_process(long_child);
	count_signal(number);
}
/* NOLINTEND(bugprone-signal-handler) */

static void handler_waits(void)
{
	pthread_barrier_init(&together, NULL, 2);
	sigset_t all, before;
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &before);
	pthread_t thread = start_thread(long_thread, NULL);
	pthread_sigmask(SIG_SETMASK, &before, NULL);

	signal(SIGALRM, wait_for_others);
	setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, 5000}}, NULL);
	while (!signals)
		continue;
	pthread_join(thread, NULL);
}

/* The first thread ends before the others. */
static void crowd(void)
{
	for (int i = 0; i < 100; i++)
		pthread_detach(start_thread(work, (void *)10));
	pthread_exit(NULL);
}

static void killed_child(void)
{
	if (!fork()) {
		repeat(in_child, 70);
		raise(SIGKILL);
	}
	wait(NULL);
}

/* The child works once its input ends. */
static void leaves_child(void)
{
	if (!fork()) {
		getchar();
		long_child();
		puts("done");
	}
}

static void *idle(void *unused)
{
	pause();
	return unused;
}

static void starts_thread(void)
{
	pthread_join(start_thread(work, (void *)10), NULL);
}

static void child_starts_thread(void)
{
	in_new_process(starts_thread);
}

static void threaded_child_starts_thread(void)
{
	start_thread(idle, NULL);
	child_starts_thread();
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} scenarios[] = {
		{"child_starts_thread", child_starts_thread},
		{"crowd", crowd},
		{"everything", everything},
		{"handler_waits", handler_waits},
		{"killed_child", killed_child},
		{"leaves_child", leaves_child},
		{"reloads", reloads},
		{"threaded_child_starts_thread", threaded_child_starts_thread},
		{"timer", timer},
	};
	for (size_t i = 0; argc == 2 && i < sizeof(scenarios) / sizeof(*scenarios); i++) {
		if (!strcmp(argv[1], scenarios[i].name)) {
			scenarios[i].run();
			return EXIT_SUCCESS;
		}
	}
	return EXIT_FAILURE;
}
