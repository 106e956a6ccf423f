#include "decoder/spe/packets.h"

/* A packet's first byte. Bits 5 and 4 give the size of its payload. */
enum header {
	PADDING = 0x00,
	END = 0x01,
	EXTENSION = 0x20, /* two more index bits, before an address or a counter */
	EVENTS = 0x42,
	DATA_SOURCE = 0x43,
	OPERATION = 0x48,
	BRANCH_OPERATION = OPERATION | 2,
	CONTEXT = 0x64,
	TIMESTAMP = 0x71,
	COUNTER = 0x98,
	ADDRESS = 0xb0,
	INSTRUCTION_ADDRESS = ADDRESS | 0,
	TARGET_ADDRESS = ADDRESS | 1,
};

enum {
	ANY_SIZE = 0xcf, /* masks that leave a header's kind */
	ANY_OF_4 = 0xfc,
	ANY_OF_8 = 0xf8,

	EVENT_RETIRED = 1 << 1,
	EVENT_NOT_TAKEN = 1 << 6,
	TIMESTAMP_PACKET_SIZE = 9,
	MAX_PACKETS = 256, /* real records have about ten */
};

static bool is_indexed(uint8_t header)
{
	return (header & ANY_OF_8) == ADDRESS || (header & ANY_OF_8) == COUNTER;
}

static bool has_payload(uint8_t header)
{
	return is_indexed(header) || header == TIMESTAMP || (header & ANY_SIZE) == EVENTS ||
	       (header & ANY_SIZE) == DATA_SOURCE || (header & ANY_OF_4) == OPERATION ||
	       (header & ANY_OF_4) == CONTEXT;
}

/* False if there is no such packet. One that only an extension can number reads as padding. */
static bool read_packet(struct cursor *bytes, uint8_t *header, uint64_t *payload)
{
	uint8_t first = *header = cursor_u8(bytes);
	if (first == PADDING || first == END)
		return true;
	bool is_extended = (first & ANY_OF_4) == EXTENSION;
	if (is_extended)
		*header = cursor_u8(bytes);
	if (!(is_extended ? is_indexed(*header) : has_payload(*header)))
		return false;
	*payload = cursor_uint(bytes, 1 << bit_field(*header, 5, 4));
	if (is_extended && first != EXTENSION)
		*header = PADDING;
	return true;
}

/* The top byte holds the exception level and security state, in place of copies of bit 55. */
static uint64_t virtual_address(uint64_t payload)
{
	return (int64_t)(payload << 8) >> 8;
}

static enum spe_result read_packets(struct cursor *bytes, struct spe_record *record)
{
	uint64_t events = EVENT_RETIRED, payload = 0;
	bool is_branch = false, has_address = false;
	uint8_t header = PADDING;
	for (int count = 0; header != END && header != TIMESTAMP; count++) {
		bool is_known = read_packet(bytes, &header, &payload);
		if (bytes->overrun)
			return SPE_INCOMPLETE;
		if (!is_known || count == MAX_PACKETS ||
		    (has_address && header == INSTRUCTION_ADDRESS))
			return SPE_DAMAGED;
		has_address |= header == INSTRUCTION_ADDRESS;
		is_branch |= header == BRANCH_OPERATION;
		if (header == INSTRUCTION_ADDRESS)
			record->address = virtual_address(payload);
		else if (header == TARGET_ADDRESS)
			record->target = virtual_address(payload);
		else if (header == TIMESTAMP)
			record->time = payload;
		else if ((header & ANY_SIZE) == EVENTS)
			events = payload;
		/* A record may have both registers, and Linux sets only one. */
		else if ((header & ANY_OF_4) == CONTEXT && (payload || record->tid == -1))
			record->tid = payload;
	}
	if (!is_branch || (events & (EVENT_RETIRED | EVENT_NOT_TAKEN)) != EVENT_RETIRED)
		record->target = 0;
	return has_address ? SPE_RECORD : SPE_DAMAGED;
}

/* Nothing marks a record's start, but cores put the address right after the last one's end. */
static bool seems_to_begin_record(const uint8_t *bytes, size_t at)
{
	return bytes[at] == INSTRUCTION_ADDRESS &&
	       (bytes[at - 1] == END || bytes[at - 1] == PADDING ||
		(at >= TIMESTAMP_PACKET_SIZE && bytes[at - TIMESTAMP_PACKET_SIZE] == TIMESTAMP));
}

enum spe_result spe_read_record(struct cursor *bytes, struct spe_record *record)
{
	while (bytes->left && *bytes->at == PADDING)
		cursor_u8(bytes);
	*record = (struct spe_record){.tid = -1};
	struct cursor rest = *bytes;
	enum spe_result result = read_packets(&rest, record);
	if (result == SPE_RECORD)
		*bytes = rest;
	if (result == SPE_DAMAGED) {
		size_t next = 1;
		while (next < bytes->left && !seems_to_begin_record(bytes->at, next))
			next++;
		cursor_take(bytes, next);
	}
	return result;
}
