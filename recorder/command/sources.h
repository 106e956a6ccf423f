/* What perf can record on this machine, going by sysfs, and how to ask for it. */
#pragma once

#include <glib.h>

/* All its strings are constants. */
struct offer {
	const char *obstacle; /* why the machine lacks the source, or NULL */
	const char *title;
	const char *flags[3]; /* alternatives for `perf record`, best first, then NULL */
};

struct perf_source {
	const char *key; /* for --source */
	const char *name;
	struct offer (*find)(void);
};

/* Best first, and then one without a key. */
extern const struct perf_source perf_sources[];

/* Fails with a usage error that lists the keys. */
const struct perf_source *perf_source_named(const char *key, GError **error);

/* The words of `perf record` with an offer's flags. `build_ids` is one more of its options. */
GStrv perf_command(const char *flags, const char *build_ids, const char *output,
		   char *const *command);

/* The setting kernel.perf_event_paranoid, or 0 if it cannot be read. */
int perf_event_paranoid(void);
