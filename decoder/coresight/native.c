#include "decoder/coresight/engines.h"

#include "core/base/array.h"
#include "decoder/graph/fast_path.h"

/* What the stream must still give, after a sync, before its atoms can be followed. */
enum awaiting {
	AWAITING_INFO,
	AWAITING_CONTEXT,
	AWAITING_NOTHING
};

struct etm_native {
	const struct etm_session *session;
	struct walk *walk;
	struct etm_parser parser;
	enum awaiting awaiting;
};

/* Nearly all trace is atoms, and then the address that their last branch went to. */
G_ALWAYS_INLINE static inline bool follow_groups(struct packet_reader *reader, struct walk *walk,
						 const uint8_t *limit, bool has_returns)
{
	struct fast_path path = fast_path_begin(walk);
	const uint8_t *at = reader->at;
	uint64_t *history = reader->history, left = 0;
	while (at < limit) {
		uint64_t word = load_u64(at);
		size_t count = count_atom_bytes(word);
		if (G_UNLIKELY(!count))
			break;
		at += count;
		const struct address_form *form = address_form_of(at);
		uint64_t atoms = word & ~(UINT64_MAX << 8 * count), target = 0;
		size_t size = form->size;
		if (G_LIKELY(size)) {
			atoms ^= BEFORE_ADDRESS;
			target = expand_address(history, form, at);
		} else if (*at == HEADER_64) {
			atoms ^= BEFORE_ADDRESS;
			target = long_address(at);
			size = 1 + sizeof(target);
		} else if (has_returns && *at >= ATOM_FLAGS) {
			atoms ^= BEFORE_ATOMS;
		}
		left = fast_path_follow(&path, atoms, target, has_returns);
		if (G_UNLIKELY(left))
			break;
		if (G_LIKELY(size))
			push_address(history, target);
		at += size;
	}
	fast_path_end(&path);
	reader->at = at;
	reader->left = left;
	return at >= limit && !left;
}

static bool follow_plain_groups(struct packet_reader *reader, struct walk *walk,
				const uint8_t *limit)
{
	return follow_groups(reader, walk, limit, false);
}

static bool follow_groups_with_returns(struct packet_reader *reader, struct walk *walk,
				       const uint8_t *limit)
{
	return follow_groups(reader, walk, limit, true);
}

static void follow_common_packets(struct etm_native *native, const uint8_t *end)
{
	struct etm_parser *parser = &native->parser;
	struct cursor *bytes = &parser->bytes;
	struct walk *walk = native->walk;
	if (walk->position != POSITION_KNOWN || bytes->left <= PARSER_MARGIN)
		return;
	struct packet_reader reader = {bytes->at, .follow = walk->format.has_return_stack
								    ? follow_groups_with_returns
								    : follow_plain_groups};
	memcpy(reader.history, parser->history, sizeof(reader.history));
	uint64_t left =
		fast_path_read(walk, &reader, MIN(end, bytes->at + bytes->left - PARSER_MARGIN));
	memcpy(parser->history, reader.history, sizeof(reader.history));
	cursor_take(bytes, reader.at - bytes->at);
	if (left)
		walk_follow(walk, left | ATOM_FLAGS);
}

/* Whether an instruction that has an atom lies in the `size` bytes from the position. */
static bool find_waypoint(const struct etm_native *native, uint64_t size, uint64_t *waypoint)
{
	const struct walk *walk = native->walk;
	size_t available = 0;
	const uint8_t *code = NULL;
	for (uint64_t at = 0; at < size; at += 4, code += 4, available -= 4) {
		if (available < 4)
			code = walk_peek(walk, walk->address + at, &available);
		if (!code || available < 4)
			return false;
		enum flow flow = a64_decode(load_u32(code)).flow;
		if (flow != FLOW_NONE && (flow != FLOW_WAIT || walk->format.waits_have_outcomes)) {
			*waypoint = walk->address + at;
			return true;
		}
	}
	return false;
}

/* The branch at `source` was taken, and none before it. */
static void follow_source_address(struct etm_native *native, uint64_t source)
{
	struct walk *walk = native->walk;
	if (!walk_resolve(walk) || walk->address > source)
		walk_to(walk, source);
	uint64_t waypoint;
	while (walk->position == POSITION_KNOWN && walk->address <= source &&
	       find_waypoint(native, source - walk->address, &waypoint))
		walk_follow(walk, ONE_NOT_TAKEN);
	walk_follow(walk, ONE_TAKEN);
}

/* Code ran up to the address at which the exception will return, with no branch on the way. */
static void follow_exception(struct etm_native *native, uint64_t address)
{
	struct walk *walk = native->walk;
	if (walk_resolve(walk)) {
		uint64_t size = MIN(address - walk->address, UINT32_MAX), waypoint;
		if (address < walk->address || find_waypoint(native, size, &waypoint)) {
			walk_error(walk, DECODE_MISMATCH);
			return;
		}
		walk_range(walk, (struct code_range){.size = size, .isa = ISA_A64});
	}
	walk_stop(walk, STOP_EXCEPTION);
}

