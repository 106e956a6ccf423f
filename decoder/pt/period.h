/*
 * The trace from one PSB through the next, in a form that libipt decodes whole. Given more, it
 * would read ahead over a PSB, and after an error resume only at the one after.
 */
#pragma once

#include "decoder/pt/skipper.h"

struct pt_period {
	GByteArray *bytes;     /* the caller frees them */
	size_t closing_offset; /* of the next PSB in those, or their length */
	size_t end;	       /* the offset of that PSB in the piece */
	ptrdiff_t shift;       /* from an offset in `bytes` to the one in the piece */
	struct pt_status opening, closing;
	bool is_malformed; /* then the bytes end before the bad packet */
};

/* A PSB lies at `start`. */
struct pt_period pt_period_at(const GByteArray *piece, size_t start, bool is_32_bit);

/* Replaces all before the skipper by a PSB with its state, and a TIP.PGE if `next` has an address.
 */
void pt_period_resume(struct pt_period *period, const struct pt_skipper *skipper,
		      struct pt_item next);
