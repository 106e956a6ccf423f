#include "decoder/pt/packets.h"

enum {
	MAX_PADDING = 64, /* between packets; hardware and perf each align with fewer than 16 */
	MAX_REGION_PADDING = 576, /* the kernel may also fill the last 512 bytes of a region */
	OVERFLOW_OPCODE = 0xf3,
};

static const uint8_t psb[PSB_SIZE] = {2, 0x82, 2, 0x82, 2, 0x82, 2, 0x82,
				      2, 0x82, 2, 0x82, 2, 0x82, 2, 0x82};

#define IP_FORMS(index)                                                                  \
	[index(1)] = {0xffff, 3, false}, [index(2)] = {0xffffffff, 5, false},            \
	[index(3)] = {0xffffffffffff, 7, true}, [index(4)] = {0xffffffffffff, 7, false}, \
	[index(6)] = {UINT64_MAX, 9, false}
#define BY_FORM(form) (form)
#define BY_TIP_HEADER(form) ((form) << 5 | 0x0d)

const struct ip_form ip_forms[8] = {{0, 1, false}, IP_FORMS(BY_FORM)};
const struct ip_form tip_forms[256] = {IP_FORMS(BY_TIP_HEADER)};

/* The packets after the byte 02, by their second byte. */
static const struct {
	enum pt_kind kind;
	uint8_t payload_size;
} extended[256] = {
	[0x03] = {PT_CBR, 2},		[0x12] = {PT_OTHER, 4}, /* PTWRITE */
	[0x22] = {PT_OTHER, 2},					/* PWRE */
	[0x23] = {PT_PSB_END, 0},	[0x32] = {PT_OTHER, 8}, /* PTWRITE */
	[0x43] = {PT_PIP, 6},		[0x62] = {PT_OTHER, 0}, /* EXSTOP */
	[0x73] = {PT_TMA, 5},		[0x83] = {PT_OTHER, 0}, /* TraceStop */
	[0x92] = {PT_NOTE_WITH_FUP, 4}, [0xa2] = {PT_OTHER, 5}, /* PWRX */
	[0xa3] = {PT_TNT, 6},		[0xb2] = {PT_NOTE_WITH_FUP, 8},
	[0xc2] = {PT_OTHER, 8}, /* MWAIT */
	[0xc3] = {PT_OTHER, 9}, /* MNT */
	[0xc8] = {PT_OTHER, 5}, /* VMCS */
	[0xe2] = {PT_NOTE_WITH_FUP, 0}, [OVERFLOW_OPCODE] = {PT_OVERFLOW, 0},
};

/* The number of outcomes below the marker bit. */
static unsigned count_outcomes(uint64_t value)
{
	return 63 - __builtin_clzll(value);
}

static uint64_t keep_newest(uint64_t value, unsigned count)
{
	uint64_t marker = UINT64_C(1) << count;
	return marker | (value & (marker - 1));
}

uint64_t pt_pack_outcomes(uint64_t *value)
{
	uint64_t packed = 0;
	for (size_t i = 0; i < MAX_PACKED_TNTS && *value > 1; i++) {
		unsigned count = count_outcomes(*value), left = count - MIN(count, SHORT_TNT_BITS);
		packed |= *value >> left << 1 << 8 * i;
		*value = keep_newest(*value, left);
	}
	return packed;
}

uint64_t pt_take_oldest_outcome(uint64_t *value)
{
	unsigned left = count_outcomes(*value) - 1;
	uint64_t oldest = *value >> left;
	*value = keep_newest(*value, left);
	return oldest;
}

/* Joins the packed TNT packets into the value of a long one. */
static uint64_t join_outcomes(uint64_t packed)
{
	uint64_t value = 1;
	for (uint64_t bytes = packed & PT_OUTCOMES; bytes; bytes >>= 8) {
		uint64_t more = (bytes & 0xff) >> 1;
		value = ((value - 1) << count_outcomes(more)) + more;
	}
	return value;
}

unsigned pt_count_packed(uint64_t packed)
{
	return count_outcomes(join_outcomes(packed));
}

static void unpack_tnts(uint64_t packed, struct outcomes *outcomes)
{
	outcomes->reach = packed & PT_TO_TARGET	       ? REACH_TARGET
			  : packed & PT_TO_NEXT_BRANCH ? REACH_NEXT_BRANCH
						       : REACH_LAST_OUTCOME;
	uint64_t value = join_outcomes(packed);
	size_t count = outcomes->count = count_outcomes(value);
	for (size_t i = 0; i < count; i++)
		outcomes->taken[i] = value >> (count - 1 - i) & 1;
}

static uint64_t drop_tnts(uint64_t packed, size_t count)
{
	uint64_t value = join_outcomes(packed);
	value = keep_newest(value, count_outcomes(value) - count);
	return (packed & ~PT_OUTCOMES) | pt_pack_outcomes(&value);
}

struct outcome_format pt_outcome_format(bool compresses_returns)
{
	return (struct outcome_format){ISA_X86_64, unpack_tnts, drop_tnts, .only_conditional = true,
				       .has_return_stack = compresses_returns};
}

size_t pt_find_psb(const uint8_t *bytes, size_t size)
{
	const uint8_t *found = size ? memmem(bytes, size, psb, PSB_SIZE) : NULL;
	if (!found)
		return size;
	/* The packet before may end in the same two bytes, and the one after cannot start so. */
	size_t offset = found - bytes;
	while (offset + PSB_SIZE + 2 <= size && !memcmp(bytes + offset + PSB_SIZE, psb, 2))
		offset += 2;
	return offset;
}

void pt_append(GByteArray *packets, uint64_t bytes, size_t size)
{
	bytes = GUINT64_TO_LE(bytes);
	g_byte_array_append(packets, (const uint8_t *)&bytes, size);
}

