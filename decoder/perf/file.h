/* A perf.data container in the file or the pipe layout: its header, events and features. */
#pragma once

#include <stdio.h>

#include "core/base/cursor.h"
#include "decoder/perf/format.h"

struct perf_section {
	uint64_t offset, size;
};

struct perf_file {
	FILE *stream; /* seekable: a pipe has been spooled */
	uint64_t size;
	struct perf_section data;
	struct perf_section features[PERF_FEATURE_BITS]; /* size 0 if absent or cut off */
	bool data_is_cut, features_are_cut;

	GPtrArray *events; /* of struct perf_event_attr */
	GHashTable *event_by_id;
};

/* Opens a file, a folder that perf wrote, or "-". Messages do not repeat the path. */
struct perf_file *perf_file_open(const char *path, GError **error);
void perf_file_close(struct perf_file *file);

typedef struct perf_file PerfFile;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PerfFile, perf_file_close)

/* Returns a section's bytes, or NULL if it does not lie within the file. */
GBytes *perf_file_read(const struct perf_file *file, struct perf_section section);

/* Adds the event that the pipe layout describes in a record: an attr, then its ids. */
void perf_file_add_event(struct perf_file *file, struct cursor record);

static inline struct cursor cursor_over_bytes(GBytes *bytes)
{
	return bytes ? cursor_over(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes))
		     : (struct cursor){.overrun = true};
}
