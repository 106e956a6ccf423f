#include "recorder/plugin/syscalls.h"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/uio.h>
#include <unistd.h>

#include "core/base/cursor.h"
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
	CALL_PRCTL,
	CALL_SIGACTION,
	CALL_SIGRETURN,
};

/* By Linux's numbers. QEMU 7.2 refuses clone3, and the C library then uses clone. */
typedef uint8_t call_table[323];

static const call_table aarch64_calls = {
	[134] = CALL_SIGACTION, [139] = CALL_SIGRETURN, [167] = CALL_PRCTL,
	[215] = CALL_MAP,	[216] = CALL_MAP,	[220] = CALL_CLONE,
	[221] = CALL_EXECVE,	[222] = CALL_MAP,	[281] = CALL_EXECVEAT,
};
static const call_table x86_64_calls = {
	[9] = CALL_MAP,	    [11] = CALL_MAP,	[13] = CALL_SIGACTION, [15] = CALL_SIGRETURN,
	[25] = CALL_MAP,    [56] = CALL_CLONE,	[57] = CALL_FORK,      [58] = CALL_FORK,
	[59] = CALL_EXECVE, [157] = CALL_PRCTL, [322] = CALL_EXECVEAT,
};

static const uint8_t *calls;

static _Thread_local uint64_t first_argument, second_argument;

static enum call call_of(int64_t number)
{
	return (uint64_t)number < sizeof(call_table) ? calls[number] : CALL_OTHER;
}

/* The program's pointer may be wrong, so the kernel does the reading. */
static void note_exec(uint64_t path_address)
{
	reporter.current->ending = ENDING_EXEC;
	if (!reporter.ring)
		return;
	struct iovec to = {reporter.ring->exec_path, PATH_MAX - 1};
	struct iovec from = {(void *)(path_address + guest_base), to.iov_len};
	if (process_vm_readv(gettid(), &to, 1, &from, 1, 0) <= 0)
		*reporter.ring->exec_path = 0;
}

static void on_syscall(int64_t number, const uint64_t arguments[QEMU_SYSCALL_ARGUMENTS])
{
	uint64_t first = arguments[0], second = arguments[1];
	first_argument = first;
	second_argument = second;
	enum call call = call_of(number);
	if (call == CALL_CLONE && first & CLONE_THREAD)
		report_cloning(true);
	if (call == CALL_EXECVE || call == CALL_EXECVEAT)
		note_exec(call == CALL_EXECVE ? first : second);
	else
		reporter.current->ending =
			call == CALL_SIGRETURN ? ENDING_SIGRETURN : ENDING_SYSCALL;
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
	case CALL_EXECVE:
	case CALL_EXECVEAT:
		reporter.current->ending = ENDING_SYSCALL;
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