static void resynchronize(struct etm_native *native)
{
	parser_seek_sync(&native->parser);
	native->awaiting = AWAITING_INFO;
}

static void follow_flow(struct etm_native *native, const struct etm_packet *packet)
{
	if (native->awaiting != AWAITING_NOTHING)
		walk_stop(native->walk, STOP_SILENCE);
	else if (packet->kind == PACKET_ATOMS)
		walk_follow(native->walk, packet->atoms);
	else if (packet->kind == PACKET_SOURCE_ADDRESS)
		follow_source_address(native, packet->address);
	else
		follow_exception(native, packet->address);
}

static void follow_packet(struct etm_native *native, const struct etm_packet *packet)
{
	struct walk *walk = native->walk;
	if (packet->kind == PACKET_ADDRESS && packet->has_context)
		walk_anew(walk, packet->address);
	else if (packet->kind == PACKET_ADDRESS || packet->address_is_target)
		walk_to(walk, packet->address);
	if (packet->has_context) {
		session_set_context(native->session, native->parser.unit, &packet->context, walk);
		native->awaiting = AWAITING_NOTHING;
	}
	switch (packet->kind) {
	case PACKET_ATOMS:
	case PACKET_SOURCE_ADDRESS:
	case PACKET_EXCEPTION:
		follow_flow(native, packet);
		break;
	case PACKET_INFO:
		walk->returns.depth = 0;
		walk->lacks_calls = false;
		break;
	case PACKET_TIMESTAMP:
		if (native->session->has_timestamps)
			walk_set_order(walk, native->parser.time);
		break;
	case PACKET_CYCLES:
		if (unit_counts_cycles(native->parser.unit)) /* else it is damage */
			walk_add_cycles(walk, packet->cycles);
		break;
	case PACKET_TRACE_ON:
	case PACKET_RESET:
		walk_stop(walk, STOP_SILENCE);
		session_forget_guest(walk);
		break;
	default:
		break;
	}
}

/* False if the packet brings code that is not AArch64. */
static bool decode_packet(struct etm_native *native)
{
	struct cursor before = native->parser.bytes;
	struct etm_packet packet = parser_next(&native->parser);
	if (packet.kind == PACKET_BAD) {
		/* It may have swallowed the start of the next sync. */
		native->parser.bytes = cursor_over(before.at + 1, before.left - 1);
		walk_error(native->walk, DECODE_BAD_PACKET);
		resynchronize(native);
	} else if (packet.kind == PACKET_OVERFLOW) {
		walk_overflow(native->walk);
		resynchronize(native);
	} else if (packet.kind == PACKET_DISCARD) {
		walk_stop(native->walk, STOP_SILENCE);
		resynchronize(native);
	} else if (native->awaiting == AWAITING_INFO) {
		native->awaiting = packet.kind == PACKET_INFO ? AWAITING_CONTEXT : AWAITING_INFO;
	} else if (packet.has_context && !packet.context.is_64_bit) {
		return false;
	} else {
		follow_packet(native, &packet);
	}
	walk_skip(native->walk, before.left - native->parser.bytes.left);
	return true;
}

static struct etm_native start_native(const struct etm_session *session, struct etm_parser parser,
				      struct walk *walk)
{
	walk->format = etm_outcome_format(parser.unit);
	return (struct etm_native){.session = session, .walk = walk, .parser = parser};
}

/* False at code that is not AArch64. */
static bool decode_until(struct etm_native *native, const uint8_t *end)
{
	const struct cursor *bytes = &native->parser.bytes;
	while (bytes->left && bytes->at < end) {
		if (native->awaiting == AWAITING_NOTHING)
			follow_common_packets(native, end);
		if (bytes->at < end && !decode_packet(native))
			return false;
	}
	return true;
}

const char *etm_native_decode(const struct etm_session *session, const struct chunk *chunk,
			      const GArray *intervals, struct walk *walk)
{
	const struct trace_unit *unit = chunk->origin;
	if (unit_unsupported_feature(unit))
		return unit_unsupported_feature(unit);
	struct etm_native native = start_native(
		session, parser_over(chunk->bytes->data, chunk->bytes->len, unit), walk);
	ARRAY_FOREACH(struct etm_interval, interval, intervals) {
		walk_set_time(walk, interval->time);
		if (!decode_until(&native, chunk->bytes->data + interval->end))
			return "AArch32 code";
	}
	return NULL;
}

uint64_t etm_native_mismatches(const struct etm_session *session, struct etm_parser packets,
			       struct walk *walk)
{
	struct etm_native native = start_native(session, packets, walk);
	native.awaiting = AWAITING_NOTHING;
	decode_until(&native, packets.bytes.at + packets.bytes.left);
	const uint64_t *loss = walk->path->stats.loss;
	return loss[LOSS_BAD_PACKET] + loss[LOSS_UNMAPPED];
}
