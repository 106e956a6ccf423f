#include "decoder/coresight/packets.h"

enum header {
	HEADER_EXTENSION = 0x00,
	HEADER_INFO = 0x01,
	HEADER_TIMESTAMP = 0x02,
	HEADER_TIMESTAMP_CYCLES = 0x03,
	HEADER_TRACE_ON = 0x04,
	HEADER_EXCEPTION = 0x06,
	HEADER_FIRST_CYCLES = 0x0c,
	HEADER_LAST_CYCLES = 0x1f,
	HEADER_SAME_CONTEXT = 0x80,
	HEADER_CONTEXT = 0x81,
	HEADER_MATCH = 0x90,
	HEADER_SHORT = 0x95,
	HEADER_SHORT_T32 = 0x96,
	HEADER_32 = 0x9a,
	HEADER_32_T32 = 0x9b,
	HEADER_64_T32 = 0x9e,
	HEADER_FIRST_ATOM = 0xc0,
};

enum {
	EXCEPTION_RESET = 0,
	EXCEPTION_TRANSACTION = 0x18
};

/* A sync's own, and those with which perf may have padded the payload before. */
enum {
	MAX_SYNC_ZEROS = SYNC_SIZE - 1 + 7
};

static const uint8_t sync_bytes[SYNC_SIZE] = {[SYNC_SIZE - 1] = 0x80};

const struct address_form address_forms[256][2] = {
	[HEADER_MATCH] = {{0, 1, 0, 0}, {0, 1, 0, 0}},
	[HEADER_MATCH + 1] = {{0, 1, 1, 0}, {0, 1, 1, 0}},
	[HEADER_MATCH + 2] = {{0, 1, 2, 0}, {0, 1, 2, 0}},
	[HEADER_SHORT] = {{0x1ff, 2, 0, 0}, {0x1ffff, 3, 0, 0xff00}},
	[HEADER_32] = {{0xffffffff, 5, 0, 0x7f00}, {0xffffffff, 5, 0, 0x7f00}},
};

/* An atom packet's outcomes from bit 0 up, 1 for taken, below a marker bit. */
static uint32_t atom_bits(uint8_t header)
{
	switch (header) {
	case 0xf6 ... 0xf7:
		return 0x2 | (header & 0x1);
	case 0xd8 ... 0xdb:
		return 0x4 | (header & 0x3);
	case 0xf8 ... 0xff:
		return 0x8 | (header & 0x7);
	case 0xdc ... 0xdf:
		return 0x10 | (uint8_t[]){0xe, 0x0, 0xa, 0x5}[header & 0x3];
	case 0xd5 ... 0xd7:
		return 0x20 | (uint8_t[]){0, 0x00, 0x0a, 0x15}[header & 0x3];
	case 0xf5:
		return 0x20 | 0x1e;
	default: {
		uint32_t last = UINT32_C(1) << ((header & 0x1f) + 3);
		return last << 1 | (header & 0x20 ? 0 : last) | (last - 1);
	}
	}
}

static void unpack_atoms(uint64_t packed, struct outcomes *outcomes)
{
	size_t used = packed >> 56, count = 0;
	outcomes->reach = !(packed & BEFORE_ADDRESS) ? REACH_TARGET
			  : !(packed & BEFORE_ATOMS) ? REACH_RETURN
						     : REACH_LAST_OUTCOME;
	for (uint64_t bytes = bit_field(packed, 55, 0) | ATOM_FLAGS; bytes; bytes >>= 8)
		for (uint32_t bits = atom_bits(bytes); bits > 1; bits >>= 1)
			outcomes->taken[count++] = bits & 1;
	outcomes->count = count - used;
	memmove(outcomes->taken, outcomes->taken + used, outcomes->count);
}

static uint64_t drop_atoms(uint64_t packed, size_t count)
{
	return packed + ((uint64_t)count << 56);
}

struct outcome_format etm_outcome_format(const struct trace_unit *unit)
{
	return (struct outcome_format){ISA_A64, unpack_atoms, drop_atoms,
				       .has_return_stack = !unit_unsupported_feature(unit) &&
							   unit_has_return_stack(unit),
				       .waits_have_outcomes = unit_traces_waits(unit)};
}

struct etm_parser parser_over(const uint8_t *bytes, size_t size, const struct trace_unit *unit)
{
	return (struct etm_parser){.bytes = cursor_over(bytes, size), .unit = unit};
}

bool is_sync(const uint8_t *bytes)
{
	return !memcmp(bytes, sync_bytes, SYNC_SIZE);
}

size_t write_context(uint8_t *packet, uint8_t level)
{
	const uint8_t non_secure_64_bit = 0x30;
	packet[0] = HEADER_CONTEXT;
	packet[1] = non_secure_64_bit | level;
	return CONTEXT_SIZE;
}

