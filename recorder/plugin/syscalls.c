#include "recorder/plugin/syscalls.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/prctl.h>

#include "core/base/cursor.h"
#include "recorder/plugin/execs.h"
#include "recorder/plugin/report.h"

enum {
	HANDLER_IGNORE = 1, /* SIG_IGN; SIG_DFL is 0 */
};

enum call {
	CALL_OTHER,
	CALL_CLONE,
	CALL_EXECVE,
	CALL_EXECVEAT,
	CALL_FORK,
	CALL_MAP,
	CALL_OPEN,
	CALL_OPENAT,
	CALL_PRCTL,
	CALL_REPLACE, /* removes or truncates a file, or exits and so lets the parent do that */
	CALL_SIGACTION,
	CALL_SIGRETURN,
};

/* By Linux's numbers. QEMU 7.2 refuses clone3, and the C library then uses clone. */
typedef uint8_t call_table[323];

static const call_table aarch64_calls = {
	[35] = CALL_REPLACE, [38] = CALL_REPLACE,    [45] = CALL_REPLACE,    [56] = CALL_OPENAT,
	[94] = CALL_REPLACE, [134] = CALL_SIGACTION, [139] = CALL_SIGRETURN, [167] = CALL_PRCTL,
	[215] = CALL_MAP,    [216] = CALL_MAP,	     [220] = CALL_CLONE,     [221] = CALL_EXECVE,
	[222] = CALL_MAP,    [276] = CALL_REPLACE,   [281] = CALL_EXECVEAT,
};
static const call_table x86_64_calls = {
	[2] = CALL_OPEN,       [9] = CALL_MAP,	     [11] = CALL_MAP,	   [13] = CALL_SIGACTION,
	[15] = CALL_SIGRETURN, [25] = CALL_MAP,	     [56] = CALL_CLONE,	   [57] = CALL_FORK,
	[58] = CALL_FORK,      [59] = CALL_EXECVE,   [76] = CALL_REPLACE,  [82] = CALL_REPLACE,
	[85] = CALL_REPLACE,   [87] = CALL_REPLACE,  [157] = CALL_PRCTL,   [231] = CALL_REPLACE,
	[257] = CALL_OPENAT,   [263] = CALL_REPLACE, [264] = CALL_REPLACE, [316] = CALL_REPLACE,
	[322] = CALL_EXECVEAT,
};

static const uint8_t *calls;

static _Thread_local uint64_t first_argument, second_argument;

static enum call call_of(int64_t number)
{
	return (uint64_t)number < sizeof(call_table) ? calls[number] : CALL_OTHER;
}

static bool may_change_file(enum call call, const uint64_t *arguments)
{
	if (call == CALL_OPEN || call == CALL_OPENAT)
		return (arguments[call == CALL_OPEN ? 1 : 2] & O_ACCMODE) != O_RDONLY;
	return call == CALL_REPLACE;
}

static void on_syscall(int64_t number, const uint64_t arguments[QEMU_SYSCALL_ARGUMENTS])
{
	first_argument = arguments[0];
	second_argument = arguments[1];
	enum call call = call_of(number);
	reporter.current->ending = call == CALL_SIGRETURN ? ENDING_SIGRETURN : ENDING_SYSCALL;
	execs_keep_signals_ignored();
	if (call == CALL_CLONE && first_argument & CLONE_THREAD)
		report_cloning(true);
	else if (call == CALL_EXECVE || call == CALL_EXECVEAT)
		execs_follow(call == CALL_EXECVEAT, arguments);
	else if (may_change_file(call, arguments))
		report_wait_for_regions();
}

static void note_child(bool is_thread, int64_t result)
{
	if (is_thread)
		report_cloning(false);
	if (result <= 0)
		return;
	reporter.current->ending = is_thread ? ENDING_NEW_THREAD : ENDING_NEW_PROCESS;
	reporter.current->child = result;
}

/* The struct sigaction, which the call has shown to be readable, starts with the handler. */
static void note_action(uint64_t action_address)
{
	uint64_t handler = load_u64((const uint8_t *)(action_address + guest_base));
	if (handler > HANDLER_IGNORE)
		report_signal_handler(handler);
}

static void on_syscall_return(int64_t number, int64_t result)
{
	switch (call_of(number)) {
	case CALL_CLONE:
		note_child(first_argument & CLONE_THREAD, result);
		break;
	case CALL_FORK:
		note_child(false, result);
		break;
	case CALL_MAP:
		regions_doubt();
		break;
	case CALL_PRCTL:
		if (first_argument == PR_SET_NAME && !result && reporter.ring &&
		    !prctl(PR_GET_NAME, reporter.ring->name))
			reporter.current->ending = ENDING_RENAME;
		break;
	case CALL_SIGACTION:
		if (!result && second_argument)
			note_action(second_argument);
		break;
	default:
		break;
	}
}

void syscalls_watch(enum isa isa)
{
	calls = isa == ISA_X86_64 ? x86_64_calls : aarch64_calls;
	qemu_on_syscall(on_syscall);
	qemu_on_syscall_return(on_syscall_return);
}
