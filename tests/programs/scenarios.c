/* What the recorder's tests run: `scenarios NAME ARGUMENT`. Otherwise it prints its arguments. */
#include <dlfcn.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define KEEP __attribute__((noinline))

static volatile int sink;
static volatile sig_atomic_t signals;

/* No branch but its return. */
KEEP static void counted(void)
{
	sink++;
}

/* Every kind of branch, with irregular outcomes. */
KEEP static void work(int calls)
{
	void (*volatile indirect)(void) = counted;
	unsigned random = 1;
	for (int i = 0; i < calls; i++) {
		random = random * 1103515245 + 12345;
		if (random & 1 << 20)
			counted();
		else
			indirect();
#ifdef __x86_64__
		/* A signal may strike between two of its rounds. */
		char buffer[32], *to = buffer;
		size_t size = i % 16 ? 0 : sizeof(buffer);
		__asm__ volatile("rep stosb" : "+D"(to), "+c"(size) : "a"(0) : "memory");
#endif
	}
}

static void calls(const char *count)
{
	work(atoi(count));
}

static void copy_input(const char *status)
{
	for (int c; (c = getchar()) != EOF;)
		putchar(c);
	fputs("to standard error\n", stderr);
	exit(atoi(status));
}

static void *other_thread(void *unused)
{
	work(5000);
	return unused;
}

static void threads(const char *count)
{
	pthread_t thread;
	pthread_create(&thread, NULL, other_thread, NULL);
	calls(count);
	pthread_join(thread, NULL);
}

static void forks(const char *count)
{
	if (!fork()) {
		work(5000);
		_exit(0);
	}
	calls(count);
	wait(NULL);
}

static void execs(const char *path)
{
	work(100);
	execl(path, path, NULL);
	work(10);
}

static void closes_descriptors(const char *count)
{
	for (int fd = 0; fd < 1024; fd++)
		close(fd);
	calls(count);
}

static void dies(const char *number)
{
	work(100);
	raise(atoi(number));
}

static void waits(const char *count)
{
	calls(count);
	puts("ready");
	fflush(stdout);
	sleep(100);
}

KEEP static void on_signal(int number)
{
	signals += number != 0;
}

static void timer(const char *count)
{
	signal(SIGALRM, on_signal);
	setitimer(ITIMER_REAL, &(struct itimerval){{0, 300}, {0, 300}}, NULL);
	calls(count);
	while (!signals)
		sink++;
	signal(SIGALRM, SIG_IGN);
	printf("%d", signals);
}

static void calls_handler(const char *count)
{
	void (*volatile indirect)(int) = on_signal;
	signal(SIGUSR1, on_signal);
	for (int i = atoi(count); i; i--) {
		indirect(SIGUSR1);
		raise(SIGUSR1);
	}
}

static volatile int *page;
static sigjmp_buf recovery;

KEEP static void touch(void)
{
	sink++;
	*page = 1;
	sink++;
}

static void unprotect(int number)
{
	(void)number;
	mprotect((void *)page, 1, PROT_WRITE); /* NOLINT(bugprone-signal-handler) */
}

static void recover(int number)
{
	siglongjmp(recovery, number); /* NOLINT(bugprone-signal-handler) */
}

/* Faults in the middle of touch(), and then retries, abandons it or dies. */
static void faults(const char *outcome)
{
	page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (!strcmp(outcome, "retry"))
		signal(SIGSEGV, unprotect);
	if (!strcmp(outcome, "abandon"))
		signal(SIGSEGV, recover);
	if (!sigsetjmp(recovery, 1))
		touch();
	work(100);
}

static void loads(const char *path)
{
	void *library = dlopen(path, RTLD_NOW);
	void (*function)(void) = dlsym(library, "counted_in_library");
	for (int i = 0; i < 100; i++)
		function();
	dlclose(library);
}

/* Each letter names a file with code 64 KiB in. Runs them at one address: once, twice and so on. */
static void remaps(const char *names)
{
	void *code = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	for (int i = 0; names[i]; i++) {
		FILE *file = fopen((char[]){names[i], 0}, "r");
		if (!file)
			exit(EXIT_FAILURE);
		code = mmap(code, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_FIXED, fileno(file),
			    0x10000);
		fclose(file);
		for (int run = 0; run <= i; run++)
			((void (*)(void))code)();
	}
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(const char *argument);
	} scenarios[] = {
		{"calls", calls},
		{"calls_handler", calls_handler},
		{"closes_descriptors", closes_descriptors},
		{"copy_input", copy_input},
		{"dies", dies},
		{"execs", execs},
		{"faults", faults},
		{"forks", forks},
		{"loads", loads},
		{"remaps", remaps},
		{"threads", threads},
		{"timer", timer},
		{"waits", waits},
	};
	for (size_t i = 0; argc == 3 && i < sizeof(scenarios) / sizeof(*scenarios); i++) {
		if (!strcmp(argv[1], scenarios[i].name)) {
			scenarios[i].run(argv[2]);
			return EXIT_SUCCESS;
		}
	}
	for (int i = 0; i < argc; i++)
		printf("<%s>", argv[i]);
	return EXIT_SUCCESS;
}
