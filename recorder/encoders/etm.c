/* ETMv4 packets for AArch64 code at EL0, and the CoreSight frames around them. */
#include <string.h>

#include "core/base/cursor.h"
#include "recorder/encoders/protocol.h"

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
	TRACE_ID = 0x10,
};

/* One Cortex-A53 trace unit with every option off. */
static const uint64_t trace_info[] = {
	1,			      /* header version */
	(uint64_t)PMU_TYPE << 32 | 1, /* and the number of CPUs */
	0,			      /* not snapshot mode */
	0x4040404040404040,	      /* ETMv4 */
	0,			      /* CPU */
	7,			      /* the number of registers */
	1,			      /* TRCCONFIGR */
	TRACE_ID,		      /* TRCTRACEIDR */
	0x28000ea1,		      /* TRCIDR0 */
	0x4100f403,		      /* TRCIDR1 */
	0x488,			      /* TRCIDR2 */
	0,			      /* TRCIDR8 */
	0xcc,			      /* TRCAUTHSTATUS */
};

struct etm_encoder {
	struct encoder base;
	uint32_t atoms; /* not yet in a packet; bit 0 is the oldest */
	unsigned atom_count;
	uint64_t history[3];
};

static struct etm_encoder *etm_of(struct encoder *encoder)
{
	return (struct etm_encoder *)encoder;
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

static void put_oldest_atoms(struct etm_encoder *etm)
{
	struct atom_packet packet = pack_atoms(etm->atoms, etm->atom_count);
	put_byte(&etm->base, packet.header);
	etm->atoms >>= packet.count;
	etm->atom_count -= packet.count;
}

static void put_atom(struct etm_encoder *etm, bool taken)
{
	etm->atoms |= (uint32_t)taken << etm->atom_count++;
	if (etm->atom_count > MAX_RUN)
		put_oldest_atoms(etm);
}

static void flush_atoms(struct etm_encoder *etm)
{
	while (etm->atom_count)
		put_oldest_atoms(etm);
}

static void put_header(struct etm_encoder *etm, uint8_t header)
{
	flush_atoms(etm);
	put_byte(&etm->base, header);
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
	put_byte(&etm->base, bit_field(address, 8, 2));
	put_byte(&etm->base, bit_field(address, 15, 9));
	for (unsigned low = 16; low < bits; low += 8)
		put_byte(&etm->base, address >> low);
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
		put_header(etm, HEADER_ADDRESS_SHORT);
		put_byte(&etm->base, has_second_byte << 7 | bit_field(address, 8, 2));
		if (has_second_byte)
			put_byte(&etm->base, bit_field(address, 16, 9));
	}
}

static void put_address(struct etm_encoder *etm, uint64_t address)
{
	put_shortest_address(etm, address);
	remember(etm, address);
}

static void put_sync(struct encoder *encoder)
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
	put_byte(&etm->base, CONTEXT_AARCH64_EL0_NONSECURE);
	remember(etm, address);
}

static void put_sync_at(struct encoder *encoder, uint64_t address)
{
	put_sync(encoder);
	put_context(etm_of(encoder), address);
}

static void put_trace_on(struct encoder *encoder, uint64_t address)
{
	put_header(etm_of(encoder), HEADER_TRACE_ON);
	put_context(etm_of(encoder), address);
}

static bool put_step(struct encoder *encoder, const struct step *step)
{
	if (!flow_is_branch(step->flow) && step->flow != FLOW_BARRIER)
		return false;
	put_atom(etm_of(encoder), step_is_taken(step));
	if (flow_is_indirect(step->flow))
		put_address(etm_of(encoder), step->target);
	return true;
}

static void put_exception(struct encoder *encoder, enum departure why, uint64_t address)
{
	static const uint8_t types[] = {
		[DEPARTURE_SYSCALL] = 2,    /* call */
		[DEPARTURE_FAULT] = 12,	    /* data fault */
		[DEPARTURE_INTERRUPT] = 14, /* IRQ */
	};
	put_header(etm_of(encoder), HEADER_EXCEPTION);
	put_byte(encoder, types[why] << 1 | 1); /* bit 0: a plain return address follows */
	put_address(etm_of(encoder), address);
}

/* No packet says so: the next one is a trace-on. */
static void put_pause(struct encoder *encoder, G_GNUC_UNUSED uint64_t address)
{
	flush_atoms(etm_of(encoder));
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

static GString *framed_packets(const struct encoder *encoder)
{
	GString *frames = g_string_new(NULL);
	struct cursor data = cursor_over(encoder->packets->str, encoder->packets->len);
	while (data.left) {
		bool is_first = !frames->len;
		uint8_t frame[FRAME_SIZE] = {is_first ? TRACE_ID << 1 | 1 : 0};
		fill_frame(frame, is_first, &data);
		g_string_append_len(frames, (const char *)frame, FRAME_SIZE);
	}
	return frames;
}

const struct protocol etm_protocol = {
	.kind = TRACE_CORESIGHT,
	.info = trace_info,
	.info_count = G_N_ELEMENTS(trace_info),
	/* perf drops the target of a branch just before an interrupt. */
	.interrupt_delay = 4,
	.encoder_size = sizeof(struct etm_encoder),
	.sync = put_sync,
	.sync_at = put_sync_at,
	.arrive = put_trace_on,
	.step = put_step,
	.depart = put_exception,
	.pause = put_pause,
	.payload = framed_packets,
};
