/* libipt's instruction decoder, set up for a recording, and trace in the form that it needs. */
#pragma once

#include <intel-pt.h>

#include "decoder/pt/resync.h"

struct pt_insn_decoder *libipt_new(const struct pt_session *session, const GByteArray *trace,
				   read_memory_callback_t *read_code, void *self);

/* Tells the decoder where the address filters lie in this address space. */
void libipt_set_filters(struct pt_insn_decoder *decoder, const GArray *filters,
			const struct space *space);

/*
 * The trace from one PSB through the next, in a form that libipt decodes whole. Given more, it
 * would read ahead over a PSB, and after an error resume only at the one after.
 */
struct psb_segment {
	GByteArray *bytes;     /* the caller frees them */
	size_t closing_offset; /* of the next PSB in those, or their length */
	size_t end;	       /* the offset of that PSB in the chunk */
	ptrdiff_t shift;       /* from an offset in `bytes` to the one in the chunk */
	struct pt_status opening, closing;
	bool is_malformed; /* then the bytes end before the bad packet */
};

/* A PSB lies at `start`. */
struct psb_segment psb_segment_at(const GByteArray *chunk, size_t start, bool is_32_bit);

/*
 * How far a decoder that has read up to `offset` has got. From 2.1 on, libipt reads an overflow
 * before its turn. `reported` is how far it had read when it last reported one.
 */
size_t psb_segment_used(const struct psb_segment *segment, size_t offset, size_t reported);

/* Replaces all that `resync` has read by a PSB with the same state, and a TIP.PGE if `next` has an
 * address. */
void psb_segment_resume(struct psb_segment *segment, const struct pt_resync *resync,
			struct pt_item next);
