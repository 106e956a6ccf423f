/* ETMv4 packets for AArch64 code at EL0, and the CoreSight frames around them. */
#include <string.h>

#include "core/base/cursor.h"
#include "recorder/encoders/protocol.h"

enum {
	HEADER_TRACE_INFO = 0x01,
	HEADER_TIMESTAMP = 0x02,
	HEADER_TRACE_ON = 0x04,
	HEADER_EXCEPTION = 0x06,
	HEADER_ADDRESS_64_CONTEXT = 0x85,
	HEADER_ADDRESS_MATCH = 0x90,
	HEADER_ADDRESS_SHORT = 0x95,
	HEADER_ADDRESS_32 = 0x9a,
	HEADER_ADDRESS_64 = 0x9d,
	HEADER_ATOM_RUN = 0xc0,

	CONTEXT_AARCH64_EL0_NONSECURE = 0x30,
	CONTEXT_HAS_ID = 0x80,
	ASYNC_ZEROS = 11,
	MIN_RUN = 3,
	MAX_RUN = 23,
	LONGEST_PATTERN = 5,
	TIMESTAMP_GROUPS = 8,

	FRAME_SIZE = 16,
	FRAME_FLAGS = 15,
	NULL_TRACE_ID = 0,
	TRACE_ID = 0x10,

	CONFIG_CONTEXT_ID = 1 << 14,
	CONFIG_TIMESTAMPS = 1 << 28,
};

/* One Cortex-A53 trace unit with timestamps, for which perf also needs the thread as context ID. */
static const uint64_t trace_info[] = {
	1,			      /* header version */
	(uint64_t)PMU_TYPE << 32 | 1, /* and the number of CPUs */
	0,			      /* not snapshot mode */
	0x4040404040404040,	      /* ETMv4 */
	2047,	    /* CPU; perf 6.12 crashes on more threads than this number allows CPUs */
	8,	    /* the number of registers */
	0x841,	    /* TRCCONFIGR */
	TRACE_ID,   /* TRCTRACEIDR */
	0x28000ea1, /* TRCIDR0 */
	0x4100f403, /* TRCIDR1 */
	0x488,	    /* TRCIDR2 */
	0,	    /* TRCIDR8 */
	0xcc,	    /* TRCAUTHSTATUS */
	1,	    /* timestamps are on the records' clock */
};

struct etm_encoder {
	struct encoder base;
	uint64_t history[3];
};

static struct etm_encoder *etm_of(struct encoder *encoder)
{
	return (struct etm_encoder *)encoder;
}

struct atom_packet {
	uint8_t header, count;
};

/* Returns the packet that takes most of `count` atoms, of which bit 0 is the oldest. */
static struct atom_packet choose_pattern(unsigned atoms, unsigned count)
{
	static const struct {
		uint8_t header, count, atoms;
	} patterns[] = {
		{0xd5, 5, 0x00}, {0xd6, 5, 0x0a}, {0xd7, 5, 0x15}, {0xf5, 5, 0x1e},
		{0xdc, 4, 0x0e}, {0xdd, 4, 0x00}, {0xde, 4, 0x0a}, {0xdf, 4, 0x05},
	};
	static const uint8_t literal_headers[] = {[1] = 0xf6, [2] = 0xd8, [3] = 0xf8};
	for (size_t i = 0; i < G_N_ELEMENTS(patterns); i++)
		if (patterns[i].count <= count &&
		    bit_field(atoms, patterns[i].count - 1, 0) == patterns[i].atoms)
			return (struct atom_packet){patterns[i].header, patterns[i].count};
	count = MIN(count, G_N_ELEMENTS(literal_headers) - 1);
	return (struct atom_packet){literal_headers[count] | (atoms & 7), count};
}

/* By the number of atoms, and by those atoms with the oldest as the highest bit. */
static struct atom_packet short_packets[LONGEST_PATTERN + 1][1 << LONGEST_PATTERN];

__attribute__((constructor)) static void list_short_packets(void)
{
	for (unsigned atoms = 0; atoms < 1 << LONGEST_PATTERN; atoms++) {
		unsigned reversed = 0;
		for (unsigned i = 0; i < LONGEST_PATTERN; i++)
			reversed = reversed << 1 | (atoms >> i & 1);
		for (unsigned count = 1; count <= LONGEST_PATTERN; count++)
			short_packets[count][reversed] = choose_pattern(atoms, count);
	}
}

