/* What the parts that build an LLVM sample profile share: the binary's functions and its counts. */
#pragma once

#include "core/base/table.h"
#include "exporter/autofdo/executed.h"
#include "exporter/autofdo/sample_profile.h"
#include "symbolize/binary/probes.h"

#define TOP_LEVEL ((struct sample_site){0})

struct llvm_builder;

/* Where in the profile an instruction counts. */
struct sample_place {
	struct sample_function *function;
	struct sample_site site;
};

/* A way to name places in the source: by line, or by pseudo-probe. */
struct keying {
	void (*add_block)(struct llvm_builder *builder, const struct counted_block *block);
	/* The place of the call at `offset`. Its function is NULL if it has none. */
	struct sample_place (*find_call)(struct llvm_builder *builder, uint64_t offset);
};

extern const struct keying keying_by_line, keying_by_probe;

DEFINE_TABLE(canonical_names, const char *, name, const char *canonical);
DEFINE_TABLE2(function_cache, const struct function *, function, const struct frame *, call,
	      struct sample_function *context, *samples);

struct llvm_builder {
	const struct profile *profile;
	struct executed code;
	struct probes *probes; /* NULL unless the keying is by probe */
	const struct keying *keying;
	bool misses_probes; /* the keying is by line, but some call was given a probe */

	struct sample_profile *samples;
	struct sample_function *context; /* takes the counts, in place of a top-level function */

	struct canonical_names names;
	struct function_cache functions; /* each entry holds for its context only */
	GHashTable *parts;		 /* a DWARF name to an array of struct code_part */
};

/* Sets all but `probes` and `keying`. The caller owns `samples`, and the builder owns `probes`. */
void builder_init(struct llvm_builder *builder, const struct profile *profile,
		  const struct executed *code);
void builder_clear(struct llvm_builder *builder);

/* The name under which LLVM looks a function up. `name` must outlive the builder. */
const char *builder_name(struct llvm_builder *builder, const char *name);

/* NULL outside DWARF's functions. */
const struct frame *builder_frame_at(struct llvm_builder *builder, uint64_t offset);

/* The DWARF name of the function, not inlined, that holds `location`; or NULL. */
const char *builder_function_at(struct llvm_builder *builder, location_t location);

/* The canonical name of the function whose entry is at `location`; or NULL. */
const char *builder_callee_at(struct llvm_builder *builder, location_t location);

/* Adds to a function's total, and to those that include it. */
void builder_add_total(struct llvm_builder *builder, struct sample_function *function,
		       uint64_t amount);

/*
 * Adds the ranges of `code`, and from a whole trace zeros for the rest of their functions. Raises
 * the heads to the entries that the ranges show, so those of calls must be added first.
 */
void builder_add_ranges(struct llvm_builder *builder, const struct executed *code);

/* Names `callee` as a target of the branch's source, which lies in the binary. */
void builder_add_target(struct llvm_builder *builder, const struct branch_count *branch,
			const char *callee);

/* Makes each line of the function count at least as much as all its calls. */
void builder_raise_to_calls(struct sample_function *function);

/* The index of a call's probe, which its discriminator repeats; or 0. */
uint32_t probe_in_discriminator(uint32_t discriminator);

/* Adds all of the binary's counts, each to one context. */
void builder_add_contexts(struct llvm_builder *builder);
