#include "decoder/perf/framing.h"

#include <unistd.h>

enum {
	HEADER_SIZE = sizeof(struct perf_event_header),
	HEAD_SIZE = HEADER_SIZE + 8, /* all that tells a record's length */
	AUXTRACE_SIZE = 48,
	TYPES_IN_REACH = 256, /* perf and simpleperf each count up from their first */
	SOUND_ROW = 4,	      /* in trace or in a stack, so many headers do not line up by chance */
	BLOCK_SIZE = 1 << 15,
};

static bool has_simpleperfs_header(uint32_t type)
{
	return type - SIMPLEPERF_RECORD_BASE < TYPES_IN_REACH;
}

uint64_t framing_payload_size(uint32_t type, uint16_t misc, struct cursor body)
{
	switch (type) {
	case PERF_RECORD_AUXTRACE:
		return cursor_u64(&body);
	case PERF_RECORD_TRACING_DATA:
		/* Early versions of simpleperf keep the data within the record. */
		return body.left <= 8 ? cursor_u32(&body) : 0;
	default:
		/* There, `misc` is the high half of the size. */
		return has_simpleperfs_header(type) ? (uint64_t)misc << 16 : 0;
	}
}

static bool is_likely(uint32_t type, uint16_t size)
{
	if (!type || size < HEADER_SIZE)
		return false;
	if (type < PERF_RECORD_FIRST_USER)
		return size % 8 == 0;
	if (type == PERF_RECORD_AUXTRACE)
		return size == AUXTRACE_SIZE;
	return type < TYPES_IN_REACH || has_simpleperfs_header(type);
}

/* Steps over a record and its payload. False if they are unlikely, or do not fit. */
static bool skip_record(struct perf_part *part)
{
	uint8_t head[HEAD_SIZE] = {0};
	if (pread(part->descriptor, head, sizeof(head), part->section.offset) < HEADER_SIZE)
		return false;
	uint32_t type = load_u32(head);
	uint16_t misc = load_u32(head + 4), size = load_u32(head + 4) >> 16;
	if (!is_likely(type, size) || size > part->section.size)
		return false;
	perf_section_skip(&part->section, size);
	uint64_t payload = framing_payload_size(
		type, misc, cursor_over(head + HEADER_SIZE, size - HEADER_SIZE));
	if (payload > part->section.size)
		return false;
	perf_section_skip(&part->section, payload);
	return true;
}

bool framing_holds(struct perf_part part)
{
	for (int count = 0; count < SOUND_ROW && part.section.size; count++)
		if (!skip_record(&part))
			return false;
	return true;
}

/* Compressed records have any length, so records can begin at any byte. */
uint64_t framing_search(struct perf_part part)
{
	uint64_t whole = part.section.size;
	uint8_t block[BLOCK_SIZE];
	for (ssize_t size;
	     (size = pread(part.descriptor, block, MIN(sizeof(block), part.section.size),
			   part.section.offset)) >= HEADER_SIZE;) {
		for (const uint8_t *at = block; at + HEADER_SIZE <= block + size; at++) {
			if (is_likely(load_u32(at), load_u32(at + 4) >> 16) && framing_holds(part))
				return whole - part.section.size;
			perf_section_skip(&part.section, 1);
		}
	}
	return whole;
}
