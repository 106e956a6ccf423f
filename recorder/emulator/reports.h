/* The recorder's side of the memory that it shares with the plugin. Nothing here waits. */
#pragma once

#include "recorder/command/architecture.h"
#include "recorder/plugin/ring.h"
#include "recorder/trace/tracer.h"

/* QEMU maps nothing as executable, so a region can take in the constants beside the code. */
struct known_region {
	struct timed_mapping code, whole;
};

struct reports {
	int board_id; /* for the plugin */
	struct board *board;
	struct ring *spare;
	GPtrArray *regions; /* of struct known_region, by number */
	GStringChunk *paths;
	struct timed_mapping vdso;    /* without a path if there is none; placed at its first use */
	const char *unlinked_program; /* where to read a program that has no name left, or NULL */
};

/* One thread's events. */
struct reader {
	struct ring *ring;
	uint64_t position;  /* of the next event */
	uint64_t available; /* how many events are known to be final */
	bool has_ended;	    /* no more will come */
};

/* Memory to share with the plugin. If that gives NULL, the other explains why. */
void *new_segment(size_t size, int *id);
bool fail_to_share_memory(GError **error);

/* `reports` starts zeroed, and needs reports_clear even after a failure. */
bool reports_open(struct reports *reports, GError **error);

bool reports_find_vdso(struct reports *reports, const struct architecture *architecture,
		       GError **error);

/* Threads that still run go on unrecorded. */
void reports_clear(struct reports *reports);

typedef struct reports Reports;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Reports, reports_clear)

/* Returns the ring that a new thread has taken, for a reader, or NULL. Call it regularly. */
struct ring *reports_take_newcomer(struct reports *reports);

/* Makes the regions of all available events known. Call it regularly. */
void reports_take_regions(struct reports *reports);

static inline const struct known_region *reports_region(const struct reports *reports,
							uint32_t number)
{
	return g_ptr_array_index(reports->regions, number);
}

/* The mapping that a recording gives for a block. A program can make its constants executable. */
static inline const struct timed_mapping *reports_mapping(const struct reports *reports,
							  const struct event *block)
{
	const struct known_region *region = reports_region(reports, block->region);
	const struct perf_mapping *code = &region->code.mapping;
	return block->address - code->start < code->size ? &region->code : &region->whole;
}

/* Likewise for the code of a sigreturn. */
const struct timed_mapping *reports_sigreturn_mapping(struct reports *reports,
						      const struct event *block);

/* Finds out what is available. */
void reader_poll(struct reader *reader);

/* Lets the thread overwrite the events before `position`. */
void reader_release(const struct reader *reader);

void reader_close(struct reader *reader);

/* Returns the event `distance` places after the next one, or NULL if it is not available. */
static inline const struct event *reader_peek(const struct reader *reader, uint64_t distance)
{
	uint64_t wanted = reader->position + distance;
	return wanted < reader->available ? &reader->ring->events[wanted % RING_EVENTS] : NULL;
}

/* How many events are available from the next one on, before the ring wraps. */
static inline size_t reader_count_adjacent(const struct reader *reader)
{
	return MIN(reader->available - reader->position,
		   RING_EVENTS - reader->position % RING_EVENTS);
}
