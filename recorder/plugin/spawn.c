#include "recorder/plugin/spawn.h"

#include <glib.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "recorder/plugin/regions.h"
#include "recorder/plugin/ring.h"

enum {
	CARRIED_BYTES = 256,
	SPAWN_FLAGS = CLONE_VM | CLONE_VFORK,
};

/* Shared by the parent and the child. */
struct spawn {
	struct lifeline child;
	_Atomic pid_t child_pid; /* once it has taken hold */
	uint8_t *place;
	uint8_t before[CARRIED_BYTES], after[CARRIED_BYTES];
};

static _Thread_local uint64_t saved_mask;
static _Thread_local struct spawn *spawn;

void spawn_note_saved_mask(uint64_t address)
{
	saved_mask = address;
}

static void read_place(uint8_t bytes[CARRIED_BYTES])
{
	const struct iovec to = {bytes, CARRIED_BYTES}, from = {spawn->place, CARRIED_BYTES};
	process_vm_readv(gettid(), &to, 1, &from, 1, 0);
}

void spawn_before_clone(uint64_t flags, uint64_t stack)
{
	spawn = NULL;
	if ((flags & SPAWN_FLAGS) != SPAWN_FLAGS || !stack || !saved_mask)
		return;
	void *memory = mmap(NULL, sizeof(*spawn), PROT_READ | PROT_WRITE,
			    MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (memory == MAP_FAILED)
		return;
	spawn = memory;
	lifeline_init(&spawn->child);
	spawn->place = (uint8_t *)(saved_mask + guest_base);
	read_place(spawn->before);
	memcpy(spawn->after, spawn->before, CARRIED_BYTES);
}

static bool is_running(pid_t child)
{
	siginfo_t end = {0};
	return !waitid(P_PID, child, &end, WEXITED | WNOHANG | WNOWAIT) && !end.si_pid;
}

static void take_changes(pid_t child)
{
	while (!spawn->child_pid && is_running(child))
		g_usleep(POLL_MICROSECONDS);
	lifeline_hold(&spawn->child);
	lifeline_release(&spawn->child);
	for (size_t i = 0; i < CARRIED_BYTES; i++)
		if (spawn->after[i] != spawn->before[i])
			spawn->place[i] = spawn->after[i];
}

void spawn_after_clone(int64_t result)
{
	if (!spawn || spawn->child_pid == getpid())
		return;
	if (!result) {
		lifeline_hold(&spawn->child);
		spawn->child_pid = getpid();
		return;
	}
	if (result > 0)
		take_changes(result);
	munmap(g_steal_pointer(&spawn), sizeof(struct spawn));
}

void spawn_before_exit(void)
{
	if (spawn && spawn->child_pid == getpid())
		read_place(spawn->after);
}
