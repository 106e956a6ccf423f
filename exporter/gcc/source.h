/* Reads the symbols and DWARF of GCC's code back into the terms in which GCC sees the source. */
#pragma once

#include "exporter/autofdo/sample_profile.h"
#include "exporter/gcc/version.h"

/* An instruction's position in the source and in the file. */
struct position {
	const struct frame *frame;
	struct code_part symbol;
};

/* Fails outside DWARF's functions. */
bool position_at(const struct executed *code, uint64_t offset, struct position *position);

/* Fails unless the branch leads to the entry of a function in the same binary. */
bool position_of_callee(const struct executed *code, const struct branch_count *branch,
			struct position *callee);

/* Whether that branch merely repeats a loop which begins with the function's first instruction. */
bool position_is_loop_head(const struct executed *code, const struct branch_count *branch,
			   const struct position *callee);

bool position_is_entry(const struct position *position, uint64_t offset);

/* Whether it lies in the `f.part.0` that GCC split off to inline the rest of `f`. */
bool position_is_split_part(const struct position *position);

/* The outermost function, and the name under which GCC looks it up, perhaps with a suffix. */
const struct function *position_function(const struct position *position);
const char *position_linkage_name(const struct position *position);

/* The name under which GCC looks up an inlined function. The caller frees it. */
char *source_inlined_name(struct gcc_versions versions, const struct function *function);

/* Returns a new table from each artificial struct function in `blocks` to its first line, or 0. */
GHashTable *source_starts(const struct executed *code, const GArray *blocks);

struct sample_site source_site(struct gcc_versions versions, GHashTable *starts,
			       const struct frame *frame);

/* How many iterations of the source one execution stands for. */
uint32_t source_multiplicity(struct gcc_versions versions, const struct frame *frame);

/* A hash that tells apart the copies of a line that unrolling made. */
uint64_t source_copy(struct gcc_versions versions, const struct frame *frame);

/* Whether it is the `f.cold` that GCC moved out of `f`. */
bool source_is_cold(const struct code_part *part);

/* Whether an inlined frame is only a split part, back in its own function. */
bool source_is_rejoined_part(const struct frame *frame);

/* Guesses which level of the next instruction's inline stack holds the statement; or NULL. */
const struct frame *source_frame_around(GHashTable *starts, const struct statement *statement,
					const struct frame *next);
