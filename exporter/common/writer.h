/* What a format's writer is given. Writers know the profile and the binaries, and no trace. */
#pragma once

#include "core/profile/profile.h"
#include "symbolize/binaries.h"

struct writer_input {
	const struct profile *profile; /* normalized, and not empty */
	struct binaries *binaries;
	/*
	 * Of struct module, by path; code ran in each. Exactly one for a per-binary format that
	 * cannot sum, else those that the user selected, or all. Formats with call stacks write
	 * every module, and take the first program among these for the main binary.
	 */
	const GPtrArray *modules;
	GPtrArray *warnings;
	size_t max_stacks;	/* the budget of formats with call stacks */
	unsigned gcc_version;	/* of the GCC that will read the profile; 0 for the binary's own */
	bool context_sensitive; /* for LLVM: write the profile's contexts and their calls */
	const struct call_log *calls; /* for a timeline, whose profile is not normalized */
};

/* Appends the whole file to `out`. A writer fails with ERROR_EMPTY rather than write nothing. */
typedef bool writer_fn(const struct writer_input *input, GString *out, GError **error);

writer_fn write_bolt;
writer_fn write_callgrind;
writer_fn write_flamegraph;
writer_fn write_folded;
writer_fn write_gcc;
writer_fn write_lcov;
writer_fn write_llvm;
writer_fn write_llvm_text;
writer_fn write_order;
writer_fn write_pprof;
writer_fn write_ranges;
writer_fn write_timeline;

/* In a comment of the text of ranges. */
#define RANGES_BUILD_ID_LABEL "build_id:"
