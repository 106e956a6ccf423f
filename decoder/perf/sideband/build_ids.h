/* The build ids that a recording lists by path, and the choice of one for each mapping. */
#pragma once

#include "core/perf_data/records.h"
#include "core/profile/module.h"

struct build_ids {
	GHashTable *by_path;
	struct build_id kernel;	     /* of size 0 if none is listed */
	GHashTable *first_loadables; /* their paths, by the text of the id in their mapping */
};

/* Starts with those of the file's header. */
void build_ids_init(struct build_ids *ids, const struct perf_file *file);
void build_ids_clear(struct build_ids *ids);

/* Takes in a record that lists some, and ignores any other. */
void build_ids_add(struct build_ids *ids, const struct perf_record *record);

/* Gives an id of size 0 if none is listed. */
const struct build_id *build_ids_find(const struct build_ids *ids, const char *path,
				      uint64_t start);

/*
 * Whether the id in a kernel module's mapping belongs to another module, which came before. Some
 * versions of perf give all modules the id of the first.
 */
bool build_ids_is_stale(struct build_ids *ids, const char *path, const struct build_id *id);
