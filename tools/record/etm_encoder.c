#include "tools/record/etm_encoder.h"

#include <string.h>

#include "core/base/cursor.h"

enum {
	HEADER_TRACE_INFO = 0x01,
	HEADER_TRACE_ON = 0x04,
	HEADER_EXCEPTION = 0x06,
	HEADER_ADDRESS_64_CONTEXT = 0x85,
	HEADER_ADDRESS_MATCH = 0x90,
	HEADER_ADDRESS_SHORT = 0x95,
	HEADER_ADDRESS_32 = 0x9a,
	HEADER_ADDRESS_64 = 0x9d,
	HEADER_ATOM_RUN = 0xc0,

	CONTEXT_AARCH64_EL0_NONSECURE = 0x30,
	ASYNC_ZEROS = 11,
	MIN_RUN = 3,
	MAX_RUN = 23,

	FRAME_SIZE = 16,
	FRAME_FLAGS = 15,
	NULL_TRACE_ID = 0,
};

void etm_encoder_init(struct etm_encoder *encoder)
{
	*encoder = (struct etm_encoder){.packets = g_string_new(NULL)};
}

void etm_encoder_clear(struct etm_encoder *encoder)
{
	g_string_free(encoder->packets, true);
}

static void put_byte(struct etm_encoder *encoder, uint8_t byte)
{
	g_string_append_c(encoder->packets, byte);
}

struct atom_packet {
	uint8_t header, count, atoms;
};

/* Returns the packet that takes most of the oldest atoms. */
static struct atom_packet pack_atoms(uint32_t atoms, unsigned count)
{
	static const struct atom_packet patterns[] = {
		{0xd5, 5, 0x00}, {0xd6, 5, 0x0a}, {0xd7, 5, 0x15}, {0xf5, 5, 0x1e},
		{0xdc, 4, 0x0e}, {0xdd, 4, 0x00}, {0xde, 4, 0x0a}, {0xdf, 4, 0x05},
	};
	static const uint8_t literal_headers[] = {[1] = 0xf6, [2] = 0xd8, [3] = 0xf8};

	/* A run of taken branches, then one of either kind. */
	unsigned run = MIN((unsigned)__builtin_ctz(~atoms), count - 1);
	if (run >= MIN_RUN) {
		bool ends_taken = atoms >> run & 1;
		return (struct atom_packet){
			.header = HEADER_ATOM_RUN | !ends_taken << 5 | (run - MIN_RUN),
			.count = run + 1,
		};
	}
	for (size_t i = 0; i < G_N_ELEMENTS(patterns); i++)
		if (patterns[i].count <= count &&
		    bit_field(atoms, patterns[i].count - 1, 0) == patterns[i].atoms)
			return patterns[i];
	count = MIN(count, G_N_ELEMENTS(literal_headers) - 1);
	return (struct atom_packet){.header = literal_headers[count] | (atoms & 7), .count = count};
}

static void put_oldest_atoms(struct etm_encoder *encoder)
{
	struct atom_packet packet = pack_atoms(encoder->atoms, encoder->atom_count);
	put_byte(encoder, packet.header);
	encoder->atoms >>= packet.count;
	encoder->atom_count -= packet.count;
}

void etm_put_atom(struct etm_encoder *encoder, bool taken)
{
	encoder->atoms |= (uint32_t)taken << encoder->atom_count++;
	if (encoder->atom_count > MAX_RUN)
		put_oldest_atoms(encoder);
}

static void flush_atoms(struct etm_encoder *encoder)
{
	while (encoder->atom_count)
		put_oldest_atoms(encoder);
}

static void put_header(struct etm_encoder *encoder, uint8_t header)
{
	flush_atoms(encoder);
	put_byte(encoder, header);
}

static void remember(struct etm_encoder *encoder, uint64_t address)
{
	encoder->history[2] = encoder->history[1];
	encoder->history[1] = encoder->history[0];
	encoder->history[0] = address;
}