/* Here bit 63 is the oldest, and zeros follow the last. */
static struct atom_packet pack_atoms(uint64_t atoms, unsigned count)
{
	/* A run of taken branches, then one of either kind. */
	unsigned run = MIN(MIN((unsigned)__builtin_clzll(~atoms), count - 1), MAX_RUN);
	bool ends_taken = atoms << run >> 63;
	struct atom_packet of_run = {HEADER_ATOM_RUN | !ends_taken << 5 | (run - MIN_RUN), run + 1};
	struct atom_packet of_pattern =
		short_packets[MIN(count, LONGEST_PATTERN)][atoms >> (64 - LONGEST_PATTERN)];
	return run >= MIN_RUN ? of_run : of_pattern;
}

static void put_atoms(struct encoder *encoder, uint64_t outcomes)
{
	unsigned count = count_outcomes(outcomes);
	for (uint64_t atoms = outcomes << (63 - count) << 1; count;) {
		struct atom_packet packet = pack_atoms(atoms, count);
		put_byte(encoder, packet.header);
		atoms <<= packet.count;
		count -= packet.count;
	}
}

static void put_header(struct etm_encoder *etm, uint8_t header)
{
	put_byte(&etm->base, header);
}

/* A packet replaces only the low bits of the last, and time never goes back. */
static void put_time(struct encoder *encoder, uint64_t time)
{
	put_byte(encoder, HEADER_TIMESTAMP);
	for (unsigned groups = 1; time >> 7 && groups < TIMESTAMP_GROUPS; groups++, time >>= 7)
		put_byte(encoder, 0x80 | bit_field(time, 6, 0));
	put_byte(encoder, bit_field(time, 6, 0));
}

static void remember(struct etm_encoder *etm, uint64_t address)
{
	etm->history[2] = etm->history[1];
	etm->history[1] = etm->history[0];
	etm->history[0] = address;
}

static void put_long_address(struct etm_encoder *etm, uint8_t header, uint64_t address,
			     unsigned bits)
{
	put_header(etm, header);
	put_bytes(&etm->base,
		  address >> 16 << 16 | bit_field(address, 15, 9) << 8 | bit_field(address, 8, 2),
		  bits / 8);
}

static void put_shortest_address(struct etm_encoder *etm, uint64_t address)
{
	for (size_t i = 0; i < G_N_ELEMENTS(etm->history); i++) {
		if (etm->history[i] == address) {
			put_header(etm, HEADER_ADDRESS_MATCH + i);
			return;
		}
	}
	uint64_t changed = address ^ etm->history[0];
	if (changed >> 32) {
		put_long_address(etm, HEADER_ADDRESS_64, address, 64);
	} else if (changed >> 17) {
		put_long_address(etm, HEADER_ADDRESS_32, address, 32);
	} else {
		bool has_second_byte = changed >> 9;
		put_bytes(&etm->base,
			  bit_field(address, 16, 9) << 16 | has_second_byte << 15 |
				  bit_field(address, 8, 2) << 8 | HEADER_ADDRESS_SHORT,
			  2 + has_second_byte);
	}
}

static void put_address(struct encoder *encoder, uint64_t address)
{
	put_shortest_address(etm_of(encoder), address);
	remember(etm_of(encoder), address);
}

/* The time follows the first address, which dates the code from there. */
static void put_sync(struct encoder *encoder, G_GNUC_UNUSED uint64_t time)
{
	struct etm_encoder *etm = etm_of(encoder);
	for (int i = 0; i < ASYNC_ZEROS; i++)
		put_header(etm, 0);
	put_byte(&etm->base, 0x80);

	put_header(etm, HEADER_TRACE_INFO);
	put_byte(&etm->base, 1); /* one section follows, */
	put_byte(&etm->base, 0); /* which turns no option on */
	memset(etm->history, 0, sizeof(etm->history));
}

