/* One phrase: what a window of undecoded bytes does, from one state of the decoder. */
#pragma once

#include "core/base/cursor.h"
#include "decoder/flow/passages.h"
#include "decoder/flow/walk.h"

#define UNROLLED _Pragma("GCC unroll 4")

enum {
	WINDOW_WORDS = 4,
	WINDOW_SIZE = WINDOW_WORDS * 8,
	MAX_PHRASE_STEPS = MAX_PASSAGE_RUNS,
	MAX_RETURNS = 11, /* that a phrase pops, and that it pushes */
	USUAL_RETURNS = 3,
};

/* A native engine's hot loop, which takes only steps that the walk has taken before. */
struct reader {
	const uint8_t *at;
	uint64_t history[3]; /* earlier addresses, against which packets abbreviate theirs */
	bool variant;	     /* of the dialect, where the same bytes can mean two things */

	/* Takes the steps whose packets end by `limit`. False if anything else stops it. */
	bool (*stride)(struct reader *reader, const uint8_t *limit);

	/* The same in the walk's graph, for about `size` bytes. It may be NULL. */
	bool (*roam)(struct reader *reader, const uint8_t *limit, size_t size);
};

/* The nth entry that a phrase pops off the return stack, and the nth that it pushes. */
struct exchange {
	uint64_t popped, pushed;
};

/* All that a usual hit touches, in two cache lines. */
struct phrase {
	uint64_t window[WINDOW_WORDS];
	uint64_t address_before, newest_before; /* the position, and history[0] */
	uint64_t address_after, newest_after;
	union {
		uint64_t count;
		const struct run *passage;
	};
	uint32_t setting; /* the address space and the dialect's variant */
	uint8_t size;	  /* the bytes of the window that it takes */
	uint8_t step_count, pop_count, push_count;
	union {
		struct exchange returns[USUAL_RETURNS];
		struct {
			uint64_t older_before[2], older_after[2];
		};
	};
};

/* The rest, for the few that have more returns. */
struct further {
	struct exchange returns[MAX_RETURNS - USUAL_RETURNS];
};

/* The state of decoding, in registers. */
struct place {
	const uint8_t *at;
	uint64_t address, newest, older[2];
	uint64_t *returns;
	size_t depth;
	uint32_t setting;
};

static inline struct place place_of(struct walk *walk, const struct reader *reader)
{
	return (struct place){reader->at,
			      walk->address,
			      reader->history[0],
			      {reader->history[1], reader->history[2]},
			      walk->returns.addresses,
			      walk->returns.depth,
			      walk->followed_serial << 1 | reader->variant};
}

static inline void move_to(struct walk *walk, struct reader *reader, const struct place *place)
{
	reader->at = place->at;
	walk->address = place->address;
	reader->history[0] = place->newest;
	reader->history[1] = place->older[0];
	reader->history[2] = place->older[1];
	walk->returns.depth = place->depth;
}

/* Entry 0 lies just above the top, and -1 is the top. */
static inline uint64_t *return_at(const struct place *place, ptrdiff_t entry)
{
	return &place->returns[(place->depth + entry) % RETURN_STACK_SIZE];
}

static inline bool has_further_returns(const struct phrase *phrase)
{
	return (phrase->pop_count | phrase->push_count) > USUAL_RETURNS;
}

/* Branch-free, as is phrase_advance: how many returns a phrase pops cannot be predicted. */
static inline bool phrase_fits(const struct phrase *phrase, const struct place *place,
			       bool has_returns)
{
	uint64_t difference = (phrase->setting ^ place->setting) |
			      (phrase->address_before ^ place->address) |
			      (phrase->newest_before ^ place->newest);
	UNROLLED for (size_t i = 0; i < WINDOW_WORDS; i++) difference |=
		phrase->window[i] ^ load_u64(place->at + 8 * i);
	if (!has_returns)
		return !(difference | (phrase->older_before[0] ^ place->older[0]) |
			 (phrase->older_before[1] ^ place->older[1]));
	UNROLLED for (int i = 0; i < USUAL_RETURNS; i++) difference |=
		(phrase->returns[i].popped ^ *return_at(place, -1 - i)) &
		-(uint64_t)(i < phrase->pop_count);
	return !(difference | (place->depth < phrase->pop_count));
}

/* If the further returns fit too, pushes those. */
static inline bool exchange_further(const struct phrase *phrase, const struct further *further,
				    const struct place *place)
{
	for (int i = USUAL_RETURNS; i < phrase->pop_count; i++)
		if (further->returns[i - USUAL_RETURNS].popped != *return_at(place, -1 - i))
			return false;
	for (int i = USUAL_RETURNS; i < phrase->push_count; i++)
		*return_at(place, i - phrase->pop_count) =
			further->returns[i - USUAL_RETURNS].pushed;
	return true;
}

static inline void phrase_advance(struct place *place, const struct phrase *phrase,
				  bool has_returns)
{
	if (has_returns) {
		place->depth -= phrase->pop_count;
		UNROLLED for (int i = 0; i < USUAL_RETURNS; i++) * return_at(place, i) =
			phrase->returns[i].pushed;
		place->depth += phrase->push_count;
	} else {
		place->older[0] = phrase->older_after[0];
		place->older[1] = phrase->older_after[1];
	}
	place->address = phrase->address_after;
	place->newest = phrase->newest_after;
	place->at += phrase->size;
}

/* A phrase in the making. */
struct phrase_draft {
	struct phrase phrase;
	struct exchange returns[MAX_RETURNS];
	struct place start;
	const struct run *const *steps;
};

/*
 * Strides through the window at the reader, and drafts the phrase of as much of it as one can hold,
 * which may be nothing. Returns what the reader's stride does.
 */
bool phrase_learn(struct phrase_draft *draft, struct walk *walk, struct reader *reader);
