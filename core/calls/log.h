/*
 * Single calls of a trace: the longest within a budget, and the distribution of all. A call lasts
 * until it returns or is unwound, so it takes in the functions that it reaches by tail calls.
 */
#pragma once

#include "core/calls/distribution.h"
#include "core/profile/module.h"

enum measure {
	MEASURE_INSTRUCTIONS,
	MEASURE_CYCLES,
	MEASURE_TIME,	 /* the nanoseconds in which its code ran */
	MEASURE_ELAPSED, /* and those in between, as while its thread was switched out */
	MEASURES,
};

enum trace_clock {
	CLOCK_NONE,	/* the trace has no timestamps, or none that convert to nanoseconds */
	CLOCK_EMULATED, /* it orders the threads, but measures nothing */
	CLOCK_MEASURED,
};

struct moment {
	uint64_t instructions; /* that precede it, in all threads */
	uint64_t time;	       /* in nanoseconds of the recording's clock; 0 if it has none */
};

/* Why a call's costs lack some of it. */
enum cut {
	CUT_ENTRY = 1 << 0,	/* it was found running, so it has no number */
	CUT_GAP = 1 << 1,	/* the trace lost its frame */
	CUT_END = 1 << 2,	/* its thread's trace ended first */
	CUT_SWITCH = 1 << 3,	/* its fiber yielded, and what followed cannot be tied to it */
	CUT_SELECTION = 1 << 4, /* some of it was not selected */
	CUT_UNTRACED =
		1 << 5, /* it called code that is not traced, and was followed all the same */
	CUT_TAIL_CALLS = 1 << 6, /* it made one, after too many in a row */
	CUT_KINDS = 7,
};

/* For the bit with this index, a word such as "gap". */
const char *cut_name(unsigned index);

struct logged_call {
	location_t function;
	uint64_t number; /* from 1, in order of entry */
	uint64_t costs[MEASURES];
	struct moment start, end;
	uint32_t thread; /* index into the profile's threads */
	uint32_t depth;
	uint32_t cuts;
	GArray *callers; /* of location_t, the innermost first, with NOWHERE for a gap; or NULL */
};

struct logged_gap {
	struct moment start, end;
	uint32_t thread;
	bool is_loss; /* else the thread ran in code that is not traced */
};

struct call_log {
	/*
	 * A timeline has the calls of all functions, without callers or distributions. Each
	 * interval of a fiber's call is a call of its own, and so are those that were found
	 * running.
	 */
	bool is_timeline;
	size_t budget;
	enum measure order;

	GArray *calls; /* of struct logged_call; see call_log_finish */
	GArray *gaps;  /* of struct logged_gap: a timeline's first ones, within the budget */
	uint64_t call_count, gap_count; /* kept or not */
	enum trace_clock clock;
	bool has_cycles;

	struct distribution whole[MEASURES]; /* of the calls seen from entry to return */
	uint64_t untraced_count;	     /* of those, with CUT_UNTRACED */
	uint64_t unentered_count;	     /* with CUT_ENTRY, which are not among `call_count` */
	uint64_t totals[MEASURES];	     /* of all, with what recursion repeats counted once */
};

struct call_log *call_log_new(bool is_timeline, size_t budget, enum measure order);
void call_log_free(struct call_log *log);

typedef struct call_log CallLog;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CallLog, call_log_free)

/* Counts a call. Returns whether it is among the longest so far, and so has to be kept. */
bool call_log_count(struct call_log *log, const struct logged_call *call, bool is_outermost);

/* Takes the callers. A call ranks above those that it made, so no kept call lacks its caller. */
void call_log_keep(struct call_log *log, const struct logged_call *call);

void call_log_add_gap(struct call_log *log, struct logged_gap gap);

/* Sorts the calls: a timeline's by number, and others with the longest first. */
void call_log_finish(struct call_log *log);
