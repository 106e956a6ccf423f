/* A thread's last taken branches, newest first and side by side, so that a sample needs no copy. */
#pragma once

#include "decoder/samples/raw_sample.h"

/* Entries grow down through room for twice the depth, and move back up at its start. */
struct history {
	struct raw_branch *room, *newest, *end;
	size_t depth;
};

/* `depth` is at least 1. */
static inline void history_init(struct history *history, size_t depth)
{
	history->room = g_new(struct raw_branch, 2 * depth);
	history->newest = history->end = history->room + 2 * depth;
	history->depth = depth;
}

static inline void history_clear(struct history *history)
{
	g_free(history->room);
}

static inline void history_forget(struct history *history)
{
	history->newest = history->end;
}

static inline size_t history_length(const struct history *history)
{
	return MIN((size_t)(history->end - history->newest), history->depth);
}

static inline void history_add(struct history *history, struct raw_branch branch)
{
	if (G_UNLIKELY(history->newest == history->room))
		history->newest = memcpy(history->room + history->depth, history->room,
					 history->depth * sizeof(branch));
	*--history->newest = branch;
}
