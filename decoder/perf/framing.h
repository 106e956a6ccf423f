/* Where one record ends and the next begins, even after damage. */
#pragma once

#include "decoder/perf/file.h"

/* The bytes that follow a record beyond the size in its header. */
uint64_t framing_payload_size(uint32_t type, uint16_t misc, struct cursor body);

/* Whether `part` begins with several sound records, or is made of fewer. */
bool framing_holds(struct perf_part part);

/* How many bytes of `part` precede the first place of which that is true. */
uint64_t framing_search(struct perf_part part);