static void put_context(struct etm_encoder *etm, uint64_t address)
{
	put_long_address(etm, HEADER_ADDRESS_64_CONTEXT, address, 64);
	put_byte(&etm->base, CONTEXT_AARCH64_EL0_NONSECURE | CONTEXT_HAS_ID);
	put_bytes(&etm->base, etm->base.tid, sizeof(etm->base.tid));
	remember(etm, address);
}

static void put_sync_at(struct encoder *encoder, uint64_t address, uint64_t time)
{
	put_sync(encoder, time);
	put_context(etm_of(encoder), address);
	put_time(encoder, time);
}

static void put_trace_on(struct encoder *encoder, uint64_t address, uint64_t time)
{
	put_header(etm_of(encoder), HEADER_TRACE_ON);
	put_context(etm_of(encoder), address);
	put_time(encoder, time);
}

static void put_exception(struct encoder *encoder, enum departure why, uint64_t address,
			  uint64_t time)
{
	static const uint8_t types[] = {
		[DEPARTURE_SYSCALL] = 2,    /* call */
		[DEPARTURE_FAULT] = 12,	    /* data fault */
		[DEPARTURE_INTERRUPT] = 14, /* IRQ */
	};
	put_header(etm_of(encoder), HEADER_EXCEPTION);
	put_byte(encoder, types[why] << 1 | 1); /* bit 0: a plain return address follows */
	put_address(encoder, address);
	put_time(encoder, time);
}

/* No packet says so: the next one is a trace-on. */
static void put_pause(struct encoder *encoder, G_GNUC_UNUSED uint64_t address, uint64_t time)
{
	put_time(encoder, time);
}

static void put_wait(struct encoder *encoder, G_GNUC_UNUSED uint64_t address, uint64_t from,
		     uint64_t until)
{
	put_time(encoder, from);
	put_time(encoder, until);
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

/* The same for a frame of nothing but data, four even bytes at a time. */
static void fill_whole_frame(uint8_t *frame, struct cursor *data)
{
	const uint64_t low_bits = 0x0001000100010001, gather = 0x0001000200040008;
	memcpy(frame, cursor_take(data, FRAME_FLAGS), FRAME_FLAGS);
	unsigned flags = 0;
	for (size_t half = 0; half < 2; half++) {
		uint64_t word = load_u64(frame + 8 * half);
		flags |= (word & low_bits) * gather >> 48 << 4 * half;
		word = GUINT64_TO_LE(word & ~low_bits);
		memcpy(frame + 8 * half, &word, sizeof(word));
	}
	frame[FRAME_FLAGS] = flags;
}

static GString *framed_packets(const struct encoder *encoder)
{
	GString *frames = g_string_new(NULL);
	struct cursor data = cursor_over(encoder->packets->str, encoder->packets->len);
	while (data.left) {
		bool is_first = !frames->len;
		uint8_t frame[FRAME_SIZE] = {is_first ? TRACE_ID << 1 | 1 : 0};
		if (is_first || data.left < FRAME_FLAGS)
			fill_frame(frame, is_first, &data);
		else
			fill_whole_frame(frame, &data);
		g_string_append_len(frames, (const char *)frame, FRAME_SIZE);
	}
	/* With timestamps, perf stops decoding as soon as it has taken in the last frame. */
	const char padding[FRAME_SIZE] = {NULL_TRACE_ID << 1 | 1};
	return frames->len ? g_string_append_len(frames, padding, FRAME_SIZE) : frames;
}

const struct protocol etm_protocol = {
	.kind = TRACE_CORESIGHT,
	.info = trace_info,
	.info_count = G_N_ELEMENTS(trace_info),
	.config = CONFIG_CONTEXT_ID | CONFIG_TIMESTAMPS,
	.flows_with_outcomes = 1U << FLOW_BARRIER | ~0U << FLOW_JUMP,
	/* perf drops the target of a branch just before an interrupt. */
	.interrupt_delay = 4,
	.encoder_size = sizeof(struct etm_encoder),
	.sync = put_sync,
	.sync_at = put_sync_at,
	.arrive = put_trace_on,
	.outcomes = put_atoms,
	.target = put_address,
	.depart = put_exception,
	.pause = put_pause,
	.wait = put_wait,
	.payload = framed_packets,
};
