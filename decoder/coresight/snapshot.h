/* A CoreSight snapshot folder: INI files that describe cores, memory dumps and trace buffers. */
#pragma once

#include "decoder/machine/machine.h"

struct snapshot_buffer {
	int descriptor;
	uint64_t size;
	bool raw;
	int32_t cpu; /* of one unit that writes to it */
};

struct snapshot {
	GArray *units;	 /* those that trace a core's instructions; a unit's sink is its buffer */
	GArray *buffers; /* those that such a unit writes to */
};

/* Fills and seals the machine, with one thread for each core. */
struct snapshot *snapshot_read(const char *folder, struct machine *machine, GError **error);
void snapshot_free(struct snapshot *snapshot);

typedef struct snapshot Snapshot;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Snapshot, snapshot_free)
