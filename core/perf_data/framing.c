#include "core/perf_data/framing.h"

#include <unistd.h>

enum {
	HEADER_SIZE = sizeof(struct perf_event_header),
	HEAD_SIZE = HEADER_SIZE + 8, /* all that tells a record's length */
	AUXTRACE_SIZE = 48,
	USUAL_MAX_SIZE = 4096 + 256, /* a mapping with the longest path */
	UNUSED_MISC_BITS = 0x0ff8,
	TYPES_PER_RECORDER = 256, /* perf and simpleperf each count up from their first */
	CHAIN_LENGTH = 4, /* in trace or in a stack, so many headers do not line up by chance */
	BLOCK_SIZE = 1 << 15,
};

static bool has_simpleperfs_header(uint32_t type)
{
	return type - SIMPLEPERF_RECORD_BASE < TYPES_PER_RECORDER;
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

static bool is_misaligned(const uint8_t *header)
{
	return load_u32(header) < PERF_RECORD_FIRST_USER && (load_u32(header + 4) >> 16) % 8;
}

/* Stricter than the format: trace that is padded with zeros is full of near misses. */
static bool is_likely(const uint8_t *header)
{
	uint32_t type = load_u32(header);
	uint16_t misc = load_u32(header + 4), size = load_u32(header + 4) >> 16;
	if (!framing_is_plausible(header))
		return false;
	if (type >= TYPES_PER_RECORDER)
		return has_simpleperfs_header(type);
	if (misc & UNUSED_MISC_BITS || is_misaligned(header))
		return false;
	if (type == PERF_RECORD_AUXTRACE)
		return size == AUXTRACE_SIZE;
	return size <= USUAL_MAX_SIZE || type == PERF_RECORD_SAMPLE ||
	       type == PERF_RECORD_COMPRESSED || type == PERF_RECORD_COMPRESSED2;
}

static bool read_head(struct perf_part part, uint8_t head[HEAD_SIZE])
{
	memset(head, 0, HEAD_SIZE);
	return pread(part.descriptor, head, MIN(HEAD_SIZE, part.section.size),
		     part.section.offset) >= HEADER_SIZE;
}

/* Of a record and its payload. */
static uint64_t length_of(const uint8_t head[HEAD_SIZE])
{
	uint16_t misc = load_u32(head + 4), size = MAX(load_u32(head + 4) >> 16, HEADER_SIZE);
	uint64_t payload = framing_payload_size(
		load_u32(head), misc, cursor_over(head + HEADER_SIZE, size - HEADER_SIZE));
	return size + MIN(payload, INT64_MAX);
}

/* Whether several likely records follow each other, each where the one before ends. */
static bool begins_chain(struct perf_part part, bool may_be_short)
{
	for (int count = 0; count < CHAIN_LENGTH; count++) {
		uint8_t head[HEAD_SIZE];
		if (!part.section.size)
			return may_be_short;
		if (!read_head(part, head) || !is_likely(head) ||
		    length_of(head) > part.section.size)
			return false;
		perf_section_skip(&part.section, length_of(head));
	}
	return true;
}

/* Where the first chain begins, or `limit`. Compressed records are unaligned, so try each byte. */
static uint64_t find_chain(struct perf_part part, uint64_t limit, bool may_be_short)
{
	uint8_t block[BLOCK_SIZE];
	for (uint64_t done = 0; done < limit;) {
		size_t wanted =
			MIN(MIN(sizeof(block), limit - done + HEADER_SIZE - 1), part.section.size);
		ssize_t size = pread(part.descriptor, block, wanted, part.section.offset);
		if (size < HEADER_SIZE)
			break;
		for (const uint8_t *at = block; at + HEADER_SIZE <= block + size; at++, done++) {
			if (is_likely(at) && begins_chain(part, may_be_short))
				return done;
			perf_section_skip(&part.section, 1);
		}
	}
	return limit;
}

/*
 * Whether other records begin within the first `length` bytes. A short chain that ends with the
 * part counts only if the part is whole, as a cut can lie anywhere.
 */
static bool covers_records(struct perf_part part, uint64_t length)
{
	uint64_t inside = MIN(length, part.section.size) - HEADER_SIZE;
	perf_section_skip(&part.section, HEADER_SIZE);
	return find_chain(part, inside, part.is_whole) < inside;
}

bool framing_is_sound(struct perf_part part)
{
	uint8_t head[HEAD_SIZE], next[HEAD_SIZE];
	if (!read_head(part, head))
		return true;
	uint64_t length = length_of(head);
	if (length > part.section.size)
		return framing_is_plausible(head) && !covers_records(part, length);
	struct perf_part after = part;
	perf_section_skip(&after.section, length);
	if (!framing_is_plausible(head))
		return begins_chain(after, true) && !covers_records(part, length);
	bool is_doubtful =
		is_misaligned(head) || (read_head(after, next) && !framing_is_plausible(next));
	return !is_doubtful || !covers_records(part, length);
}

uint64_t framing_search(struct perf_part part)
{
	return find_chain(part, part.section.size, true);
}
