/* The events of a recording. Each has its own name, and its own layout for its records. */
#pragma once

#include "core/base/cursor.h"
#include "core/perf_data/format.h"

struct perf_event {
	struct perf_event_attr attr;
	uint32_t index;		/* among the file's events, and the summary's */
	char *name;		/* as recorded; else made from `attr` */
	uint64_t samples;	/* its SAMPLE records, once the first pass is over */
	bool chain_holds_calls; /* its recorder has moved return addresses back into their calls */
};

struct evlist {
	GPtrArray *list; /* of struct perf_event */
	GHashTable *by_id;
	bool has_untimed_event; /* then a record's time is its number */
};

/* NOLINTBEGIN(bugprone-macro-parentheses): `event` is declared here. */
#define EVLIST_FOREACH(event, events)                                \
	for (struct perf_event *event = evlist_at(events, 0); event; \
	     event = evlist_at(events, event->index + 1))
/* NOLINTEND(bugprone-macro-parentheses) */

void evlist_init(struct evlist *events);
void evlist_clear(struct evlist *events);

/* These give NULL if there is no such event. */
struct perf_event *evlist_at(const struct evlist *events, uint64_t index);
struct perf_event *evlist_find(const struct evlist *events, uint64_t id);

/* An attr of any size: a short one is zero-extended, and a long one's tail is ignored. */
void evlist_add(struct evlist *events, struct cursor attr, struct cursor ids);

/* Takes in a record that adds, names or numbers events, and ignores any other. */
void evlist_update(struct evlist *events, uint32_t type, struct cursor body);

/* Applies the names in the EVENT_DESC feature. */
void evlist_read_names(struct evlist *events, struct cursor table);

/* The event that wrote a kernel record. NULL for a sample that no known event wrote. */
struct perf_event *evlist_writer_of(const struct evlist *events, uint32_t type, struct cursor body);

/* How the name of an event begins if only the number of its PMU is known. */
#define UNNAMED_UNIT "pmu"

/* Gives it a name such as "cycles:u". `counter` is the part before the modifiers, or NULL. */
void perf_event_set_name(struct perf_event *event, const char *counter);

/* The size of the fields, a word each, whose bits are set in `present`. */
static inline size_t size_of_words(uint64_t present)
{
	return 8 * __builtin_popcountll(present);
}
