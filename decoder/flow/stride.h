/*
 * The part of a walk that an engine's hot loop keeps in registers. It takes only steps that the
 * walk has taken before, from a known position, and leaves all else to the walk.
 */
#pragma once

#include "decoder/flow/walk.h"

struct stride {
	uint64_t address;
	const struct run **next_step, **steps_end;
	struct table followed;
};

static inline struct stride stride_begin(const struct walk *walk)
{
	return (struct stride){walk->address, walk->next_step, walk->steps_end, *walk->followed};
}

static inline void stride_end(const struct stride *stride, struct walk *walk)
{
	walk->address = stride->address;
	walk->next_step = stride->next_step;
}

/* As walk_look, but NULL if the walk has to take this step. */
static inline const struct slot *stride_look(struct stride *stride, uint64_t packed)
{
	if (G_UNLIKELY(stride->next_step == stride->steps_end))
		return NULL;
	return table_find_hot(&stride->followed, stride->address, packed);
}

static inline void stride_prefetch(const struct stride *stride, uint64_t address, uint64_t packed)
{
	table_prefetch(&stride->followed, address, packed);
}

static inline void stride_take(struct stride *stride, const struct run *run, uint64_t next_address)
{
	__builtin_prefetch(run); /* for whoever counts it */
	*stride->next_step++ = run;
	stride->address = next_address;
}
