#include "recorder/plugin/syscalls.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <time.h>

#include "core/base/cursor.h"
#include "core/profile/kinds.h"
#include "recorder/plugin/blocks.h"
#include "recorder/plugin/execs.h"
#include "recorder/plugin/regions.h"
#include "recorder/plugin/report.h"
#include "recorder/plugin/spawn.h"

enum {
	HANDLER_IGNORE = 1, /* SIG_IGN; SIG_DFL is 0 */
};

enum call {
	CALL_OTHER,
	CALL_CLOCK_GETTIME,
	CALL_CLONE,
	CALL_EXECVE,
	CALL_EXECVEAT,
	CALL_EXIT,
	CALL_FORK,
	CALL_MMAP,
	CALL_MREMAP,
	CALL_MUNMAP,
	CALL_OPEN,
	CALL_OPENAT,
	CALL_PRCTL,
	CALL_REPLACE, /* removes, renames or truncates a file */
	CALL_SIGACTION,
	CALL_SIGPROCMASK,
	CALL_SIGRETURN,
};

/* By Linux's numbers. QEMU 7.2 refuses clone3, and the C library then uses clone. */
typedef uint8_t call_table[323];

static const call_table aarch64_calls = {
	[35] = CALL_REPLACE,	  [38] = CALL_REPLACE,	      [45] = CALL_REPLACE,
	[56] = CALL_OPENAT,	  [94] = CALL_EXIT,	      [134] = CALL_SIGACTION,
	[135] = CALL_SIGPROCMASK, [139] = CALL_SIGRETURN,     [167] = CALL_PRCTL,
	[215] = CALL_MUNMAP,	  [216] = CALL_MREMAP,	      [220] = CALL_CLONE,
	[221] = CALL_EXECVE,	  [222] = CALL_MMAP,	      [276] = CALL_REPLACE,
	[281] = CALL_EXECVEAT,	  [113] = CALL_CLOCK_GETTIME,
};
static const call_table x86_64_calls = {
	[2] = CALL_OPEN,
	[9] = CALL_MMAP,
	[11] = CALL_MUNMAP,
	[13] = CALL_SIGACTION,
	[14] = CALL_SIGPROCMASK,
	[15] = CALL_SIGRETURN,
	[25] = CALL_MREMAP,
	[56] = CALL_CLONE,
	[57] = CALL_FORK,
	[58] = CALL_FORK,
	[59] = CALL_EXECVE,
	[76] = CALL_REPLACE,
	[82] = CALL_REPLACE,
	[85] = CALL_REPLACE,
	[87] = CALL_REPLACE,
	[157] = CALL_PRCTL,
	[231] = CALL_EXIT,
	[257] = CALL_OPENAT,
	[263] = CALL_REPLACE,
	[264] = CALL_REPLACE,
	[316] = CALL_REPLACE,
	[322] = CALL_EXECVEAT,
	[228] = CALL_CLOCK_GETTIME,
};

static const uint8_t *calls;
static atomic_bool has_jitdump;

static _Thread_local uint64_t saved_arguments[QEMU_SYSCALL_ARGUMENTS];

static enum call call_of(int64_t number)
{
	return (uint64_t)number < sizeof(call_table) ? calls[number] : CALL_OTHER;
}

static bool may_change_file(enum call call, const uint64_t *arguments)
{
	if (call == CALL_OPEN || call == CALL_OPENAT)
		return (arguments[call == CALL_OPEN ? 1 : 2] & O_ACCMODE) != O_RDONLY;
	return call == CALL_REPLACE || call == CALL_EXIT; /* after which the parent may */
}

static void on_syscall(int64_t number, const uint64_t arguments[QEMU_SYSCALL_ARGUMENTS])
{
	memcpy(saved_arguments, arguments, sizeof(saved_arguments));
	report_syscall();
	enum call call = call_of(number);
	reporter.current->ending = call == CALL_SIGRETURN ? ENDING_SIGRETURN : ENDING_SYSCALL;
	execs_keep_signals_ignored();
	if (call == CALL_CLONE && saved_arguments[0] & CLONE_THREAD)
		report_cloning(true);
	else if (call == CALL_CLONE)
		spawn_before_clone(arguments[0], arguments[1]);
	else if (call == CALL_SIGPROCMASK)
		spawn_note_saved_mask(arguments[2]);
	else if (call == CALL_EXIT)
		spawn_before_exit();
	else if (call == CALL_EXECVE || call == CALL_EXECVEAT)
		execs_follow(call == CALL_EXECVEAT, arguments);
	if (call == CALL_EXIT)
		report_exit();
	if (may_change_file(call, arguments))
		report_wait_for_regions();
}

static void note_child(bool is_thread, int64_t result)
{
	if (is_thread && result < 0)
		report_cloning(false);
	if (!is_thread)
		spawn_after_clone(result);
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
		blocks_note_handler(handler);
}

static char *path_of(int descriptor)
{
	g_autofree char *link = g_strdup_printf("/proc/thread-self/fd/%d", descriptor);
	return g_file_read_link(link, NULL);
}

/* No code runs in a jitdump, so nothing else would report its mapping. */
static void note_file(const char *path, uint64_t address, uint64_t protection)
{
	if (!path || !path_names_jitdump(path) || !(protection & PROT_EXEC) || !reporter.ring)
		return;
	has_jitdump = true;
	reporter.current->child = regions_number(address);
	reporter.current->ending = ENDING_JITDUMP;
}

/* The times in a jitdump are among these, which tie them to the recording's own clock. */
static void note_clock_reading(uint64_t timespec_address)
{
	static _Thread_local uint32_t count;
	const uint8_t *time = (const uint8_t *)(timespec_address + guest_base);
	uint32_t index = count++ % G_N_ELEMENTS(reporter.ring->clock_readings);
	reporter.ring->clock_readings[index] = load_u64(time) * 1000000000 + load_u64(time + 8);
	reporter.current->child = index;
	reporter.current->ending = ENDING_CLOCK_READING;
}

/* MAP_ANONYMOUS is the same number on both architectures. */
static void note_mapping(enum call call, const uint64_t *arguments, uint64_t address)
{
	if (call == CALL_MMAP) {
		g_autofree char *path =
			arguments[3] & MAP_ANONYMOUS ? NULL : path_of((int)arguments[4]);
		regions_map(address, arguments[1], path, arguments[5]);
		note_file(path, address, arguments[2]);
	} else {
		regions_forget(arguments[0], arguments[1]);
	}
	if (call == CALL_MREMAP)
		regions_forget(address, arguments[2]);
}

static void on_syscall_return(int64_t number, int64_t result)
{
	report_syscall_return();
	switch (call_of(number)) {
	case CALL_CLONE:
		note_child(saved_arguments[0] & CLONE_THREAD, result);
		break;
	case CALL_CLOCK_GETTIME:
		if (has_jitdump && saved_arguments[0] == CLOCK_MONOTONIC && !result &&
		    reporter.ring && saved_arguments[1])
			note_clock_reading(saved_arguments[1]);
		break;
	case CALL_FORK:
		note_child(false, result);
		break;
	case CALL_MMAP:
	case CALL_MREMAP:
	case CALL_MUNMAP:
		if (result >= 0)
			note_mapping(call_of(number), saved_arguments, result);
		break;
	case CALL_PRCTL:
		if (saved_arguments[0] == PR_SET_NAME && !result && reporter.ring &&
		    !prctl(PR_GET_NAME, reporter.ring->name))
			reporter.current->ending = ENDING_RENAME;
		break;
	case CALL_SIGACTION:
		if (!result && saved_arguments[1])
			note_action(saved_arguments[1]);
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
