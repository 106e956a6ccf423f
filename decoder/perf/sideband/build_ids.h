/* The build ids that a recording lists by path, and the choice of one for each mapping. */
#pragma once

#include "core/profile/module.h"
#include "decoder/perf/container/records.h"

struct build_ids;

/* Starts with those of the file's header. */
struct build_ids *build_ids_new(const struct perf_file *file);
void build_ids_free(struct build_ids *ids);

/* Takes in a record that lists some, and ignores any other. */
void build_ids_add(struct build_ids *ids, const struct perf_record *record);

/* These give an id of size 0 if none is listed. */
const struct build_id *build_ids_find(const struct build_ids *ids, const char *path,
				      uint64_t start);
const struct build_id *build_ids_of_kernel(const struct build_ids *ids);

/*
 * Whether the id in a kernel module's mapping belongs to another module, which came before. Some
 * versions of perf give all modules the id of the first.
 */
bool build_ids_is_stale(struct build_ids *ids, const char *path, const struct build_id *id);
