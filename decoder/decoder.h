/* From a recording to what ran. */
#pragma once

#include "core/profile/profile.h"
#include "decoder/code.h"

enum engine {
	ENGINE_AUTO,	  /* native, which hands what it cannot take to the reference */
	ENGINE_NATIVE,	  /* fails rather than hand over */
	ENGINE_REFERENCE, /* the trace hardware vendor's library */
};

struct decode_options {
	const struct code_provider *code;
	enum engine engine;
	bool timeless; /* ignore trace timestamps */
	bool stacks;   /* count by calling context */
	bool calls;    /* and with them the calls that each context makes */
	unsigned workers;
};

/*
 * Adds what a perf.data file, "-" or a snapshot folder holds to `profile`. Damage is no failure:
 * it is counted in the profile's stats.
 */
bool decode_recording(const char *path, const struct decode_options *options,
		      struct profile *profile, GError **error);
