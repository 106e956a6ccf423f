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
#include "recorder/command/strobe.h"
#include "recorder/plugin/lifeline.h"

enum {
	RING_EVENTS = 1 << 18,
	BOARD_REGIONS = 16,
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
	ENDING_JITDUMP, /* it mapped one, as the region whose number is in `child` */
	ENDING_CLOCK_READING,
};

enum event_kind {
	/* One execution of straight-line code. Only its last instruction can branch. */
	EVENT_BLOCK,
	/* The thread goes on at `address` at `time`. Each instruction then takes a nanosecond. */
	EVENT_CLOCK,
	/* It goes on untraced at `address`, or has made a system call while it was untraced. */
	EVENT_PAUSE,
};

/* Each holds all that the recorder needs, so the two sides share no table of blocks. */
struct event {
	uint64_t address;
	union {
		struct {
			/* The target of the last instruction, from the end of the block. One that
			 * is no branch has itself, as it may be repeated. */
			union {
				int32_t displacement;
				uint32_t child; /* the id of the thread or process that it made */
			};
			uint16_t size;
			uint16_t instructions : 10, : 2, last_length : 4;
		};
		uint64_t time;
	};
	union {
		struct {
			uint32_t region; /* its number among those posted on the board */
			/* From the last instruction that was started to the block's last, in bytes.
			 * It stays above 0 after a fault. */
			uint16_t unreached;
			enum ending ending : 5;
			enum event_kind kind : 2;
			bool is_handler : 1; /* `address` has been installed as a signal handler */
			uint8_t exit;	     /* the last instruction, as exit_of packs it */
		};
		uint64_t status;
	};
};

/* Exits are in the order of flows, and few enough for a mask of 32 bits. */
static inline unsigned exit_of(enum flow flow, bool conditional)
{
	return flow << 1 | conditional;
}

static inline enum flow event_flow(const struct event *block)
{
	return block->exit >> 1;
}

static inline bool event_is_conditional(const struct event *block)
{
	return block->exit & 1;
}

/* The status, for event_is_plain, of a block in that region. */
static inline uint64_t plain_status(uint32_t region)
{
	return (struct event){.region = region}.status;
}

/*
 * Whether it is a block of the region which ran to its end in user code, and with which no signal
 * can have begun. The recorder asks this of every event, so it tests the fields all at once.
 */
static inline bool event_is_plain(const struct event *event, uint64_t plain)
{
	return (event->status & ~(struct event){.exit = UINT8_MAX}.status) == plain;
}

struct ring {
	/* The newest event changes until another follows it or the thread ends. */
	_Atomic uint64_t events_written;

	/* The thread sets these before its first event. */
	struct lifeline thread;
	uint32_t pid, tid, creator_pid;
	uint64_t start_time;

	char name[THREAD_NAME_SIZE]; /* after an ENDING_RENAME */

	_Atomic uint64_t events_read; /* far from the cache line that the thread writes */
	struct event events[RING_EVENTS];

	/* What each ENDING_CLOCK_READING read, at the index in its `child`. A clock event follows
	 * each, so they are at most half of the events. */
	uint64_t clock_readings[RING_EVENTS / 2];
};

/* The region of QEMU's own vDSO has this path, and then that of QEMU. */
#define VDSO_PATH "[vdso]"

struct posted_region {
	uint64_t start, end, offset, since;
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

	/* Threads that a forked process has asked for, and that have not yet run. */
	_Atomic int32_t clones_after_fork;

	/* A queue. A region is posted before any event names it. */
	struct lifeline poster;
	_Atomic uint64_t regions_written, regions_read;
	struct posted_region regions[BOARD_REGIONS];
};

/* What all threads of a recording share, whichever program they run. */
struct schedule {
	struct strobing strobing;
	_Atomic uint64_t threads_started;
	_Atomic uint64_t clock; /* the latest time that any has shown to the others */
};

/* Returns NULL on failure. */
static inline void *attach_segment(int id)
{
	void *memory = shmat(id, NULL, 0);
	return (intptr_t)memory == -1 ? NULL : memory;
}
