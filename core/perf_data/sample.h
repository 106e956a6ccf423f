/* A SAMPLE record, whose layout each event chooses. */
#pragma once

#include "core/perf_data/records.h"

enum {
	PERF_BRANCH_ENTRY_SIZE = 24,
	RECORD_CALLCHAIN_DEFERRED = 22, /* since Linux 6.19 */
};

/* The cursors point into the record, and are empty for fields that it lacks. */
struct perf_sample {
	const struct perf_event_attr *event;
	uint64_t address;	/* 0 if absent */
	int32_t pid, tid, cpu;	/* -1 if absent */
	kernel_time_t time;	/* 0 if absent */
	uint64_t period;	/* at least 1 */
	bool chain_holds_calls; /* and not return addresses */

	bool is_off_cpu;  /* it is of user code, though the kernel's scheduler wrote it */
	bool is_deferred; /* the user's part of the call chain is in the record that has `cookie` */
	uint64_t cookie;

	struct cursor counters;	      /* see perf_sample_next_counter */
	struct cursor call_chain;     /* addresses and context markers, innermost first */
	struct cursor deferred_chain; /* the user's addresses, once that record has been found */
	struct cursor raw;	      /* a tracepoint's fields */
	struct cursor branches;	      /* of struct perf_branch_entry, newest first */
	struct cursor user_registers; /* a word for each bit of the event's sample_regs_user */
	struct cursor user_stack;     /* from the user's stack pointer up */
};

/* False if its event is unknown, or the record is too short for that event's layout. */
bool perf_sample_parse(const struct perf_record *record, struct perf_sample *sample);

/* A running total that was read along with a sample: its own event's, or a group member's. */
struct perf_counter {
	uint64_t id, value;
};

/* Takes one from `sample->counters`. Counters that lack an id are not offered. */
bool perf_sample_next_counter(struct perf_sample *sample, struct perf_counter *counter);
