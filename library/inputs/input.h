/* The half of the pipeline that every command shares: from inputs to a profile. */
#pragma once

#include "core/output/overwrite.h"
#include "decoder/decoder.h"
#include "symbolize/binaries.h"

struct input_options {
	const char *const *paths;    /* NULL-terminated; they are summed */
	const uint64_t *weights;     /* of each path; NULL for 1 */
	const char *const *listings; /* the lists and folders that gave the paths; or NULL */
	bool is_stored; /* the sum will be saved as counts, so it must not depend on this machine */
	struct binary_search search;
	struct decode_options
		decoding;     /* but for `code`, `warnings` and the filters of functions */
	const char *function; /* whose calls `decoding.log` takes; NULL for all */
};

/*
 * Sums every input into a new `profile`, and warns of what was lost. `summaries` is NULL,
 * or gets a struct summary for each input. With a log of calls, the one input is not normalized.
 */
bool input_decode(const struct input_options *options, struct binaries *binaries,
		  struct profile *profile, GPtrArray *summaries, GPtrArray *warnings,
		  GError **error);

/* Says why, if nothing ran. */
bool input_check_not_empty(const struct input_options *options, const struct profile *profile,
			   GError **error);

/* Fails if `output`, which may be NULL, is an input, or a file that its kind may not replace. */
bool input_is_spared(const struct input_options *options, const char *output, enum output_kind kind,
		     GError **error);
