/*
 * The walk through code that every engine drives. An engine reports addresses, outcomes and
 * events; the walk finds the code, and writes down a path. One per worker.
 */
#pragma once

#include "core/base/table.h"
#include "decoder/flow/path.h"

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
	bool enabled;
	size_t depth;
	uint64_t addresses[RETURN_STACK_SIZE];
};

struct walk {
	uint64_t address;
	enum position position;
	const struct run **steps, **next_step, **steps_end;
	struct return_stack returns;

	/*
	 * This worker's view of `runs`, without a lock. Each address space has a table by address
	 * and outcomes, so the hot loops never look for a mapping. Between segments it is an empty
	 * one.
	 */
	struct table *followed;
	uint32_t followed_serial, tables_made; /* no two tables get the same serial */
	struct table nothing_followed;
	GHashTable *followed_by_space;
	size_t followed_count;
	struct table stretches; /* by region and offset */
	struct phrases *phrases;
	struct graph *graph; /* if phrases count themselves */
	uint64_t weight;     /* of each step that they or the graph count, modulo 2^64 */
	bool avoids_phrases; /* then every step lies on the path, and none is a passage */

	const struct machine *machine;
	struct runs *runs;
	const struct dialect *dialect;

	int32_t tid;
	bool in_guest;
	kernel_time_t time;
	const struct task *task;
	const struct space *space, *kernel;

	struct path *path;
	struct segment segment; /* open while it has a task */
	uint64_t order;
	bool splits_at_times, notes_cycles; /* see struct sink */
	bool order_is_fresh, after_exception;
	bool last_is_undated; /* an exception has just closed a segment that held no timestamp */
};

void walk_init(struct walk *walk, const struct machine *machine, struct runs *runs,
	       struct phrases *phrases);
void walk_clear(struct walk *walk);

/* Starts a path, and forgets any that was begun. */
void walk_begin(struct walk *walk, int32_t tid, kernel_time_t time, uint64_t order);

/* Returns the path without its steps, which stay in the walk until the next walk_begin. */
struct path *walk_end(struct walk *walk);
void walk_hand_over_steps(struct walk *walk, struct path *path);

/* These choose the address space, and keep the position. */
void walk_set_thread(struct walk *walk, int32_t tid, bool in_guest);
void walk_set_time(struct walk *walk, kernel_time_t time);

/* Dates the code around this point, for ordering a thread's segments. */
void walk_set_order(struct walk *walk, uint64_t order);

/* The steps since the last call took this many cycles. */
void walk_add_cycles(struct walk *walk, uint64_t cycles);

/* Ends the segment and loses the position. */
void walk_stop(struct walk *walk, enum stop stop);

/* The same, with STOP_LOSS, and counts it. */
void walk_lose(struct walk *walk, enum loss loss);

/* The same for a bad packet, which also puts the last steps in doubt. */
void walk_doubt(struct walk *walk, enum doubt doubt);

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

/* As walk_to, where the trace may start anew, so that another address is only a gap. */
void walk_anew(struct walk *walk, uint64_t address);

/* Runs straight on from the position, for the stretch's size. */
void walk_stretch(struct walk *walk, struct stretch stretch);

/* The loaded region that has code at `address`, and the offset in it; or NULL. */
const struct region *walk_region(const struct walk *walk, uint64_t address, uint64_t *offset);

/* The bytes at `address` in the current address space, or NULL. */
const uint8_t *walk_peek(const struct walk *walk, uint64_t address, size_t *available);

/* NOWHERE if no mapping holds it. */
location_t walk_locate(const struct walk *walk, uint64_t address);

/* The empty run at `address`. */
const struct run *walk_mark(struct walk *walk, uint64_t address);

/* The slow halves of the inline functions below. */
void walk_restart(struct walk *walk, uint64_t address);
const struct slot *walk_learn(struct walk *walk, uint64_t packed);
void walk_grow(struct walk *walk);

/* The trace gives an address: an awaited target, a new start, or one that must be the position. */
static inline void walk_to(struct walk *walk, uint64_t address)
{
	if (G_UNLIKELY(walk->position != POSITION_AWAITED))
		walk_restart(walk, address);
	walk->address = address;
	walk->position = POSITION_KNOWN;
}

static inline void walk_append(struct walk *walk, const struct run *run)
{
	if (G_UNLIKELY(walk->next_step == walk->steps_end))
		walk_grow(walk);
	*walk->next_step++ = run;
}

/* Pushes the calls of a run that starts at `address`, and returns the new depth. */
static inline size_t push_returns(uint64_t *addresses, size_t depth, const struct run *run,
				  uint64_t address)
{
	/* Writing above the top does no harm, and spares a branch on the number of calls. */
	for (size_t i = 0; i < G_N_ELEMENTS(run->first_backs); i++)
		addresses[(depth + i) % RETURN_STACK_SIZE] = address + run->first_backs[i];
	for (size_t i = G_N_ELEMENTS(run->first_backs); G_UNLIKELY(i < run->call_count); i++)
		addresses[(depth + i) % RETURN_STACK_SIZE] =
			address + (run->calls[i].back - run->start);
	return depth + run->call_count;
}

static inline void walk_take(struct walk *walk, const struct run *run)
{
	struct return_stack *returns = &walk->returns;
	if (returns->enabled)
		returns->depth =
			push_returns(returns->addresses, returns->depth, run, walk->address);
	walk_append(walk, run);
	walk->address += run->advance;
	walk->position = run->awaits_target ? POSITION_AWAITED : POSITION_KNOWN;
}

/*
 * Finds where outcomes, packed in the walk's dialect, lead from here, without going there: the
 * run is the slot's pointer, and the outcomes left over are its `extra`. NULL if the walk is lost.
 */
static inline const struct slot *walk_look(struct walk *walk, uint64_t packed)
{
	if (walk->position != POSITION_KNOWN && !walk_resolve(walk))
		return NULL;
	const struct slot *slot = table_find_hot(walk->followed, walk->address, packed);
	return G_LIKELY(slot) ? slot : walk_learn(walk, packed);
}

/* Follows outcomes to their end, through any returns that the return stack knows. */
static inline void walk_follow(struct walk *walk, uint64_t packed)
{
	do {
		const struct slot *slot = walk_look(walk, packed);
		if (G_UNLIKELY(!slot))
			return;
		packed = slot->extra;
		walk_take(walk, slot->pointer);
	} while (packed);
}
