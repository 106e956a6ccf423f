/* The plugin's side of the shared memory. Once the recorder has gone, nothing here waits for it. */
#pragma once

#include <glib.h>

#include "recorder/plugin/regions.h"
#include "recorder/plugin/ring.h"

/* The calling thread's. */
struct reporter {
	struct ring *ring;     /* NULL if it is not recorded, or has not run yet */
	struct event *current; /* its newest event, which it may still change */
	uint64_t written, limit;
	bool is_unrecorded;
};

/* This model takes no call to reach, and every instruction does. */
extern _Thread_local struct reporter reporter __attribute__((tls_model("initial-exec")));

bool report_open(int board_id);

/* For report_event. False if the thread is not recorded. */
bool report_make_room(void);

static inline void report_event(const struct event *event)
{
	if (G_UNLIKELY(reporter.written == reporter.limit) && !report_make_room())
		return;
	reporter.current = &reporter.ring->events[reporter.written % RING_EVENTS];
	*reporter.current = *event;
	atomic_store_explicit(&reporter.ring->events_written, ++reporter.written,
			      memory_order_release);
}

/* Returns the number by which events name it. */
uint32_t report_region(const struct region *region);

/* Returns once the recorder has read the files of all regions, which may then change. */
void report_wait_for_regions(void);

void report_signal_handler(uint64_t address);

/* A call that starts a thread has begun, or has returned. */
void report_cloning(bool has_begun);
