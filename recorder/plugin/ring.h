/*
 * The memory that the QEMU plugin shares with the recorder: one board, and for each thread a ring
 * of what it did. Unlike a pipe, the traced program cannot close it, and it loses nothing when QEMU
 * is killed. Each is a System V segment, which any process can attach without a descriptor.
 */
#pragma once

#include <limits.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/shm.h>

#include "core/isa/isa.h"
#include "recorder/plugin/lifeline.h"

enum {
	RING_EVENTS = 1 << 18,
	BOARD_REGIONS = 16,
	MAX_SIGNAL_HANDLERS = 256,
	THREAD_NAME_SIZE = 16,
	POLL_MICROSECONDS = 500,

	/* The first region to be posted holds the program itself. */
	PROGRAM_REGION = 0,
};

/* What the last instruction of a block turned out to be. All but the first are system calls. */
enum ending {
	ENDING_PLAIN,
	ENDING_SYSCALL,
	ENDING_SIGRETURN,
	ENDING_NEW_THREAD,
	ENDING_NEW_PROCESS,
	ENDING_RENAME,
};

/* One execution of straight-line code. Only its last instruction can branch. */
struct event {
	uint64_t address;
	uint32_t region;  /* its number among those posted on the board */
	uint16_t last;	  /* the offset of the last instruction */
	uint16_t started; /* of the last that was started, which is lower if it faulted */

	union {
		int32_t displacement; /* of the last instruction's target, from its end */
		uint32_t child;	      /* the id of the thread or process that it made */
	};
	unsigned instructions : 15;
	bool conditional : 1;
	unsigned length : 4;
	enum flow flow : 4;
	enum ending ending : 8;
};

struct ring {
	/* The newest event changes until another follows it or the thread ends. */
	_Atomic uint64_t events_written;

	/* The thread sets these before its first event. */
	struct lifeline thread;
	uint32_t pid, tid, creator_pid;

	char name[THREAD_NAME_SIZE]; /* after an ENDING_RENAME */

	_Atomic uint64_t events_read; /* far from the cache line that the thread writes */
	struct event events[RING_EVENTS];
};

/* The region of QEMU's own vDSO has this path, and then that of QEMU. */
#define VDSO_PATH "[vdso]"

struct posted_region {
	uint64_t start, end, offset;
	char path[PATH_MAX]; /* "" for memory without a file */
};

/* What board.spare_ring holds when it is not a segment's id. */
enum {
	RING_TAKEN = -1,
	RING_UNAVAILABLE = -2,
};

struct board {
	struct lifeline recorder;

	/* For the next thread to take. The recorder then offers another. */
	_Atomic int spare_ring;
	_Atomic uint32_t threads_without_ring;

	/* Calls that start a thread in a forked process, and have not returned. */
	_Atomic int32_t clones_after_fork;

	/* A queue. A region is posted before any event names it. */
	struct lifeline poster;
	_Atomic uint64_t regions_written, regions_read;
	struct posted_region regions[BOARD_REGIONS];

	/* Every address that was ever installed as a signal handler, then zeros. */
	_Alignas(64) _Atomic uint64_t signal_handlers[MAX_SIGNAL_HANDLERS];
};

/* Returns NULL on failure. */
static inline void *attach_segment(int id)
{
	void *memory = shmat(id, NULL, 0);
	return (intptr_t)memory == -1 ? NULL : memory;
}
