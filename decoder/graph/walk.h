/*
 * The walk through code that every engine drives. An engine reports addresses, outcomes and
 * events; the walk finds the code, and writes down a path. One per worker.
 */
#pragma once

#include "core/base/table.h"
#include "decoder/graph/path.h"

enum position {
	POSITION_LOST,	  /* outcomes are skipped until the next address */
	POSITION_KNOWN,	  /* at `address` */
	POSITION_AWAITED, /* past a taken branch whose target is yet to come */
};

/* Hardware keeps at most half as many, so the oldest may be overwritten. */
enum {
	RETURN_STACK_SIZE = 128
};

/* The trace hardware's own stack of return addresses. It belongs to the stream, not the thread. */
struct return_stack {
	size_t depth;
	uint64_t addresses[RETURN_STACK_SIZE];
};

DEFINE_TABLE2(space_numbers, const struct space *, space, uintptr_t, kernel_and_format,
	      uint32_t number);

struct walk {
	uint64_t address;
	enum position position;
	struct run **steps, **next_step, **steps_end;
	struct return_stack returns;

	struct runs runs;
	struct windows *windows;       /* of those runs, made by fast_path.c; or NULL */
	struct outcome_format format;  /* an engine sets it before it takes a step */
	struct space_numbers spaces;   /* their numbers, by version and outcome format */
	uint32_t space_number;	       /* of the open segment */
	const struct mapping *mapping; /* in which that last met new code; or NULL */

	const struct machine *machine;
	int32_t tid;
	bool in_guest;
	kernel_time_t time;
	const struct task *task;
	const struct space *space, *kernel;

	struct path *path;
	struct segment segment; /* open while it has a task */
	uint64_t order;
	bool splits_at_times, notes_cycles, notes_times; /* see struct sink */
	bool order_is_fresh, after_exception;
	bool last_is_undated; /* an exception has just closed a segment that held no timestamp */
	bool awaits_end_time; /* an exception has just closed a segment, whose end the next time
				 dates */
	struct stamp latest; /* by the path's steps; its time is 0 if the trace has stopped since */

	enum skip skip;	  /* after the latest loss */
	bool is_skipping; /* no code has been entered since */
	bool lacks_calls; /* that loss was unreadable code, and no sync has come since */
	const struct mapping *lacked; /* which holds that code, or NULL */
};

void walk_init(struct walk *walk, const struct machine *machine, struct blocks *blocks);
void walk_clear(struct walk *walk);

/* Empties the cache, between paths. */
void walk_forget(struct walk *walk);

/* Starts a path, and forgets any that was begun. */
void walk_begin(struct walk *walk, int32_t tid, kernel_time_t time, uint64_t order);

/* Returns the path without its steps, which stay in the walk until the next walk_begin. */
struct path *walk_end(struct walk *walk);
void walk_hand_over_steps(struct walk *walk, struct path *path);

/* These choose the address space, and keep the position. */
void walk_set_thread(struct walk *walk, int32_t tid, bool in_guest);
void walk_set_time(struct walk *walk, kernel_time_t time);

/* Gives the code around this point a timestamp, which orders a thread's segments. */
void walk_set_order(struct walk *walk, uint64_t order);

/* The trace's clock shows this time now, or 0 if that is unknown. walk_set_order does this too. */
void walk_note_time(struct walk *walk, trace_time_t time);

/* The steps since the last call took this many cycles. */
void walk_add_cycles(struct walk *walk, uint64_t cycles);

/* Ends the segment and loses the position. */
void walk_stop(struct walk *walk, enum stop stop);

/* The same, with STOP_LOSS, and counts an overflow. */
void walk_overflow(struct walk *walk);

/* Only counts a loss, for an engine that learns later where it stops the walk. */
void walk_count_loss(struct walk *walk, enum skip skip);

/* Stops at a bad packet, counts it, and marks the segment for path_trim_before_errors. */
void walk_error(struct walk *walk, enum decode_error error);

/* Stops at a return whose call the return stack lacks. Unreadable code may have made that call. */
void walk_miss_return(struct walk *walk);

/* An engine has read so many bytes. They count as skipped if no code was entered since the last
 * loss. */
static inline void walk_skip(struct walk *walk, size_t bytes)
{
	if (G_UNLIKELY(walk->is_skipping))
		walk->path->stats.skipped[walk->skip] += bytes;
}

/* Whether `address` has no bytes, for the same reason as the code that the walk last lacked. */
bool walk_still_lacks(const struct walk *walk, uint64_t address);

/* Removes the newest return address, or yields 0. */
static inline uint64_t walk_pop_return(struct walk *walk)
{
	struct return_stack *returns = &walk->returns;
	if (G_UNLIKELY(!returns->depth))
		return 0;
	return returns->addresses[--returns->depth % RETURN_STACK_SIZE];
}

/* Takes an awaited target from the return stack. Returns whether the position is known. */
bool walk_resolve(struct walk *walk);

/*
 * Returns the mapping at the position, with its code loaded and a segment open. If the code is
 * unreadable, counts the loss and stops.
 */
const struct mapping *walk_enter(struct walk *walk);

/*
 * The walk cannot go on from its position in that mapping. The cause is the end of the code,
 * damage, or an unknown instruction, which counts as missing code.
 */
void walk_stop_at_code(struct walk *walk, const struct mapping *mapping, enum isa isa);

/* Like walk_to, but where the trace may restart, so an unexpected address is a gap and no error. */
void walk_anew(struct walk *walk, uint64_t address);

/* Runs straight on from the position, for the range's size. */
void walk_range(struct walk *walk, struct code_range range);

/* The bytes at `address` in the current address space, or NULL. */
const uint8_t *walk_peek(const struct walk *walk, uint64_t address, size_t *available);

/* The trace gives an address: an awaited target, a new start, or one that must be the position. */
void walk_to(struct walk *walk, uint64_t address);

/*
 * Finds where outcomes, packed in the walk's outcome format, lead from here, without going there.
 * NULL if the walk is lost.
 */
struct run *walk_look(struct walk *walk, uint64_t outcomes);
void walk_take(struct walk *walk, struct run *run);

/* Follows outcomes to their end, through any returns that the return stack knows. */
void walk_follow(struct walk *walk, uint64_t outcomes);

/* For the fast path. These leave the position alone, and the first is NULL where that is lost. */
struct run *walk_learn(struct walk *walk, uint64_t address, uint64_t outcomes, uint64_t target);
struct run *walk_lead_to(struct walk *walk, struct run *run, uint64_t target);
void walk_grow(struct walk *walk);

/* Pushes the calls of a run, and returns the new depth. */
static inline size_t push_returns(uint64_t *addresses, size_t depth, const struct run *run)
{
	/* Writing above the top does no harm, and spares a branch on the number of calls. */
	uint64_t first = run->address + run->backs[0], second = run->address + run->backs[1];
	size_t count = run->call_count;
	addresses[depth % RETURN_STACK_SIZE] = first;
	addresses[(depth + 1) % RETURN_STACK_SIZE] = second;
	for (size_t i = G_N_ELEMENTS(run->backs); G_UNLIKELY(i < count); i++)
		addresses[(depth + i) % RETURN_STACK_SIZE] = run_back(run, i);
	return depth + count;
}
