/*
 * The calls that are open on one stack, with what they have cost so far. A frame holds the function
 * that was called, and above it those that took over by tail calls.
 */
#pragma once

#include "core/calls/log.h"
#include "decoder/options/options.h"
#include "decoder/stacks/stack.h"

/* What a function is to the user. */
enum mark {
	MARK_LOGGED = 1 << 0,
	MARK_WITHIN = 1 << 1,
	MARK_KNOWN = 1 << 2, /* in a procedure: the filters have been asked */
};

struct open_call {
	struct procedure *procedure;
	const struct call_site *site; /* of its frame */
	uint32_t frame;
	uint8_t marks;	/* of its function */
	uint8_t inside; /* its marks and those of its callers; MARK_WITHIN only for a chosen call */
	uint8_t cuts;
	uint8_t tail_calls; /* that have led to it in its frame */
	bool is_chosen;	    /* by --call */
	bool follows_gap;   /* its callers are not known */
	uint64_t number;

	/* At its first instruction that was selected. */
	struct moment start;
	uint64_t spent[MEASURE_ELAPSED];
};

/* An interval of code in which no call begins or ends. */
struct interval {
	struct moment start, end;
	uint64_t cycles, nanoseconds;
};

/* What all stacks share. */
struct call_counter {
	const struct machine *machine;
	const struct decode_options *options;
	struct call_log *log;	 /* or NULL */
	uint64_t logged, within; /* the latest numbers of each mark */
	unsigned chosen_cuts;
	bool is_timeline; /* it has a log of that kind */
	bool is_in_scope; /* else calls get no numbers */
};

/* A thread's stack, or a fiber's. */
struct open_calls {
	struct open_call *calls; /* the outermost first */
	size_t count, capacity;
	size_t started; /* how many have had an instruction that was selected */
	uint64_t spent[MEASURE_ELAPSED];
	struct moment last; /* the end of the latest such instruction */
	uint32_t thread;    /* as in struct logged_call */
};

/* How a stack has come to differ from its open calls. */
struct stack_shift {
	bool is_entry;	/* the thread is at the start of its top function */
	bool is_return; /* it has run a return instruction */
};

/* Ends and begins calls until they agree with the stack. Returns whether one was entered. */
bool open_calls_follow(struct open_calls *open, struct call_counter *counter, struct stack *stack,
		       struct stack_shift shift);

/* Ends the calls in the frames from `frame` up. `cuts` is 0 if they have returned. */
void open_calls_end(struct open_calls *open, struct call_counter *counter, size_t frame,
		    unsigned cuts);

/* Their stack stops running for now, which ends their intervals of a timeline. */
void open_calls_pause(struct open_calls *open, struct call_counter *counter);

void open_calls_spend(struct open_calls *open, struct call_counter *counter,
		      const struct interval *selected);

/* Marks every open call. */
static inline void open_calls_cut(struct open_calls *open, enum cut cut)
{
	if (open->count)
		open->calls[open->count - 1].cuts |= cut;
}

static inline bool open_calls_are_within(const struct open_calls *open)
{
	return open->count && open->calls[open->count - 1].inside & MARK_WITHIN;
}
