/*
 * The trace from one PSB through the next, in a form that libipt decodes whole. Given more, it
 * would read ahead over a PSB, and after an error resume only at the one after.
 */
#pragma once

#include "decoder/pt/packets.h"

struct pt_period {
	GByteArray *bytes;     /* the caller frees them */
	size_t closing_offset; /* of the next PSB in those, or their length */
	size_t size;	       /* of the trace, up to that PSB */
	struct pt_status opening, closing;
	bool is_malformed; /* then the bytes end before the bad packet */
};

/* `trace` starts at a PSB. */
struct pt_period pt_period_at(const uint8_t *trace, size_t size, bool is_32_bit);
