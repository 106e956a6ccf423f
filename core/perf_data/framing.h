/* Where one record ends and the next begins, even after damage. */
#pragma once

#include "core/perf_data/file.h"

/* The bytes that follow a record beyond the size in its header. */
uint64_t framing_payload_size(uint32_t type, uint16_t misc, struct cursor body);

/* Whether some recorder may have written a header that has these 8 bytes. */
static inline bool framing_is_plausible(const uint8_t *header)
{
	return load_u32(header) - 1 < UINT16_MAX &&
	       load_u32(header + 4) >> 16 >= sizeof(struct perf_event_header);
}

/* Whether `part` begins with a record whose length can be believed. It may be cut short. */
bool framing_is_sound(struct perf_part part);

/* How many bytes of `part` precede a chain of several sound records, or of fewer that end it. */
uint64_t framing_search(struct perf_part part);
