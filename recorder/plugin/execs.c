#include "recorder/plugin/execs.h"

#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "recorder/plugin/mailbox.h"
#include "recorder/plugin/regions.h"
#include "recorder/plugin/ring.h"

enum {
	/* The first real-time signal. The C library keeps it, so QEMU gives it to no program. */
	RESERVED_SIGNAL = 32,
};

static struct mailbox *mailbox;
static int own_board_id;
static uint32_t ignored_at_start; /* a bit for each signal */

struct mailbox *execs_open(int mailbox_id, int board_id)
{
	for (int number = 1; number < RESERVED_SIGNAL; number++) {
		struct sigaction action;
		if (number != SIGSEGV && number != SIGBUS && !sigaction(number, NULL, &action))
			ignored_at_start |= (uint32_t)(action.sa_handler == SIG_IGN) << number;
	}
	own_board_id = board_id;
	mailbox = attach_segment(mailbox_id);
	return mailbox;
}

/* QEMU catches them in order to ignore them, so the next program would get their defaults. */
void execs_keep_signals_ignored(void)
{
	for (; ignored_at_start; ignored_at_start &= ignored_at_start - 1)
		signal(__builtin_ctz(ignored_at_start), SIG_IGN);
}

static bool wait_for_recorder(void)
{
	while (lifeline_is_held(&mailbox->recorder)) {
		if (!mailbox->is_waiting)
			return true;
		g_usleep(POLL_MICROSECONDS);
	}
	return false;
}

static bool ask_recorder(const struct exec_call *call, struct exec_call *answer)
{
	lifeline_hold(&mailbox->asker);
	/* The last to ask may have been killed while it waited. */
	if (wait_for_recorder()) {
		mailbox->caller = (struct exec_caller){
			gettid(), process_context("/proc/thread-self"), own_board_id};
		mailbox_put(mailbox, call);
		mailbox->is_waiting = true;
		if (wait_for_recorder())
			mailbox_get(mailbox, answer);
	}
	lifeline_release(&mailbox->asker);
	return answer->path && *answer->path;
}

/* QEMU blocks all signals while it holds one. It will deliver that, and then restart the call. */
static bool qemu_holds_signal(void)
{
	sigset_t blocked;
	pthread_sigmask(SIG_BLOCK, NULL, &blocked);
	return sigismember(&blocked, RESERVED_SIGNAL) == 1;
}

void execs_follow(bool is_execveat, const uint64_t registers[5])
{
	g_auto(ExecCall) call = {0};
	g_auto(ExecCall) answer = {0};
	if (!exec_call_read(&call, gettid(), guest_base, is_execveat, registers))
		return;
	bool is_replaced = ask_recorder(&call, &answer);
	if (qemu_holds_signal())
		return;
	if (is_replaced)
		exec_call_make(&answer);
	else if (is_execveat) /* which QEMU 7.2 lacks */
		syscall(SYS_execveat, registers[0], registers[1] + guest_base, call.arguments,
			call.environment, registers[4], EXEC_IS_SETTLED);
}
