#include "recorder/exec/tracee.h"

#include <elf.h>
#include <errno.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>

enum {
	SYSCALL_STOP = SIGTRAP | 0x80,
	EVENT_STOP = PTRACE_EVENT_STOP << 8,
};

struct system_call {
	uint64_t number, arguments[6];
};

static bool transfer(int request, pid_t tid, uintptr_t kind, void *registers, size_t size)
{
	struct iovec span = {registers, size};
	return !ptrace(request, tid, kind, &span);
}

/*
 * set_call gives a thread that is stopped in a system call another. If `is_leaving`, the thread
 * goes back to the instruction that made the call.
 */
#if defined(__x86_64__)
static bool set_call(pid_t tid, const struct system_call *call, bool is_leaving)
{
	struct user_regs_struct cpu;
	if (!transfer(PTRACE_GETREGSET, tid, NT_PRSTATUS, &cpu, sizeof(cpu)))
		return false;
	unsigned long long *arguments[] = {&cpu.rdi, &cpu.rsi, &cpu.rdx,
					   &cpu.r10, &cpu.r8,  &cpu.r9};
	for (size_t i = 0; i < G_N_ELEMENTS(arguments); i++)
		*arguments[i] = call->arguments[i];
	cpu.rax = cpu.orig_rax = call->number;
	cpu.rip -= is_leaving ? 2 : 0;
	return transfer(PTRACE_SETREGSET, tid, NT_PRSTATUS, &cpu, sizeof(cpu));
}
#elif defined(__aarch64__)
static bool set_call(pid_t tid, const struct system_call *call, bool is_leaving)
{
	struct user_regs_struct cpu;
	if (!transfer(PTRACE_GETREGSET, tid, NT_PRSTATUS, &cpu, sizeof(cpu)))
		return false;
	memcpy(cpu.regs, call->arguments, sizeof(call->arguments));
	cpu.regs[8] = call->number;
	cpu.pc -= is_leaving ? 4 : 0;
	int number = call->number;
	return transfer(PTRACE_SETREGSET, tid, NT_PRSTATUS, &cpu, sizeof(cpu)) &&
	       transfer(PTRACE_SETREGSET, tid, NT_ARM_SYSTEM_CALL, &number, sizeof(number));
}
#else
#define set_call(tid, call, is_leaving) ((void)transfer, (void)(call), errno = ENOSYS, false)
#endif

/* Returns why it stopped, or 0 if it has ended. Its exit status is left for whoever waits. */
static int wait_for_stop(pid_t tid)
{
	siginfo_t info;
	int outcome = waitid(P_PID, tid, &info, WSTOPPED | WEXITED | WNOWAIT | __WALL);
	errno = ESRCH;
	return !outcome && info.si_code == CLD_TRAPPED ? info.si_status : 0;
}

/* Runs the thread until it enters or leaves a system call. */
static bool step(pid_t tid, struct __ptrace_syscall_info *info)
{
	for (int stop = EVENT_STOP; stop != SYSCALL_STOP;) {
		uintptr_t signal = stop < EVENT_STOP ? stop : 0;
		stop = ptrace(PTRACE_SYSCALL, tid, NULL, signal) ? 0 : wait_for_stop(tid);
		if (!stop)
			return false;
	}
	return ptrace(PTRACE_GET_SYSCALL_INFO, tid, sizeof(*info), info) > 0;
}

/* Each of these adds to bytes that will lie at `base`, and returns the address of what it added. */
static uint64_t add_bytes(GString *memory, uint64_t base, const void *bytes, size_t size)
{
	g_string_append_len(memory, bytes, size);
	return base + memory->len - size;
}

static uint64_t add_strings(GString *memory, uint64_t base, char **strings)
{
	g_autoptr(GArray) pointers = g_array_new(true, false, sizeof(uint64_t));
	for (; *strings; strings++) {
		uint64_t pointer = add_bytes(memory, base, *strings, strlen(*strings) + 1);
		g_array_append_val(pointers, pointer);
	}
	return add_bytes(memory, base, pointers->data, (pointers->len + 1) * sizeof(uint64_t));
}

static struct system_call lay_out(GString *memory, uint64_t base, const struct exec_call *call)
{
	struct system_call exec = {.number = SYS_execve};
	g_string_truncate(memory, 0);
	exec.arguments[0] = add_bytes(memory, base, call->path, strlen(call->path) + 1);
	exec.arguments[1] = add_strings(memory, base, call->arguments);
	exec.arguments[2] = add_strings(memory, base, call->environment);
	return exec;
}

/* The call goes into new memory, as the stack of posix_spawn or of a goroutine has no room. */
static bool replace(pid_t tid, const struct exec_call *call)
{
	g_autoptr(GString) memory = g_string_new(NULL);
	lay_out(memory, 0, call);
	const struct system_call map = {
		SYS_mmap,
		{0, memory->len, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1}};
	struct __ptrace_syscall_info own, mapped;
	if (!step(tid, &own) || !set_call(tid, &map, false) || !step(tid, &mapped))
		return false;

	struct system_call exec = lay_out(memory, mapped.exit.rval, call);
	const struct iovec from = {memory->str, memory->len},
			   to = {(void *)mapped.exit.rval, memory->len};
	bool is_written = process_vm_writev(tid, &from, 1, &to, 1, 0) == (ssize_t)memory->len;
	if (!is_written) {
		exec.number = own.entry.nr;
		memcpy(exec.arguments, own.entry.args, sizeof(exec.arguments));
	}
	exec.arguments[5] = EXEC_IS_SETTLED;
	return set_call(tid, &exec, true) && is_written;
}

bool tracee_seize(pid_t tid)
{
	return !ptrace(PTRACE_SEIZE, tid, NULL, (uintptr_t)PTRACE_O_TRACESYSGOOD) &&
	       !ptrace(PTRACE_INTERRUPT, tid, NULL, NULL);
}

bool tracee_replace_exec(pid_t tid, const struct exec_call *call)
{
	/* Signals have to wait, since a handler could make system calls of its own. */
	uint64_t blocked, all = UINT64_MAX;
	if (!wait_for_stop(tid) || ptrace(PTRACE_GETSIGMASK, tid, sizeof(blocked), &blocked))
		return false;
	ptrace(PTRACE_SETSIGMASK, tid, sizeof(all), &all);
	bool is_replaced = replace(tid, call);
	ptrace(PTRACE_SETSIGMASK, tid, sizeof(blocked), &blocked);
	ptrace(PTRACE_DETACH, tid, NULL, NULL);
	return is_replaced;
}
