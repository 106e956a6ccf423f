/*
 * Places: the entries of call stacks. Every place has an inline stack, made up where no binary
 * gives one. Places are numbered in order of first use.
 */
#pragma once

#include "core/base/memory.h"
#include "core/base/table.h"
#include "core/profile/profile.h"
#include "symbolize/binaries.h"

struct place {
	location_t location;	   /* of its lowest instruction; NOWHERE if it is not code */
	const struct frame *frame; /* never NULL */
	uint32_t without_lines;	   /* the place with the same functions and no line numbers */
	uint32_t line; /* if it is one instruction of a line, that line's place plus 1; else 0 */
};

enum detail {
	DETAIL_FUNCTIONS,
	DETAIL_LINES,
};

/* A binary can have one struct function for several. This is the one in some of their code. */
struct instance {
	const struct function *shared, *own;
	location_t start, end;
};

DEFINE_TABLE(module_binaries, uint32_t, module, struct binary *binary);
DEFINE_TABLE2(frame_places, const struct frame *, frame, uint32_t, module, uint32_t number);
DEFINE_TABLE(location_set, location_t, location);
DEFINE_TABLE(location_places, location_t, location, uint32_t number);
DEFINE_TABLE2(interned, const void *, first, const void *, second, const void *copy);
DEFINE_TABLE2(nameless_frames, uint32_t, module, uint64_t, offset, const struct frame *frame);
DEFINE_TABLE2(instance_copies, const struct function *, shared, uint64_t, symbol,
	      uint64_t first_start;
	      const struct function *copy);

struct places {
	GArray *list; /* of struct place */

	enum detail detail;
	const struct modules *modules;
	struct binaries *binaries;
	struct module_binaries found; /* the binaries, by module */
	struct frame_places by_frame; /* these three hold the index of a place plus 1 */
	struct location_places by_call_site;
	struct location_places by_entry;
	struct location_places by_instruction;
	struct location_set hot; /* the starts of the functions that have those */
	location_t function_start, function_from, function_until; /* the latest one found */
	struct interned bare_frames;	  /* by function and caller: the frames without lines */
	struct interned functions;	  /* by name and module: those that we made up */
	struct nameless_frames nameless;  /* by location: the frames that are named after it */
	struct instance_copies instances; /* by function and symbol: its copy for that symbol */
	struct interned
		moved_frames; /* by frame and the instance that is now its outermost function */
	struct instance latest;
	GStringChunk *names;
	struct arena arena;
};

void places_init(struct places *places, const struct modules *modules, struct binaries *binaries,
		 enum detail detail);
void places_clear(struct places *places);

/* Like binaries_find, but quick enough to ask for each instruction. */
struct binary *places_binary(struct places *places, uint32_t module);

/* Finds the named symbol that holds `location`. Generated code has none that tells it apart. */
bool places_symbol(struct places *places, location_t location, struct code_part *code);

/* The frame of the function that holds `location`, and is not inlined. */
const struct frame *places_outermost(struct places *places, location_t location);

/* The start of the symbol that holds `location`, or else of its module. */
location_t places_function_start(struct places *places, location_t location);

/* From now on, each instruction of the function that has this start gets a place of its own. */
void places_tell_instructions_apart(struct places *places, location_t start);

/* Places have no lines unless the detail asks for them. */

/* The place of all instructions that have this one's inline stack, unless they are told apart. */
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

/* The instructions that one run of a range adds to a place. */
struct share {
	uint64_t instructions;
	uint32_t place;
	bool is_last; /* of its range */
};

DEFINE_TABLE2(range_shares, location_t, first, uint64_t, extent, uint32_t number);

/* Splits ranges into places. A range recurs under many callers, so its code is walked only once. */
struct split {
	GArray *shares;		   /* of struct share */
	struct range_shares known; /* by range: its first share plus 1 */
	struct places *places;
};

void split_init(struct split *split, struct places *places);
void split_clear(struct split *split);

/* Returns the range's shares in the order of its code. They last until the next call. */
const struct share *split_range(struct split *split, const struct range_count *range);