static struct pt_item parse_extended(struct pt_parser *parser)
{
	uint8_t header = cursor_u8(&parser->bytes);
	if (header == psb[1]) {
		const uint8_t *rest = cursor_take(&parser->bytes, PSB_SIZE - 2);
		parser->last_address = 0;
		return (struct pt_item){.kind = rest && !memcmp(rest, psb, PSB_SIZE - 2) ? PT_PSB
											 : PT_BAD};
	}
	struct pt_item item = {.kind = extended[header].kind ?: PT_BAD};
	size_t size = extended[header].payload_size;
	if (item.kind == PT_OTHER)
		cursor_take(&parser->bytes, size);
	else
		item.value = cursor_uint(&parser->bytes, size);
	if (item.kind == PT_OVERFLOW)
		parser->last_address = 0;
	return item;
}

static struct pt_item parse_address(struct pt_parser *parser, enum pt_kind kind, uint8_t header)
{
	const struct ip_form *form = &ip_forms[header >> 5];
	if (form->size <= 1)
		return (struct pt_item){.kind = form->size ? kind : PT_BAD};
	parser->last_address = pt_expand_address(parser->last_address, form,
						 cursor_uint(&parser->bytes, form->size - 1));
	return (struct pt_item){kind, true, parser->last_address};
}

static struct pt_item parse_cycles(struct cursor *bytes, uint8_t header)
{
	uint64_t cycles = header >> 3;
	bool continues = header & 0x04;
	/* An overflow may take the place of the other bytes (erratum SKD007). */
	if (continues && bytes->left >= 2 && bytes->at[0] == 0x02 &&
	    bytes->at[1] == OVERFLOW_OPCODE)
		return (struct pt_item){.kind = PT_OTHER};
	for (unsigned shift = 5; continues; shift += 7) {
		if (shift >= 64)
			return (struct pt_item){.kind = PT_BAD};
		uint8_t byte = cursor_u8(bytes);
		cycles |= (uint64_t)(byte >> 1) << shift;
		continues = byte & 1;
	}
	return (struct pt_item){.kind = PT_CYC, .value = cycles};
}

static struct pt_item parse_mode(struct cursor *bytes)
{
	uint8_t mode = cursor_u8(bytes);
	enum pt_kind kind = mode >> 5 == 0 ? PT_MODE_EXEC : mode >> 5 == 1 ? PT_MODE_TSX : PT_BAD;
	return (struct pt_item){.kind = kind, .value = mode};
}

/* Zeros are valid packets, but a long run of them has overwritten others. */
static struct pt_item parse_padding(struct cursor *bytes)
{
	size_t more = 0;
	while (more < MIN(bytes->left, MAX_REGION_PADDING) && !bytes->at[more])
		more++;
	cursor_take(bytes, more);
	/* The kernel pads only while tracing is off, so no branch can come next. */
	bool branch_follows =
		bytes->left && (pt_is_short_tnt(*bytes->at) || tip_forms[*bytes->at].size);
	size_t most = branch_follows ? MAX_PADDING : MAX_REGION_PADDING;
	return (struct pt_item){.kind = more < most ? PT_OTHER : PT_BAD};
}

static struct pt_item parse_item(struct pt_parser *parser, uint8_t header)
{
	switch (header) {
	case 0x00:
		return parse_padding(&parser->bytes);
	case 0x02:
		return parse_extended(parser);
	case 0x19:
		return (struct pt_item){.kind = PT_TSC, .value = cursor_uint(&parser->bytes, 7)};
	case 0x59:
		return (struct pt_item){.kind = PT_MTC, .value = cursor_u8(&parser->bytes)};
	case PT_MODE_HEADER:
		return parse_mode(&parser->bytes);
	default:
		break;
	}
	if (!(header & 1))
		return (struct pt_item){.kind = PT_TNT, .value = header >> 1};
	if (header & 2)
		return parse_cycles(&parser->bytes, header);
	static const enum pt_kind with_address[32] = {
		[0x01] = PT_TIP_DISABLE, [0x0d] = PT_TIP, [0x11] = PT_TIP_ENABLE, [0x1d] = PT_FUP};
	enum pt_kind kind = with_address[header & 0x1f];
	return kind ? parse_address(parser, kind, header) : (struct pt_item){.kind = PT_BAD};
}

struct pt_item pt_parser_next(struct pt_parser *parser)
{
	struct pt_item item = parse_item(parser, cursor_u8(&parser->bytes));
	return parser->bytes.overrun ? (struct pt_item){.kind = PT_END} : item;
}

bool pt_fup_needs_tip(struct pt_item item, bool needed_before)
{
	if (item.kind == PT_MODE_TSX)
		return needed_before && item.value & PT_ABORTED;
	if (item.kind == PT_PSB || item.kind == PT_OVERFLOW || item.kind == PT_NOTE_WITH_FUP)
		return false;
	return needed_before || (item.kind >= PT_PSB_END && item.kind <= PT_FUP);
}

struct pt_status pt_read_status(const uint8_t *bytes, size_t size)
{
	struct pt_parser parser = {.bytes = cursor_over(bytes, size)};
	struct pt_status status = {0};
	if (pt_parser_next(&parser).kind != PT_PSB)
		return status;
	for (struct pt_item item; !status.size && (item = pt_parser_next(&parser)).kind > PT_PSB;) {
		if (item.kind == PT_PSB_END)
			status.size = size - parser.bytes.left;
		else if (item.kind == PT_TSC)
			status.time = item.value;
		else if (item.kind == PT_FUP)
			status.address = item.value;
		else if (item.kind == PT_MODE_EXEC)
			status.has_mode = true;
		else if (item.kind == PT_OVERFLOW)
			break;
	}
	return status;
}
