/* ETMv4 packets for AArch64 code at EL0, and the CoreSight frames around them. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum etm_exception {
	ETM_CALL = 2,
	ETM_DATA_FAULT = 12,
	ETM_IRQ = 14,
};

struct etm_encoder {
	GString *packets;
	uint32_t atoms; /* not yet in a packet; bit 0 is the oldest */
	unsigned atom_count;
	uint64_t history[3];
};

void etm_encoder_init(struct etm_encoder *encoder);
void etm_encoder_clear(struct etm_encoder *encoder);

/* Lets a decoder start here. Follow it with etm_put_context, or etm_put_trace_on. */
void etm_put_sync(struct etm_encoder *encoder);

/* Says where execution stands, and in what state. */
void etm_put_context(struct etm_encoder *encoder, uint64_t address);

/* Likewise, after code that was not traced. */
void etm_put_trace_on(struct etm_encoder *encoder, uint64_t address);

/* The outcome of the next branch or barrier. */
void etm_put_atom(struct etm_encoder *encoder, bool taken);

/* The target of the indirect branch whose atom came last. */
void etm_put_address(struct etm_encoder *encoder, uint64_t address);

/* Code ran up to `address`, exclusive. */
void etm_put_exception(struct etm_encoder *encoder, enum etm_exception type, uint64_t address);

/* Moves everything so far into whole 16-byte frames. The caller frees them. */
GString *etm_take_frames(struct etm_encoder *encoder, uint8_t trace_id);
