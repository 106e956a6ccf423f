/*
 * Places: the entries of call stacks. Every place has an inline stack, made up where no binary
 * gives one. Places are numbered in order of first use.
 */
#pragma once

#include "core/base/arena.h"
#include "core/base/table.h"
#include "symbolize/binaries.h"

struct place {
	location_t location;	   /* of its lowest instruction; NOWHERE if it is not code */
	const struct frame *frame; /* never NULL */
	uint32_t without_lines;	   /* the place with the same functions and no line numbers */
};

enum detail {
	DETAIL_FUNCTIONS,
	DETAIL_LINES,
};

struct places {
	GArray *list; /* of struct place */

	enum detail detail;
	const struct modules *modules;
	struct binaries *binaries;
	struct table found; /* the binaries, by module */
	struct table by_frame, by_call_site, by_entry;
	struct table bare_frames; /* by function and caller: the frames without lines */
	struct table functions;	  /* by name: those that we made up */
	struct table nameless;	  /* by location: the frames that are named after it */
	GStringChunk *names;
	struct arena arena;
};

void places_init(struct places *places, const struct modules *modules, struct binaries *binaries,
		 enum detail detail);
void places_clear(struct places *places);

/* Like binaries_find, but quick enough to ask for each instruction. */
struct binary *places_binary(struct places *places, uint32_t module);

/* The frame of the function that holds `location`, and is not inlined. */
const struct frame *places_outermost(struct places *places, location_t location);

/* Places have no lines unless the detail asks for them. */

/* The place of all instructions that have this one's inline stack. */
uint32_t places_of_instruction(struct places *places, location_t location);

/* Likewise for the outermost frame, which is the function that a call to `location` enters. */
uint32_t places_of_callee(struct places *places, location_t location);

/* With lines, the place of this call alone. */
uint32_t places_of_call(struct places *places, location_t site);

/* A place that is not code, such as "[gap]". */
uint32_t places_named(struct places *places, const char *name);

static inline const struct place *places_at(const struct places *places, uint32_t index)
{
	return &g_array_index(places->list, struct place, index);
}
