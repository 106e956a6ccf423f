/* Intel PT packets for 64-bit user code, with return compression and timestamps. */
#include "recorder/encoders/protocol.h"

enum {
	PACKET_PAD = 0x00,
	PACKET_EXTENDED = 0x02,
	PACKET_TSC = 0x19,
	PACKET_MODE = 0x99,
	EXTENDED_PSBEND = 0x23,
	EXTENDED_PSB = 0x82,
	PSB_REPEATS = 8,
	MODE_EXEC_64 = 0x01,

	TNT_BITS = 6,
	PAYLOAD_ALIGNMENT = 8,

	CONFIG_PASS_THROUGH = 1 << 0,
	CONFIG_TSC = 1 << 10,
	CONFIG_BRANCH = 1 << 13,
};

enum ip_packet {
	PACKET_TIP_PGD = 0x01,
	PACKET_TIP = 0x0d,
	PACKET_TIP_PGE = 0x11,
	PACKET_FUP = 0x1d,
};

/* How many 16-bit words of the address a packet holds. */
enum ip_form {
	IP_SUPPRESSED,
	IP_UPDATE_16,
	IP_UPDATE_32,
	IP_SIGN_EXTENDED_48,
};

static const uint64_t trace_info[] = {
	PMU_TYPE,   /* of the event */
	0,	    /* time: shift, */
	1,	    /* multiplier, */
	0,	    /* zero, */
	1,	    /* and that these apply */
	CONFIG_TSC, /* the config's bit for TSC */
	1 << 11,    /* and for no return compression */
	0,	    /* no switch events */
	0,	    /* not snapshot mode */
	0,	    /* not per CPU */
	1 << 9,	    /* the config's bits for MTC */
	0xf << 14,  /* and its period */
	0,	    /* TSC:CTC numerator */
	0,	    /* and denominator */
	1 << 1,	    /* the config's bit for CYC */
	0,	    /* maximum non-turbo ratio */
	0,	    /* the length of the address filter */
};

struct pt_encoder {
	struct encoder base;
	uint64_t last_ip;
	bool owes_mode;
};

static struct pt_encoder *pt_of(struct encoder *encoder)
{
	return (struct pt_encoder *)encoder;
}

static void put_outcomes(struct encoder *encoder, uint64_t outcomes)
{
	for (unsigned left = count_outcomes(outcomes); left;) {
		unsigned count = MIN(left, TNT_BITS), stop = 1U << count;
		left -= count;
		put_byte(encoder, (stop | (outcomes >> left & (stop - 1))) << 1);
	}
}

static void put_pair(struct encoder *encoder, uint8_t first, uint8_t second)
{
	put_bytes(encoder, second << 8 | first, 2);
}

static void put_time(struct encoder *encoder, uint64_t time)
{
	put_bytes(encoder, time << 8 | PACKET_TSC, 8);
}

static void put_ip_as(struct encoder *encoder, enum ip_packet packet, enum ip_form form,
		      uint64_t ip)
{
	put_bytes(encoder, ip << 8 | form << 5 | packet, 1 + 2 * form);
	pt_of(encoder)->last_ip = ip;
}

static void put_ip(struct encoder *encoder, enum ip_packet packet, uint64_t ip)
{
	uint64_t changed = ip ^ pt_of(encoder)->last_ip;
	put_ip_as(encoder, packet, IP_UPDATE_16 + (changed >> 16 != 0) + (changed >> 32 != 0), ip);
}

static void put_target(struct encoder *encoder, uint64_t address)
{
	put_ip(encoder, PACKET_TIP, address);
}

static void put_psb(struct encoder *encoder, uint64_t time)
{
	for (int i = 0; i < PSB_REPEATS; i++)
		put_pair(encoder, PACKET_EXTENDED, EXTENDED_PSB);
	put_time(encoder, time);
	pt_of(encoder)->last_ip = 0;
}

static void put_sync(struct encoder *encoder, uint64_t time)
{
	put_psb(encoder, time);
	put_pair(encoder, PACKET_EXTENDED, EXTENDED_PSBEND);
	pt_of(encoder)->owes_mode = true;
}

static void put_sync_at(struct encoder *encoder, uint64_t address, uint64_t time)
{
	put_psb(encoder, time);
	put_pair(encoder, PACKET_MODE, MODE_EXEC_64);
	/* perf misreads a shorter form here. */
	put_ip_as(encoder, PACKET_FUP, IP_SIGN_EXTENDED_48, address);
	put_pair(encoder, PACKET_EXTENDED, EXTENDED_PSBEND);
}

static void put_arrival(struct encoder *encoder, uint64_t address, uint64_t time)
{
	struct pt_encoder *pt = pt_of(encoder);
	put_time(encoder, time);
	if (pt->owes_mode)
		put_pair(encoder, PACKET_MODE, MODE_EXEC_64);
	pt->owes_mode = false;
	put_ip(encoder, PACKET_TIP_PGE, address);
}

static void put_departure(struct encoder *encoder, enum departure why, uint64_t address,
			  uint64_t time)
{
	put_time(encoder, time);
	if (why != DEPARTURE_SYSCALL)
		put_ip(encoder, PACKET_FUP, address);
	put_byte(encoder, IP_SUPPRESSED << 5 | PACKET_TIP_PGD);
}

static void put_pause(struct encoder *encoder, uint64_t address, uint64_t time)
{
	put_departure(encoder, DEPARTURE_INTERRUPT, address, time);
}

static void put_wait(struct encoder *encoder, uint64_t address, uint64_t from, uint64_t until)
{
	put_pause(encoder, address, from);
	put_arrival(encoder, address, until);
}

static GString *padded_packets(const struct encoder *encoder)
{
	GString *payload = g_string_new_len(encoder->packets->str, encoder->packets->len);
	while (payload->len % PAYLOAD_ALIGNMENT)
		g_string_append_c(payload, PACKET_PAD);
	return payload;
}

const struct protocol pt_protocol = {
	.kind = TRACE_INTEL_PT,
	.info = trace_info,
	.info_count = G_N_ELEMENTS(trace_info),
	.config = CONFIG_PASS_THROUGH | CONFIG_TSC | CONFIG_BRANCH,
	.compresses_returns = true,
	.encoder_size = sizeof(struct pt_encoder),
	.sync = put_sync,
	.sync_at = put_sync_at,
	.arrive = put_arrival,
	.outcomes = put_outcomes,
	.target = put_target,
	.depart = put_departure,
	.pause = put_pause,
	.wait = put_wait,
	.payload = padded_packets,
};
