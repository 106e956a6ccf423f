/*
 * Remembered walks through code. A trace says little more than "from here, these branch outcomes",
 * and says the same things over and over, so each distinct saying is walked once and kept as a run.
 * Runs are shared by all workers and never change.
 */
#pragma once

#include "core/isa/isa.h"
#include "decoder/machine/space.h"

static inline location_t region_locate(const struct region *region, uint64_t offset)
{
	return location_at(region->module->index, region->offset + offset);
}

/* Straight-line code, and what its last instruction did. */
struct block {
	location_t first, last, next; /* `next` follows `last` in the file */
	location_t target;	      /* of a taken direct branch that stays in its region */
	int64_t advance; /* from `first` to where execution goes on, if that is known */
	uint32_t instructions;
	uint32_t number; /* no other block has it, and it is not 0 */
	enum isa isa;
	enum flow flow;
	bool taken; /* only ever true of a branch */
	bool conditional;
	bool awaits_target;
};

/* On x86, a call to the next instruction only fetches its own address, and no stack gets it. */
static inline bool block_calls(const struct block *block)
{
	return block->taken && flow_is_call(block->flow) &&
	       !(isa_is_x86(block->isa) && block->target == block->next);
}

/* Whether only the trace knew where the block led. */
static inline bool block_is_open(const struct block *block)
{
	return block->taken && block->target == NOWHERE;
}

/* What runs do to a stack, if every return pops it. */
struct stack_change {
	uint32_t pops, pushes;
};

struct call {
	location_t site, back;
};

/*
 * Blocks that ran one after another. Only the last may leave the region. Any other that awaits its
 * target is a return from a call in the same run.
 *
 * A passage is a run that stands for several others, as one step. It has only `start`,
 * `instructions`, `change` and its runs.
 */
struct run {
	location_t start;
	int32_t advance; /* from `start` to where execution goes on, if that is known */
	/* The last instruction's flow, if it was taken or enters the kernel, and is no inner
	 * return. */
	uint8_t exit;
	bool awaits_target;
	bool pops_target;     /* it is a return that the trace gave as an outcome */
	bool changes_level;   /* it enters or leaves the kernel */
	uint8_t block_count;  /* 0 in a run that only marks where execution stopped */
	uint8_t call_count;   /* of those that have not returned by its end */
	bool has_inner_calls; /* before its last block */
	uint8_t run_count;    /* 0 but in a passage */
	union {
		int32_t first_backs[2]; /* of those calls, from `start` */
		struct stack_change change;
	};
	uint32_t instructions;
	uint32_t exit_number; /* of its last block */
	union {
		const struct block **blocks;
		const struct run **runs; /* and then an empty one that marks where they led */
	};
	struct call calls[];
};

static inline const struct block *run_last_block(const struct run *run)
{
	return run->blocks[run->block_count - 1];
}

static inline const struct run *last_run_of(const struct run *step)
{
	return step->run_count ? step->runs[step->run_count - 1] : step;
}

static inline uint64_t instructions_in(const struct run *const *runs, size_t count)
{
	uint64_t sum = 0;
	for (size_t i = 0; i < count; i++)
		sum += runs[i]->instructions;
	return sum;
}

struct stack_change stack_change_of(const struct run *const *runs, size_t count);

enum {
	MAX_OUTCOMES = 168,
	MAX_RUN_BLOCKS = UINT8_MAX
};

enum reach {
	REACH_LAST_OUTCOME,
	REACH_TARGET,	   /* and on to the next instruction that needs a target from the trace */
	REACH_NEXT_BRANCH, /* one block, whose branch is taken */
};

struct outcomes {
	size_t count;
	bool taken[MAX_OUTCOMES];
	enum reach reach;

	/* CoreSight gives every branch an outcome; Intel PT only conditional ones, and returns. */
	bool only_conditional;
	bool returns_have_outcomes;
	bool waits_have_outcomes; /* see FLOW_WAIT */
};

/* How a trace protocol packs branch outcomes into a nonzero word. */
struct dialect {
	enum isa isa;
	void (*unpack)(uint64_t packed, struct outcomes *zeroed);
	uint64_t (*drop)(uint64_t packed, size_t count);

	/* Added to what is left by a run that pops its target, so a hot loop need not load the run.
	 */
	uint64_t pop_flag;
};

/* A stretch of code whose end the trace gave outright. */
struct stretch {
	uint32_t size; /* in bytes; may be 0 */
	enum isa isa;
	enum flow flow;
	bool taken;
};

static inline uint64_t stretch_key(struct stretch stretch)
{
	return (uint64_t)stretch.size << 32 | stretch.isa << 16 | stretch.flow << 8 | stretch.taken;
}

struct runs;

struct runs *runs_new(void);
void runs_free(struct runs *runs);

/*
 * Follows outcomes from `offset` in a loaded region, and sets `rest` to what is left of them, or 0.
 * NULL if the code there is no instruction, or cannot have had these outcomes.
 */
const struct run *runs_follow(struct runs *runs, const struct region *region, uint64_t offset,
			      const struct dialect *dialect, uint64_t packed, uint64_t *rest);

/* The same, for a caller that will not ask again. */
const struct run *runs_follow_once(struct runs *runs, const struct region *region, uint64_t offset,
				   const struct dialect *dialect, uint64_t packed, uint64_t *rest);

/* The stretch must be readable, or empty. */
const struct run *runs_stretch(struct runs *runs, const struct region *region, uint64_t offset,
			       struct stretch stretch);

/* The run of another's first blocks. The last must not await a target from the trace. */
const struct run *runs_prefix(struct runs *runs, const struct run *run, size_t block_count);

/* The empty run for an address without a mapping. */
const struct run *runs_nowhere(void);

/*
 * Whether the runs have used up their memory. Branches that depend on data make ever new runs, so
 * engines then ask for few outcomes at a time, of which there are only so many per address.
 */
bool runs_are_crowded(struct runs *runs);
