/* The records about threads and mappings: collected in file order, applied in time order. */
#pragma once

#include "core/perf_data/records.h"
#include "decoder/machine/machine.h"

struct sideband;

/* Starts with the build ids of the file's header. */
struct sideband *sideband_new(const struct perf_file *file, const struct time_conversion *clock);
void sideband_free(struct sideband *sideband);

typedef struct sideband Sideband;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sideband, sideband_free)

/* Ignores records of other kinds. */
void sideband_add(struct sideband *sideband, const struct perf_record *record);

/* About the most memory that the records so far will take once they are applied. */
uint64_t sideband_cost(const struct sideband *sideband);

/* Builds the machine, and seals it. */
void sideband_apply(struct sideband *sideband, struct machine *machine, GPtrArray *warnings);
