/*
 * Pseudo-probes: the marks that clang's -fpseudo-probe-for-profiling leaves on each block and call
 * of a function, numbered before any optimization.
 */
#pragma once

#include "symbolize/binary/binary.h"

/* The probe on a function's first block. */
#define ENTRY_PROBE 1

/* A function's own code, or one inlined copy of a function. */
struct probe_body {
	const char *name;
	uint64_t checksum;		 /* of the control-flow graph that was numbered */
	const struct probe_body *caller; /* where this function was inlined, or NULL */
	uint32_t site;			 /* the index of that call's probe */
};

struct probe {
	uint64_t offset; /* of the instruction that follows it */
	const struct probe_body *body;
	uint32_t index, discriminator;
	bool is_call;
};

struct probes {
	GArray *all;	      /* of struct probe, by offset, then in the file's order */
	GPtrArray *functions; /* of struct probe_body: all that were compiled, wanted or not */
	GPtrArray *owned;
};

bool probes_exist(struct binary *binary);

/* They must exist. Reads those in the functions, not inlined, named in the set `wanted`. */
struct probes *probes_read(struct binary *binary, GHashTable *wanted, GError **error);
void probes_free(struct probes *probes);

/* The probes from `start` up to `end`: returns the first, and sets `*count`. */
const struct probe *probes_within(const struct probes *probes, uint64_t start, uint64_t end,
				  size_t *count);
