/* What perf can record on this machine, going by sysfs, and how to ask for it. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* All its strings are constants. */
struct offer {
	const char *obstacle; /* why the machine lacks the source, or NULL */
	const char *title;
	const char *flags[3]; /* alternatives for `perf record`, best first, then NULL */

	/* If it may keep only a part of the run: why, and the key of the last source that beats it.
	 */
	const char *drawback, *yields_to;
};

struct perf_source {
	const char *key; /* for --source */
	const char *name;
	struct offer (*find)(bool for_snapshots);
	bool has_aux; /* it writes to an AUX buffer, and so can take snapshots */
};

/* Best first, and then one without a key. */
extern const struct perf_source perf_sources[];

/* Fails with a usage error that lists the keys. */
const struct perf_source *perf_source_named(const char *key, GError **error);

/* The text of a file below /proc, or "" if it cannot be read. The caller frees it. */
char *read_proc_file(const char *name);

/* The value of the sysctl kernel.NAME, or 0 if it cannot be read. */
int kernel_setting(const char *name);
