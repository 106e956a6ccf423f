/*
 * A sample profile as LLVM models it: counts by source line, in a tree of inlined calls. It knows
 * no addresses and no file format.
 */
#pragma once

#include "core/base/memory.h"

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* A place within a function. */
struct sample_site {
	uint32_t line_offset; /* from the function's declaration; or a probe's index */
	uint32_t discriminator;
};

struct sample_target {
	const char *name;
	uint64_t count;
};

struct sample_line {
	struct sample_site site;
	uint64_t count;
	GArray *targets; /* of struct sample_target; NULL if the line calls nothing */

	/* Only in a profile for GCC. */
	uint64_t uncertain;  /* the part of `count` from code where the line is better left out */
	uint64_t loop_count; /* of a loop around it that GCC might vectorize, or 0 */
	bool is_counted;     /* it has code or a statement mark */
};

/* A top-level function, or an inlined copy of one. */
struct sample_function {
	const char *name;
	struct sample_function *caller; /* NULL at the top level */
	struct sample_site site;	/* within `caller` */
	uint64_t total;			/* executed bytes, those of inlinees included */
	uint64_t head;			/* entries; top level only */
	uint64_t checksum;		/* of its control flow, where sites are probes */
	GPtrArray *lines;		/* of struct sample_line, by site */
	GPtrArray *inlinees;		/* of struct sample_function */
};

struct sample_profile {
	GPtrArray *functions; /* of top-level struct sample_function */
	bool is_probe_based;
	bool is_flow_sensitive; /* discriminators tell apart the optimizer's copies of a line */
	/* Inlinees are calling contexts, inlined or not, each with a head and its own total. */
	bool has_contexts;
	GHashTable
		*uncounted; /* a set of the binary's names for functions that ran without probes */

	GStringChunk *names;
	GHashTable *all_functions;
	struct arena kept; /* the lines */
};

struct sample_profile *sample_profile_new(void);
void sample_profile_free(struct sample_profile *profile);

typedef struct sample_profile SampleProfile;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SampleProfile, sample_profile_free)

/* Returns the profile's one copy of a name. The calls below take only such names. */
const char *sample_profile_name(struct sample_profile *profile, const char *name);

/* These find their result, or add it with no counts. `caller` is NULL for the top level. */
struct sample_function *sample_profile_function(struct sample_profile *profile,
						struct sample_function *caller,
						struct sample_site site, const char *name);
struct sample_line *sample_profile_line(struct sample_profile *profile,
					struct sample_function *function, struct sample_site site);
struct sample_target *sample_line_target(struct sample_line *line, const char *name);

/* These return NULL rather than add anything. */
struct sample_function *sample_profile_find(const struct sample_profile *profile,
					    struct sample_function *caller, struct sample_site site,
					    const char *name);
struct sample_line *sample_function_find_line(const struct sample_function *function,
					      struct sample_site site);

/*
 * Puts every list in the order in which it is written: top-level functions by falling total,
 * inlinees by site, targets by falling count, and ties by name.
 */
void sample_profile_sort(struct sample_profile *profile);
