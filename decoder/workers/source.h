/* What a trace protocol offers the workers: its trace in chunks, and engines to decode them. */
#pragma once

#include "core/profile/summary.h"
#include "decoder/graph/walk.h"
#include "decoder/perf/buffer.h"

/* Trace of one stream that decodes on its own, on any core. */
struct chunk {
	GByteArray *bytes;
	const void *origin;	     /* the source's own description of the stream */
	int32_t tid;		     /* the thread, until the trace names another */
	int32_t cpu;		     /* -1 if unknown */
	const struct buffer *buffer; /* set by the chunk queue */

	/* It was written after the one time, and no later than the other. */
	kernel_time_t after, until;

	/* Its first trace timestamp, or where there are none, a kernel time that orders it. */
	uint64_t order;

	bool ends_in_loss; /* the trace that followed it was dropped */
	uint64_t horizon;  /* no later chunk has a lower order; set by the chunk queue */
};

struct source {
	GPtrArray *buffers;
	const struct time_conversion *clock; /* if valid, it converts the chunks' order */

	/*
	 * Reads on in one buffer, for about `size` bytes, and appends any chunks that they
	 * complete. False at the buffer's end. One worker at a time calls this.
	 */
	bool (*read)(struct source *source, size_t buffer, size_t size, GPtrArray *chunks);

	/* What the reference engine keeps in each worker. Both are NULL if it keeps nothing. */
	void *(*new_reference)(const struct source *source);
	void (*free_reference)(void *reference);

	/*
	 * Each begins the walk and drives it through the chunk. Damage is no failure. The native
	 * engine returns NULL, or names what it met and cannot take.
	 */
	const char *(*decode_natively)(const struct source *source, const struct chunk *chunk,
				       struct walk *walk);
	bool (*decode_by_reference)(const struct source *source, void *reference,
				    const struct chunk *chunk, struct walk *walk, GError **error);

	void (*describe)(const struct source *source, struct summary *summary);
	void (*free)(struct source *source);
};

static inline void source_free(struct source *source)
{
	source->free(source);
}

typedef struct source Source;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Source, source_free)