static void put_long_address(struct etm_encoder *encoder, uint8_t header, uint64_t address,
			     unsigned bits)
{
	put_header(encoder, header);
	put_byte(encoder, bit_field(address, 8, 2));
	put_byte(encoder, bit_field(address, 15, 9));
	for (unsigned low = 16; low < bits; low += 8)
		put_byte(encoder, address >> low);
}

static void put_shortest_address(struct etm_encoder *encoder, uint64_t address)
{
	for (size_t i = 0; i < G_N_ELEMENTS(encoder->history); i++) {
		if (encoder->history[i] == address) {
			put_header(encoder, HEADER_ADDRESS_MATCH + i);
			return;
		}
	}
	uint64_t changed = address ^ encoder->history[0];
	if (changed >> 32) {
		put_long_address(encoder, HEADER_ADDRESS_64, address, 64);
	} else if (changed >> 17) {
		put_long_address(encoder, HEADER_ADDRESS_32, address, 32);
	} else {
		bool has_second_byte = changed >> 9;
		put_header(encoder, HEADER_ADDRESS_SHORT);
		put_byte(encoder, has_second_byte << 7 | bit_field(address, 8, 2));
		if (has_second_byte)
			put_byte(encoder, bit_field(address, 16, 9));
	}
}

void etm_put_address(struct etm_encoder *encoder, uint64_t address)
{
	put_shortest_address(encoder, address);
	remember(encoder, address);
}

void etm_put_sync(struct etm_encoder *encoder)
{
	for (int i = 0; i < ASYNC_ZEROS; i++)
		put_header(encoder, 0);
	put_byte(encoder, 0x80);

	put_header(encoder, HEADER_TRACE_INFO);
	put_byte(encoder, 1); /* one section follows, */
	put_byte(encoder, 0); /* which turns no option on */
	memset(encoder->history, 0, sizeof(encoder->history));
}

void etm_put_context(struct etm_encoder *encoder, uint64_t address)
{
	put_long_address(encoder, HEADER_ADDRESS_64_CONTEXT, address, 64);
	put_byte(encoder, CONTEXT_AARCH64_EL0_NONSECURE);
	remember(encoder, address);
}

void etm_put_trace_on(struct etm_encoder *encoder, uint64_t address)
{
	put_header(encoder, HEADER_TRACE_ON);
	etm_put_context(encoder, address);
}

void etm_put_exception(struct etm_encoder *encoder, enum etm_exception type, uint64_t address)
{
	put_header(encoder, HEADER_EXCEPTION);
	put_byte(encoder, type << 1 | 1); /* bit 0: a plain return address follows */
	etm_put_address(encoder, address);
}

/*
 * An even byte of a frame is a new trace ID if bit 0 is set, else data whose bit 0 is in the flags.
 * After an ID, a set flag leaves the next byte with the old one. Padding has the null ID.
 */
static void fill_frame(uint8_t *frame, unsigned from, struct cursor *data)
{
	for (unsigned i = from; i < FRAME_FLAGS && (data->left || i % 2 == 0); i++) {
		bool fits_after_id = data->left == 1 && i + 1 < FRAME_FLAGS;
		if (i % 2) {
			frame[i] = cursor_u8(data);
		} else if (!data->left || fits_after_id) {
			frame[i] = NULL_TRACE_ID << 1 | 1;
			frame[FRAME_FLAGS] |= fits_after_id << i / 2;
		} else {
			uint8_t byte = cursor_u8(data);
			frame[i] = byte & ~1;
			frame[FRAME_FLAGS] |= (byte & 1) << i / 2;
		}
	}
}

GString *etm_take_frames(struct etm_encoder *encoder, uint8_t trace_id)
{
	flush_atoms(encoder);
	GString *frames = g_string_new(NULL);
	struct cursor data = cursor_over(encoder->packets->str, encoder->packets->len);
	while (data.left) {
		bool is_first = !frames->len;
		uint8_t frame[FRAME_SIZE] = {is_first ? trace_id << 1 | 1 : 0};
		fill_frame(frame, is_first, &data);
		g_string_append_len(frames, (const char *)frame, FRAME_SIZE);
	}
	g_string_truncate(encoder->packets, 0);
	return frames;
}
