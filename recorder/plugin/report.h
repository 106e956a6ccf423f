/* The plugin's side of the shared memory. Once the recorder has gone, nothing here waits for it. */
#pragma once

#include <glib.h>

#include "recorder/plugin/ring.h"

/* The calling thread's. */
struct reporter {
	struct ring *ring;     /* NULL if it is not recorded, or has not run yet */
	struct event *current; /* its newest event, which it may still change */
	uint64_t written;
	int64_t left;	 /* instructions until its next tick */
	bool is_tracing; /* it is recorded, and not between two windows */

	int64_t granted; /* what `left` was at `time` */
	uint64_t time;
	bool has_waited; /* since its last event, so that the recorder cannot know its time */
	struct strobe strobe;
	bool is_unrecorded;
};

/* This model takes no call to reach, and every block does. */
extern _Thread_local struct reporter reporter __attribute__((tls_model("initial-exec")));

bool report_open(int board_id, struct schedule *schedule);
bool report_is_strobed(void);

/*
 * For the functions below. A tick does all that need not be done for each block: it keeps the
 * clock, strobes, waits for room in the ring and wraps around it. Then it reports the block.
 */
void report_tick(const struct event *block);

/* The slot is the one after `current` in the ring. */
static inline void report_event_in(struct event *slot, const struct event *event)
{
	*slot = *event;
	reporter.current = slot;
	atomic_store_explicit(&reporter.ring->events_written, ++reporter.written,
			      memory_order_release);
}

static inline void report_block(const struct event *block)
{
	if (G_UNLIKELY(reporter.left <= 0)) {
		report_tick(block);
	} else {
		reporter.left -= block->instructions;
		report_event_in(reporter.current + 1, block);
	}
}

static inline void report_strobed_block(const struct event *block)
{
	if (G_LIKELY(reporter.left > 0 && !reporter.is_tracing))
		reporter.left -= block->instructions;
	else
		report_block(block);
}

/* A system call begins. From here until the next block, `current` is the event that ends in it. */
void report_syscall(void);

/* It has returned, and `time` is now later than all that any thread has done. */
void report_syscall_return(void);

struct region {
	uint64_t start, end, offset;
	uint64_t since; /* the time at which it was mapped */
	char *path;	/* "" for memory without a file */
};

/* Returns the number by which events name it. */
uint32_t report_region(const struct region *region);

/* Returns once the recorder has read the files of all regions, which may then change. */
void report_wait_for_regions(void);

/* A call that starts a thread has begun; or it has failed, or the thread runs. */
void report_cloning(bool has_begun);

/* The process ends by its own choice, so threads that have not run yet are no failure. */
void report_exit(void);