size_t write_restart(uint8_t *packets, const uint64_t history[3], uint8_t level)
{
	uint8_t *at = mempcpy(packets, sync_bytes, SYNC_SIZE);
	*at++ = HEADER_INFO;
	*at++ = 0;
	at += write_context(at, level);
	for (size_t i = 3; i--;) {
		uint64_t bits =
			GUINT64_TO_LE((history[i] & ~0xffff) | bit_field(history[i], 15, 9) << 8 |
				      bit_field(history[i], 8, 2));
		*at++ = HEADER_64;
		at = mempcpy(at, &bits, sizeof(bits));
	}
	*at++ = HEADER_TRACE_ON;
	return at - packets;
}

void parser_seek_sync(struct etm_parser *parser)
{
	struct cursor *bytes = &parser->bytes;
	const uint8_t *sync = memmem(bytes->at, bytes->left, sync_bytes, SYNC_SIZE);
	cursor_take(bytes, sync ? (size_t)(sync - bytes->at) : bytes->left);
}

static enum packet_kind parse_extension(struct cursor *bytes)
{
	size_t zeros = 1;
	uint8_t byte;
	while (!(byte = cursor_u8(bytes)) && !bytes->overrun && zeros < MAX_SYNC_ZEROS)
		zeros++;
	if (byte == 0x80 && zeros >= SYNC_SIZE - 1)
		return PACKET_SYNC;
	if (byte == 0x03 && zeros == 1)
		return PACKET_DISCARD;
	return byte == 0x05 && zeros == 1 ? PACKET_OVERFLOW : PACKET_BAD;
}

enum {
	INFO_SECTION_THRESHOLD = 3
};

static void parse_info(struct etm_parser *parser)
{
	uint64_t sections = cursor_uleb128(&parser->bytes) & 0x1f;
	parser->cycle_threshold = 0;
	for (; sections; sections &= sections - 1) {
		uint64_t value = cursor_uleb128(&parser->bytes);
		if (__builtin_ctz(sections) == INFO_SECTION_THRESHOLD)
			parser->cycle_threshold = value;
	}
	memset(parser->history, 0, sizeof(parser->history));
	parser->time = 0;
}

/* A timestamp replaces only as many low bits as it holds. */
static void parse_timestamp(struct etm_parser *parser)
{
	for (unsigned shift = 0;; shift += 7) {
		uint64_t byte = cursor_u8(&parser->bytes), mask = shift == 56 ? 0xff : 0x7f;
		parser->time = (parser->time & ~(mask << shift)) | (byte & mask) << shift;
		if (!(byte & ~mask))
			return;
	}
}

static void parse_context(struct etm_parser *parser, struct etm_packet *packet)
{
	uint8_t info = cursor_u8(&parser->bytes);
	struct pe_context *context = &packet->context;
	*context = (struct pe_context){.level = info & 0x3,
				       .is_64_bit = info & 0x10,
				       .has_vmid = info & 0x40,
				       .has_id = info & 0x80};
	if (context->has_vmid)
		context->vmid =
			cursor_uint(&parser->bytes, MIN(bit_field(parser->unit->idr2, 14, 10), 4));
	if (context->has_id)
		context->id =
			cursor_uint(&parser->bytes, MIN(bit_field(parser->unit->idr2, 9, 5), 4));
	packet->has_context = true;
}

/* T32 addresses come out wrong in their low half: only the reference engine follows them. */
static uint64_t parse_address(struct etm_parser *parser, uint8_t header)
{
	bool is_64 = header == HEADER_64 || header == HEADER_64_T32;
	uint8_t bytes[5] = {header >= HEADER_32 ? HEADER_32 : MIN(header, HEADER_SHORT)};
	memcpy(bytes + 1, parser->bytes.at, MIN(parser->bytes.left, 4));
	const struct address_form *form = address_form_of(bytes);
	cursor_take(&parser->bytes, form->size - 1);
	uint64_t address = expand_address(parser->history, form, bytes);
	if (is_64)
		address = (uint32_t)address | (uint64_t)cursor_u32(&parser->bytes) << 32;
	return push_address(parser->history, address);
}

/* The header of the plain address packet that this one's address is written like, or 0. */
static uint8_t address_header(uint8_t header)
{
	static const uint8_t plain[256] = {
		[0x82] = HEADER_32, HEADER_32_T32,	   [0x85] = HEADER_64,
		HEADER_64_T32,	    [0x90] = HEADER_MATCH, HEADER_MATCH + 1,
		HEADER_MATCH + 2,   [0x95] = HEADER_SHORT, HEADER_SHORT_T32,
		[0x9a] = HEADER_32, HEADER_32_T32,	   [0x9d] = HEADER_64,
		HEADER_64_T32,	    [0xb0] = HEADER_MATCH, HEADER_MATCH + 1,
		HEADER_MATCH + 2,   [0xb4] = HEADER_SHORT, HEADER_SHORT_T32,
		HEADER_32,	    HEADER_32_T32,	   HEADER_64,
		HEADER_64_T32,
	};
	return plain[header];
}

