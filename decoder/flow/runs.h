/*
 * Remembered walks through code. A trace says little more than "from here, these branch outcomes",
 * and says the same things over and over, so each distinct saying is walked once and kept as a run.
 * Runs are shared by all workers and never change.
 */
#pragma once

#include "core/isa/isa.h"
#include "decoder/machine/space.h"

/* Straight-line code, and what its last instruction did. */
struct block {
	location_t first, last, next; /* `next` follows `last` in the file */
	location_t target;	      /* of a taken direct branch that stays in its region */
	int64_t advance; /* from `first` to where execution goes on, if that is known */
	uint32_t instructions;
	enum isa isa;
	enum flow flow;
	bool taken; /* only ever true of a branch */
	bool awaits_target;
};

struct call {
	location_t site, back;
};

/* Blocks that ran one after another. Only the last may leave the region or await its target. */
struct run {
	location_t start;
	int64_t advance;
	uint64_t rest;	/* the outcomes that it did not reach, or 0 */
	enum flow exit; /* its last instruction if that is a taken branch, else FLOW_NONE */
	bool awaits_target;
	uint16_t block_count; /* 0 in a run that only marks where execution stopped */
	uint16_t call_count;
	const struct block **blocks;
	struct call calls[];
};

enum {
	MAX_OUTCOMES = 168
};

struct outcomes {
	size_t count;
	bool taken[MAX_OUTCOMES];
	bool waits_have_outcomes; /* see FLOW_WAIT */
};

/* How a trace protocol packs branch outcomes into a nonzero word. */
struct dialect {
	enum isa isa;
	void (*unpack)(uint64_t packed, struct outcomes *outcomes);
	uint64_t (*drop)(uint64_t packed, size_t count); /* leaves at least one */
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

/* Follows outcomes from `offset` in a loaded region. NULL if no instruction can be read there. */
const struct run *runs_follow(struct runs *runs, const struct region *region, uint64_t offset,
			      const struct dialect *dialect, uint64_t packed);

/* The stretch must be readable, or empty. */
const struct run *runs_stretch(struct runs *runs, const struct region *region, uint64_t offset,
			       struct stretch stretch);

/* The empty run for an address without a mapping. */
const struct run *runs_nowhere(void);

/*
 * Whether the runs have used up their memory. Branches that depend on data make ever new runs, so
 * engines then ask for few outcomes at a time, of which there are only so many per address.
 */
bool runs_are_crowded(struct runs *runs);
