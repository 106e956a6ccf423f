/* What each run does to a call stack, worked out once. */
#pragma once

#include "decoder/graph/path.h"
#include "decoder/stacks/call_graph.h"

enum event_kind {
	EVENT_CALL,
	EVENT_RETURN,
	EVENT_TAIL_CALL, /* a jump to the start of another function */
	EVENT_MOVE,	 /* any other plain way into another function */
	EVENT_JUMP,	 /* an indirect jump that may leave its frame, as a longjmp does */
	EVENT_SWITCH,	 /* a jump to the start of a function, on a new stack */
	EVENT_LEAVE,	 /* the function that was just entered leaves the stack */
};

struct stack_event {
	union {
		struct call *call;
		location_t target;
	};
	uint32_t at;   /* how many of the run's instructions precede it */
	uint8_t block; /* the index of the last of those */
	uint8_t kind;
};

/* The events of one run, which keeps it as its `note`. */
struct effect {
	uint64_t count; /* for the user of this file, as are the next two */
	uint64_t time_each;
	uint32_t checked;
	uint32_t instructions;
	const struct run_details *run;
	size_t event_count;
	struct stack_event events[];
};

struct effects {
	struct call_graph *graph;
	const struct blocks *blocks;
	GArray *info; /* by block */
};

void effects_init(struct effects *effects, struct call_graph *graph, const struct blocks *blocks);
void effects_clear(struct effects *effects);

struct effect *effects_add(struct effects *effects, struct run *run, struct run_store *store);

static inline struct effect *effects_of(struct effects *effects, const struct segment *segment,
					size_t step)
{
	struct run *run = segment->steps[step];
	return G_LIKELY(run->note) ? run->note : effects_add(effects, run, segment->store);
}

/* Prefetches the runs and effects a few steps ahead. */
static inline void effects_prefetch(struct run *const *step)
{
	const char *note = step[PATH_PADDING / 2]->note;
	__builtin_prefetch(step[PATH_PADDING]);
	__builtin_prefetch(note);
	__builtin_prefetch((const void *)((uintptr_t)note + 64));
}

/* Whether the stack may be replaced before the run's end. */
bool effect_switches(struct effects *effects, const struct effect *effect);

/* Whether an edge's target is the start of a function. */
bool effects_is_entry(struct effects *effects, edge_t edge, location_t target);

/* Of the block's function, on the way to the block's end. */
enum stack_change effects_stack_change(struct effects *effects, const struct block *block);
