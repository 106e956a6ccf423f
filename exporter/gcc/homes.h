/*
 * Where in the profile each instruction's counts belong. GCC reads the profile before it clones or
 * splits anything, so a clone, or a part that was split off, rejoins the code that it came from.
 */
#pragma once

#include "core/base/table.h"
#include "exporter/gcc/source.h"

#define TOP_LEVEL ((struct sample_site){0})

/* A position in the profile that is owed a body's counts, or a share of them. */
struct home {
	struct sample_function *function;
	uint64_t calls;
};

/* The code under one symbol, with its cold half. */
struct body {
	GArray *homes;	/* of struct home; several only for a split part */
	uint64_t calls; /* of all homes */
};

DEFINE_TABLE2(instance_table, const struct frame *, frame, const struct sample_function *, home,
	      struct sample_function *instance);

struct gcc_builder {
	const struct executed *code;
	struct gcc_versions versions;
	struct sample_profile *samples;
	GHashTable *starts; /* of source_starts */
	GHashTable *bodies; /* by the profile's copy of body_name */
	struct instance_table instances;
	GHashTable *owners; /* the struct function of each name that DWARF gives to visited code */
	GHashTable *shared; /* the profile's names that stand for several functions */
};

/* `blocks` come from executed_blocks. Clearing leaves `samples` to the caller. */
void homes_init(struct gcc_builder *builder, const struct executed *code,
		struct gcc_versions versions, const GArray *blocks);
void homes_clear(struct gcc_builder *builder);

/* GCC cuts every name at its first dot, and of two that are then equal keeps only the later. */
const char *homes_stem(struct gcc_builder *builder, const char *name);

struct sample_function *homes_top_level(struct gcc_builder *builder,
					const struct position *position);

/* Remembers that code of the function was seen, and whether another has its name. */
void homes_note_name(struct gcc_builder *builder, const struct function *function);

/* Where a frame's lines go, if those of its outermost function go to `home`. */
struct sample_function *homes_instance(struct gcc_builder *builder, const struct frame *frame,
				       struct sample_function *home);

struct sample_line *homes_line(struct gcc_builder *builder, const struct frame *frame,
			       const struct home *home);

/* Finds or adds the body that holds the position. */
const struct body *homes_body(struct gcc_builder *builder, const struct position *position);

/* Rounds up, since GCC takes 0 for code that never runs. */
uint64_t homes_share(uint64_t count, const struct body *body, const struct home *home);

/* `f.part.0` is called by what is left of `f`, which is usually inlined in many places. */
void homes_find_parts(struct gcc_builder *builder);
