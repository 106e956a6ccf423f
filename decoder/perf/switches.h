/* Which thread ran on each CPU, and when. Intel PT does not say, and Arm SPE need not. */
#pragma once

#include "decoder/perf/recording.h"

/* The records that a trace's header promises for this. */
enum switch_mode {
	SWITCHES_NONE,
	SWITCHES_TRACEPOINT, /* sched_switch samples */
	SWITCHES_PER_TASK,
	SWITCHES_CPU_WIDE,
};

struct thread_switch {
	kernel_time_t time;
	int32_t tid; /* 0 while the CPU is idle or runs a thread that is not traced */
};

/*
 * Returns an array of struct thread_switch, in time order, for each CPU number. Fails if the
 * recording lacks the records that `mode` promises.
 */
GHashTable *switches_read(const struct recording *recording, enum switch_mode mode, GError **error);

/*
 * The thread at `time`, or -1. Time between packets is underestimated, so user code that seems to
 * run in no thread belongs to the next one.
 */
int32_t switches_thread_at(const GArray *switches, kernel_time_t time, bool is_user_code);
