#include "recorder/command/child.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "core/base/error.h"

enum {
	EXIT_SIGNAL_BASE = 128,
};

static const int relayed_signals[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};

static volatile sig_atomic_t running_pid, relays_sigterm;

static void relay_signal(int number, siginfo_t *info, G_GNUC_UNUSED void *context)
{
	/* The terminal has sent its signals to the program too. */
	if (running_pid && info->si_code != SI_KERNEL)
		kill(running_pid, relays_sigterm ? SIGTERM : number);
}

static void relay_signals(GPid pid, const sigset_t *ignored)
{
	running_pid = pid;
	struct sigaction relay = {.sa_sigaction = relay_signal,
				  .sa_flags = SA_SIGINFO | SA_RESTART};
	for (size_t i = 0; i < G_N_ELEMENTS(relayed_signals); i++)
		if (!relays_sigterm || !sigismember(ignored, relayed_signals[i]))
			sigaction(relayed_signals[i], &relay, NULL);
}

static sigset_t ignored_signals;

/* Before we change any. */
__attribute__((constructor)) static void note_ignored_signals(void)
{
	struct sigaction action;
	for (int number = 1; number < NSIG; number++)
		if (!sigaction(number, NULL, &action) && action.sa_handler == SIG_IGN)
			sigaddset(&ignored_signals, number);
}

struct start {
	void (*exec)(void *data); /* or NULL */
	void *data;
};

static void prepare_child(void *data)
{
	/* GLib has reset some, which would undo nohup. */
	for (int number = 1; number < NSIG; number++)
		if (sigismember(&ignored_signals, number) == 1)
			signal(number, SIG_IGN);
	prctl(PR_SET_PDEATHSIG, relays_sigterm ? SIGTERM : SIGKILL);
	const struct start *start = data;
	if (start->exec)
		start->exec(start->data);
}

static bool spawn(struct child *child, char **command, struct start start, GError **error)
{
	/* If our parent ignored SIGCHLD, the kernel would discard the exit status. */
	signal(SIGCHLD, SIG_DFL);
	*child = (struct child){0};
	if (!g_spawn_async(NULL, command, NULL,
			   G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD |
				   G_SPAWN_CHILD_INHERITS_STDIN | G_SPAWN_LEAVE_DESCRIPTORS_OPEN,
			   prepare_child, &start, &child->pid, error))
		return false;
	relay_signals(child->pid, &ignored_signals);
	return true;
}

bool child_start(struct child *child, char **command, GError **error)
{
	relays_sigterm = true;
	return spawn(child, command, (struct start){0}, error);
}

bool child_start_by(struct child *child, void (*exec)(void *data), void *data, GError **error)
{
	relays_sigterm = false;
	return spawn(child, (char *[]){"the command", NULL}, (struct start){exec, data}, error);
}

static bool reap(struct child *child, int options)
{
	int status = 0;
	/* The others are orphans that we have adopted. */
	for (pid_t pid; (pid = waitpid(-1, &status, options)) != child->pid && pid >= 0;)
		if (!pid)
			return false;
	running_pid = 0;
	child->status =
		WIFSIGNALED(status) ? EXIT_SIGNAL_BASE + WTERMSIG(status) : WEXITSTATUS(status);
	return true;
}

bool child_has_ended(struct child *child)
{
	return reap(child, WNOHANG);
}

void child_wait(struct child *child)
{
	reap(child, 0);
}

bool print_command(char **command, GError **error)
{
	for (char **word = command; *word; word++) {
		bool is_plain =
			**word &&
			!(*word)[strspn(*word, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_./=:,+-")];
		g_autofree char *quoted = g_shell_quote(*word);
		printf("%s%c", is_plain ? *word : quoted, word[1] ? ' ' : '\n');
	}
	return !fflush(stdout) ||
	       fail(error, ERROR_OUTPUT, "cannot write standard output: %s", g_strerror(errno));
}
