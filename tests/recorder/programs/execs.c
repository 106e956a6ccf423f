/* `execs WAY PATH ARGUMENT...` runs a program in one of many ways. `execs show` is one to run. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/sendfile.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static char *path, **arguments;

__attribute__((noinline)) static void counted(void)
{
	static volatile int sink;
	sink++;
}

static int count(void)
{
	for (int i = 0; i < 100; i++)
		counted();
	return 0;
}

/* Prints all that a program inherits. */
static int show(char **argv)
{
	for (char **word = argv; *word; word++)
		printf("<%s>", *word);
	for (char **variable = environ; *variable; variable++)
		printf("\n%s", *variable);
	char self[4096] = "", name[16] = "";
	if (readlink("/proc/self/exe", self, sizeof(self) - 1) < 0 || prctl(PR_GET_NAME, name))
		abort();
	printf("\n%s is named %s\ndescriptors", self, name);
	for (int fd = 0; fd < 100; fd++)
		if (fcntl(fd, F_GETFD) >= 0)
			printf(" %d", fd);
	sigset_t blocked;
	sigprocmask(SIG_BLOCK, NULL, &blocked);
	for (int number = 1; number < 32; number++) {
		struct sigaction action;
		if (!sigaction(number, NULL, &action) && action.sa_handler == SIG_IGN)
			printf("\nignores %d", number);
		if (sigismember(&blocked, number))
			printf("\nblocks %d", number);
	}
	printf("\nuser %d\n", (int)geteuid());
	return count() + 3;
}

static int status_of(pid_t child)
{
	int status = 0;
	waitpid(child, &status, 0);
	return WEXITSTATUS(status);
}

static int by_execve(void)
{
	sigset_t blocked;
	sigemptyset(&blocked);
	sigaddset(&blocked, SIGUSR2);
	sigprocmask(SIG_BLOCK, &blocked, NULL);
	execv(path, arguments);
	return !printf("%s\n", strerror(errno));
}

static int by_search(void)
{
	execvp(path, arguments);
	return !printf("%s\n", strerror(errno));
}

static int by_bad_pointer(void)
{
	syscall(SYS_execve, path, 8L, environ);
	return !printf("%s\n", strerror(errno));
}

static int by_vfork(void)
{
	/* NOLINTNEXTLINE(bugprone-unsafe-functions,clang-analyzer-security.insecureAPI.vfork) */
	pid_t child = vfork();
	if (!child) {
		execv(path, arguments);
		_exit(127);
	}
	return status_of(child);
}

static int by_spawn(void)
{
	pid_t child;
	return posix_spawn(&child, path, NULL, NULL, arguments, environ) ?: status_of(child);
}

static int by_execveat(void)
{
	int folder = open(".", O_PATH | O_CLOEXEC);
	return syscall(SYS_execveat, folder, path, arguments, environ, 0);
}

static int by_fexecve(void)
{
	return fexecve(open(path, O_RDONLY | O_CLOEXEC), arguments, environ);
}

static int by_memfd(void)
{
	int copy = memfd_create("copy", MFD_CLOEXEC);
	sendfile(copy, open(path, O_RDONLY | O_CLOEXEC), NULL, 1 << 30);
	return fexecve(copy, arguments, environ);
}

static void *exec_in_thread(void *unused)
{
	by_execve();
	return unused;
}

static int by_thread(void)
{
	pthread_t thread;
	return pthread_create(&thread, NULL, exec_in_thread, NULL) ?: pthread_join(thread, NULL);
}

static int by_shell(void)
{
	return WEXITSTATUS(system(path));
}

/* The child goes on once its input ends. */
static int by_daemon(void)
{
	if (fork())
		return count();
	getchar();
	return by_execve();
}

static int count_and_unlink(void)
{
	return count() ?: unlink(path);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		int (*run)(void);
	} ways[] = {
		{"bad_pointer", by_bad_pointer},
		{"count", count},
		{"daemon", by_daemon},
		{"execve", by_execve},
		{"execveat", by_execveat},
		{"fexecve", by_fexecve},
		{"memfd", by_memfd},
		{"search", by_search},
		{"shell", by_shell},
		{"spawn", by_spawn},
		{"thread", by_thread},
		{"unlink", count_and_unlink},
		{"vfork", by_vfork},
	};
	for (size_t i = 0; argc > 1 && i < sizeof(ways) / sizeof(*ways); i++) {
		if (!strcmp(argv[1], ways[i].name)) {
			path = argv[2];
			arguments = argv + 3;
			return ways[i].run();
		}
	}
	return show(argv);
}
