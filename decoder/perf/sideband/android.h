/* What a recording from Android adds: libraries inside APKs, and simpleperf's own features. */
#pragma once

#include "core/perf_data/records.h"
#include "core/profile/stats.h"
#include "decoder/machine/machine.h"

struct android;

/* Reads the FILE or FILE2 feature, if there is one. */
struct android *android_new(const struct perf_file *file, const struct machine *machine);
void android_free(struct android *android);

typedef struct android Android;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Android, android_free)

/*
 * Makes a mapping record mean what it would on any other Linux, and leaves other records as they
 * are. The result is valid until the next call.
 */
void android_adapt_mmap(const struct android *android, struct perf_record *record);

/* Gives the listed function names to the machine's modules, once it is sealed. */
void android_name_modules(const struct android *android);

/* Names the file's events, and counts the records that simpleperf itself dropped. */
void android_read_meta_info(struct perf_file *file, struct stats *stats);
