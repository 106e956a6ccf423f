/* A perf.data container in the file or the pipe layout: its header, events and features. */
#pragma once

#include <stdio.h>

#include "core/perf_data/events.h"

struct perf_section {
	uint64_t offset, size;
};

static inline void perf_section_skip(struct perf_section *section, uint64_t size)
{
	section->offset += size;
	section->size -= size;
}

/* A run of records. Most recordings are one; `perf record --threads` adds a file per thread. */
struct perf_part {
	int descriptor;
	struct perf_section section;
	bool is_whole; /* the header vouches for its size */
};

struct perf_file {
	FILE *stream; /* seekable: a pipe has been spooled */
	uint64_t size;
	GArray *parts;
	char *kcore_dir;				 /* the folder that --kcore made, or NULL */
	struct perf_section features[PERF_FEATURE_BITS]; /* size 0 if absent or cut off */
	bool data_is_cut, features_are_cut;		 /* or damaged */

	/* Known after the first pass. */
	bool is_compressed;
	bool expands_too_far; /* it unpacks to more than any recording, and was not read to its end
			       */

	struct evlist events; /* in the pipe layout, the first pass adds them */
};

#define EXPANDS_TOO_FAR                                                                        \
	"its compressed data unpacks to far more than a recording of its size holds; copy it " \
	"again, or record again without -z"

/* Opens a file, a folder that perf wrote, or "-". Messages do not repeat the path. */
struct perf_file *perf_file_open(const char *path, GError **error);
void perf_file_close(struct perf_file *file);

typedef struct perf_file PerfFile;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PerfFile, perf_file_close)

/* Returns a section's bytes, or NULL if it is too large or not within the file. */
GBytes *perf_file_read(const struct perf_file *file, struct perf_section section);

/* Empty if the file lacks it. In the pipe layout, the first pass finds the features. */
static inline GBytes *perf_file_feature(const struct perf_file *file, enum perf_feature feature)
{
	return perf_file_read(file, file->features[feature]);
}

/* If not, a record's time is its number. */
static inline bool perf_events_are_timed(const struct perf_file *file)
{
	return !file->events.has_untimed_event;
}

static inline bool perf_file_is_simpleperf(const struct perf_file *file)
{
	return file->features[SIMPLEPERF_FEATURE_META_INFO].size;
}

/* Whether its times are those of our emulator. */
bool perf_file_is_emulated(const struct perf_file *file);

static inline struct cursor cursor_over_bytes(GBytes *bytes)
{
	return bytes ? cursor_over(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes))
		     : (struct cursor){.overrun = true};
}

/* A new unlinked file, for piped or compressed bytes that must be read by offset. */
FILE *spool_new(GError **error);

/* Flushes it, and fails if any write did. */
bool spool_finish(FILE *spool, GError **error);
