/* The events of a recording. Each has its own name, and its own layout for its records. */
#pragma once

#include "core/base/cursor.h"
#include "proto/perf_data.h"

struct perf_event {
	struct perf_event_attr attr;
	uint32_t index;		/* among the file's events, and the summary's */
	char *name;		/* as recorded; else made from `attr` */
	uint64_t samples;	/* its SAMPLE records, once the first pass is over */
	bool chain_holds_calls; /* its recorder has moved return addresses back into their calls */
};

struct perf_file;

/* An attr of any size: a short one is zero-extended, and a long one's tail is ignored. */
void perf_events_add(struct perf_file *file, struct cursor attr, struct cursor ids);
void perf_event_free(void *pointer);

/* Takes in a record that adds, names or numbers events, and ignores any other. */
void perf_events_update(struct perf_file *file, uint32_t type, struct cursor body);

/* Applies the names in the file's features. */
void perf_events_read_names(struct perf_file *file);

/* The event that wrote a kernel record. NULL for a sample that no known event wrote. */
struct perf_event *perf_event_of(const struct perf_file *file, uint32_t type, struct cursor body);

/* Whether every event's records carry a time. If not, a record's time is its number. */
bool perf_events_are_timed(const struct perf_file *file);

/* The size of the fields, a word each, whose bits are set in `present`. */
static inline size_t size_of_words(uint64_t present)
{
	return 8 * __builtin_popcountll(present);
}
