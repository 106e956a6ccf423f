/*
 * The trace cache. A trace mostly repeats the same groups: from some address, these branch
 * outcomes, and then this target. Each group is walked through the blocks once and kept as a run,
 * which is then found by the undecoded bytes. Each worker has its own cache.
 */
#pragma once

#include "decoder/graph/blocks.h"

enum {
	MAX_OUTCOMES = 168,
	MAX_RUN_BLOCKS = UINT8_MAX
};

enum reach {
	REACH_LAST_OUTCOME,
	REACH_TARGET, /* and on to the next instruction that needs a target from the trace */
	REACH_RETURN, /* the last outcome, and if that needs a target, the return stack has it */
	REACH_NEXT_BRANCH, /* one block, whose branch is taken */
};

struct outcomes {
	size_t count;
	enum reach reach;
	bool taken[MAX_OUTCOMES];
};

/* How a trace protocol packs branch outcomes into a nonzero word, and which branches have one. */
struct outcome_format {
	enum isa isa;
	void (*unpack)(uint64_t packed, struct outcomes *outcomes);
	uint64_t (*drop)(uint64_t packed, size_t count);

	/* CoreSight gives every branch an outcome; Intel PT only conditional ones, and returns. */
	bool only_conditional;
	bool has_return_stack;
	bool waits_have_outcomes; /* see FLOW_WAIT */
};

/* What the fast path does after a run. */
enum run_ending {
	ENDING_DONE,	  /* it has used all outcomes, and the target if there was one */
	ENDING_POPS,	  /* it takes its target from the return stack */
	ENDING_IRREGULAR, /* only the protocol's own code can take it */
};

/* The blocks of a run. Only the last may leave the region, or return from an earlier call. */
struct run_details {
	location_t start, end; /* `end` is where it led; NOWHERE if that is unknown or unmapped */
	uint32_t instructions;
	uint8_t edge_count; /* 0 only for a code range that is shorter than an instruction */
	uint8_t exit;	    /* its last flow, if that branches or enters the kernel */
	bool pops_target;   /* the trace has left out its target, which is on the return stack */
	_Alignas(8) edge_t edges[]; /* and after them, all of the run's `backs` */
};

/* Blocks that ran one after another. This is all that a hit touches: one cache line. */
struct run {
	uint64_t address, outcomes;
	uint64_t next; /* the address that it led to; 0 if that is unknown */
	uint64_t rest; /* the outcomes that are left, or 0 */
	const struct run_details *details;
	union {
		uint64_t count; /* the worker's, if there is no sink */
		void *note;	/* else the sink's */
	};
	int32_t backs[2]; /* the return addresses of its first open calls, from `address` */
	uint32_t space;	  /* stands for the address space and the outcome format */
	uint8_t ending;
	uint8_t call_count; /* of those that have not returned by its end */
	bool drops_return;  /* it is a return with a target, for which the hardware pops anyway */
	int8_t target_mask; /* -1 if its target is part of its key, else 0 */
};

static inline edge_t run_last_edge(const struct run *run)
{
	return run->details->edges[run->details->edge_count - 1];
}

static inline uint64_t run_back(const struct run *run, size_t call)
{
	return run->address + (int32_t)run->details->edges[run->details->edge_count + call];
}

/* Whether only the trace can tell where it leads. */
static inline bool run_awaits_target(const struct run *run)
{
	return run->target_mask || run->details->pops_target;
}

/* Where the edge at `index` led. */
static inline location_t run_target(const struct run_details *run, const struct blocks *blocks,
				    size_t index)
{
	return index + 1 < run->edge_count ? block_of(blocks, run->edges[index + 1])->first
					   : run->end;
}

uint64_t instructions_in(struct run *const *runs, size_t count);

struct run_key {
	uint32_t space;
	uint64_t address, outcomes;
	uint64_t target; /* that follows the outcomes in the trace, or 0 */
};

/* Open addressing. A word has the top of the hash, and below it a run's address in cache lines. */
struct run_index {
	uint64_t *words;
	unsigned shift; /* from a hash or a word to its first probe */
};

enum {
	RUN_ADDRESS_BITS = 48 - 6
};

struct runs {
	struct run_index index;
	size_t indexed;
	struct blocks *blocks;
	struct run_store *store; /* their memory, which paths keep alive */
};

void runs_init(struct runs *runs, struct blocks *blocks);
void runs_clear(struct runs *runs);

struct run_store *run_store_ref(struct run_store *store);
void run_store_unref(struct run_store *store);

/* Whether the caller has the only reference, so that no run of the store will come again. */
bool run_store_is_spent(const struct run_store *store);

/* Memory for a sink's notes, which last as long as their runs. `size` is a multiple of 8. */
void *run_store_allocate_note(struct run_store *store, size_t size);

void run_store_foreach(const struct run_store *store,
		       void (*visit)(void *self, const struct run *run), void *self);

/* Branches that depend on data make ever new runs, so the cache then has to start again. */
bool runs_are_full(const struct runs *runs);

/* One bit is always set, so that no hash matches an empty word. */
static inline uint64_t run_hash(struct run_key key)
{
	return ((key.outcomes + key.space) * 0x9e3779b97f4a7c15 + key.target * 0xbf58476d1ce4e5b9 +
		key.address * 0xd6e8feb86659fd93) |
	       UINT64_C(1) << RUN_ADDRESS_BITS;
}

static inline struct run *run_match(uint64_t word, uint64_t hash, struct run_key key)
{
	if (G_UNLIKELY((word ^ hash) >> RUN_ADDRESS_BITS))
		return NULL;
	struct run *run = (struct run *)(word << (64 - RUN_ADDRESS_BITS) >> 16);
	uint64_t difference = (run->address ^ key.address) | (run->outcomes ^ key.outcomes) |
			      (run->space ^ key.space) |
			      ((run->next ^ key.target) & (int64_t)run->target_mask);
	return G_LIKELY(!difference) ? run : NULL;
}

/* Looks only at the first probe, to which runs_find moves those in most use. */
static inline struct run *runs_guess(struct run_index index, struct run_key key)
{
	uint64_t hash = run_hash(key);
	return run_match(index.words[hash >> index.shift], hash, key);
}

struct run *runs_find(struct runs *runs, struct run_key key);

/* Where a new run starts, and how to find where it ends. */
struct run_site {
	const struct region *region; /* loaded */
	uint64_t offset;
	uint64_t likely_return; /* the top of the return stack */
	location_t (*locate)(const void *self, uint64_t address);
	const void *self;
};

/* NULL if the code is no instruction, or cannot have had these outcomes. */
struct run *runs_learn(struct runs *runs, struct run_key key, const struct outcome_format *format,
		       const struct run_site *site);

struct run *runs_learn_range(struct runs *runs, struct run_key key, struct code_range range,
			     const struct run_site *site);

/* A run's twin has the same blocks and another target. Only twins have space 0. */
static inline struct run_key run_twin_key(const struct run *run, uint64_t target)
{
	return (struct run_key){0, run->address, (uintptr_t)run, target};
}

struct run *runs_learn_twin(struct runs *runs, const struct run *run, uint64_t target,
			    location_t end);

/* Returns a run of the first `edge_count` blocks, without their calls. */
struct run *runs_prefix(struct runs *runs, struct run *run, size_t edge_count);