static enum packet_kind parse_address_packet(struct etm_parser *parser, uint8_t header,
					     struct etm_packet *packet)
{
	bool is_source = header >= 0xb0;
	if (!address_header(header) || (is_source && parser->unit->protocol != PROTOCOL_ETE))
		return PACKET_BAD;
	packet->address = parse_address(parser, address_header(header));
	if (header < HEADER_MATCH)
		parse_context(parser, packet);
	return is_source ? PACKET_SOURCE_ADDRESS : PACKET_ADDRESS;
}

static enum packet_kind parse_exception(struct etm_parser *parser, struct etm_packet *packet)
{
	uint8_t info = cursor_u8(&parser->bytes);
	packet->exception = bit_field(info, 5, 1);
	packet->address_is_target = (info & 0x41) == 0x40;
	bool has_no_address = parser->unit->protocol == PROTOCOL_ETE &&
			      (packet->exception == EXCEPTION_RESET ||
			       packet->exception == EXCEPTION_TRANSACTION);
	if (info & 0x80 || has_no_address)
		cursor_u8(&parser->bytes);
	if (has_no_address)
		return PACKET_RESET;

	uint8_t header = cursor_u8(&parser->bytes);
	if (header == HEADER_CONTEXT)
		parse_context(parser, packet);
	if (header == HEADER_CONTEXT || header == HEADER_SAME_CONTEXT)
		header = cursor_u8(&parser->bytes);
	return parse_address_packet(parser, header, packet) == PACKET_ADDRESS ? PACKET_EXCEPTION
									      : PACKET_BAD;
}

/* 0 if the unit does not know the count. */
static uint32_t parse_cycles(struct etm_parser *parser, uint8_t header)
{
	if (header >= 0x10)
		return parser->cycle_threshold + bit_field(header, 1, 0);
	if (header <= 0x0d)
		return parser->cycle_threshold + bit_field(cursor_u8(&parser->bytes), 3, 0);
	/* A commit count comes first, unless TRCIDR0 says otherwise. */
	if (!(parser->unit->idr0 >> 29 & 1))
		cursor_uleb128(&parser->bytes);
	return header == 0x0e ? parser->cycle_threshold + cursor_uleb128(&parser->bytes) : 0;
}

/* False if the header starts no such packet. */
static bool skip_other(struct etm_parser *parser, uint8_t header)
{
	bool is_ete = parser->unit->protocol == PROTOCOL_ETE;
	switch (header) {
	case 0x07: /* exception return */
		return !is_ete;
	case 0x09: /* instrumentation */
		return is_ete && cursor_take(&parser->bytes, 9);
	case 0x0a ... 0x0b: /* transaction start and commit */
		return is_ete;
	case 0x70 ... 0x7f: /* padding and events */
	case 0x88:	    /* timestamp marker */
	case HEADER_SAME_CONTEXT:
		return true;
	default:
		return false;
	}
}

static enum packet_kind parse_packet(struct etm_parser *parser, uint8_t header,
				     struct etm_packet *packet)
{
	switch (header) {
	case HEADER_EXTENSION:
		return parse_extension(&parser->bytes);
	case HEADER_INFO:
		parse_info(parser);
		return PACKET_INFO;
	case HEADER_TIMESTAMP:
	case HEADER_TIMESTAMP_CYCLES:
		parse_timestamp(parser);
		if (header == HEADER_TIMESTAMP_CYCLES)
			cursor_uleb128(&parser->bytes);
		return PACKET_TIMESTAMP;
	case HEADER_FIRST_CYCLES ... HEADER_LAST_CYCLES:
		packet->cycles = parse_cycles(parser, header);
		return PACKET_CYCLES;
	case HEADER_TRACE_ON:
		return PACKET_TRACE_ON;
	case HEADER_EXCEPTION:
		return parse_exception(parser, packet);
	case HEADER_CONTEXT:
		parse_context(parser, packet);
		return PACKET_CONTEXT;
	case HEADER_FIRST_ATOM ... 0xff:
		packet->atoms = header;
		return PACKET_ATOMS;
	default:
		return skip_other(parser, header) ? PACKET_OTHER
						  : parse_address_packet(parser, header, packet);
	}
}

struct etm_packet parser_next(struct etm_parser *parser)
{
	struct etm_packet packet = {0};
	packet.kind = parse_packet(parser, cursor_u8(&parser->bytes), &packet);
	return parser->bytes.overrun ? (struct etm_packet){.kind = PACKET_END} : packet;
}
