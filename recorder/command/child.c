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

static void relay_signals(GPid pid, const struct sigaction *inherited)
{
	running_pid = pid;
	struct sigaction relay = {.sa_sigaction = relay_signal,
				  .sa_flags = SA_SIGINFO | SA_RESTART};
	for (size_t i = 0; i < G_N_ELEMENTS(relayed_signals); i++)
		if (!relays_sigterm || inherited[i].sa_handler != SIG_IGN)
			sigaction(relayed_signals[i], &relay, NULL);
}

static void prepare_child(void *inherited_actions)
{
	/* GLib has reset these, which would undo nohup. */
	const struct sigaction *actions = inherited_actions;
	for (size_t i = 0; i < G_N_ELEMENTS(relayed_signals); i++)
		sigaction(relayed_signals[i], &actions[i], NULL);
	prctl(PR_SET_PDEATHSIG, relays_sigterm ? SIGTERM : SIGKILL);
}

bool child_start(struct child *child, char **command, enum stopping stopping, GError **error)
{
	struct sigaction actions[G_N_ELEMENTS(relayed_signals)];
	for (size_t i = 0; i < G_N_ELEMENTS(relayed_signals); i++)
		sigaction(relayed_signals[i], NULL, &actions[i]);
	/* If our parent ignored SIGCHLD, the kernel would discard the exit status. */
	signal(SIGCHLD, SIG_DFL);

	*child = (struct child){0};
	relays_sigterm = stopping == STOP_BY_SIGTERM;
	if (!g_spawn_async(NULL, command, NULL,
			   G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD |
				   G_SPAWN_CHILD_INHERITS_STDIN | G_SPAWN_LEAVE_DESCRIPTORS_OPEN,
			   prepare_child, actions, &child->pid, error))
		return false;
	relay_signals(child->pid, actions);
	return true;
}

static bool reap(struct child *child, int options)
{
	int status = 0;
	if (!waitpid(child->pid, &status, options))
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
