/* Intel PT packets for 64-bit user code, with return compression and without timing. */
#include "recorder/encoders/protocol.h"

enum {
	PACKET_PAD = 0x00,
	PACKET_EXTENDED = 0x02,
	PACKET_MODE = 0x99,
	EXTENDED_PSBEND = 0x23,
	EXTENDED_PSB = 0x82,
	PSB_REPEATS = 8,
	MODE_EXEC_64 = 0x01,

	TNT_BITS = 6,
	RETURN_STACK_DEPTH = 64,
	PAYLOAD_ALIGNMENT = 8,

	CONFIG_PASS_THROUGH = 1 << 0,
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
	PMU_TYPE,  /* of the event */
	0,	   /* time: shift, */
	1,	   /* multiplier, */
	0,	   /* zero, */
	0,	   /* and that these do not apply */
	1 << 10,   /* the config's bit for TSC */
	1 << 11,   /* and for no return compression */
	0,	   /* no switch events */
	0,	   /* not snapshot mode */
	0,	   /* not per CPU */
	1 << 9,	   /* the config's bits for MTC */
	0xf << 14, /* and its period */
	0,	   /* TSC:CTC numerator */
	0,	   /* and denominator */
	1 << 1,	   /* the config's bit for CYC */
	0,	   /* maximum non-turbo ratio */
	0,	   /* the length of the address filter */
};

struct pt_encoder {
	struct encoder base;
	uint8_t outcomes; /* not yet in a packet; bit 0 is the newest */
	unsigned outcome_count;
	uint64_t last_ip;
	bool owes_mode;

	/* A ring, of which the `depth` entries up to `top` are on every decoder's stack too. */
	uint64_t returns[RETURN_STACK_DEPTH];
	unsigned top, depth;
};

static struct pt_encoder *pt_of(struct encoder *encoder)
{
	return (struct pt_encoder *)encoder;
}

static void flush_outcomes(struct pt_encoder *pt)
{
	if (pt->outcome_count)
		put_byte(&pt->base, (1 << pt->outcome_count | pt->outcomes) << 1);
	pt->outcomes = pt->outcome_count = 0;
}

static void put_outcome(struct pt_encoder *pt, bool taken)
{
	pt->outcomes = pt->outcomes << 1 | taken;
	if (++pt->outcome_count == TNT_BITS)
		flush_outcomes(pt);
}

static void put_pair(struct pt_encoder *pt, uint8_t first, uint8_t second)
{
	flush_outcomes(pt);
	put_byte(&pt->base, first);
	put_byte(&pt->base, second);
}

static void put_ip_as(struct pt_encoder *pt, enum ip_packet packet, enum ip_form form, uint64_t ip)
{
	flush_outcomes(pt);
	put_byte(&pt->base, form << 5 | packet);
	for (unsigned low = 0; low < 16 * form; low += 8)
		put_byte(&pt->base, ip >> low);
	if (form != IP_SUPPRESSED)
		pt->last_ip = ip;
}

static void put_ip(struct pt_encoder *pt, enum ip_packet packet, uint64_t ip)
{
	uint64_t changed = ip ^ pt->last_ip;
	if (changed >> 32)
		put_ip_as(pt, packet, IP_SIGN_EXTENDED_48, ip);
	else
		put_ip_as(pt, packet, changed >> 16 ? IP_UPDATE_32 : IP_UPDATE_16, ip);
}

static void put_psb(struct pt_encoder *pt)
{
	for (int i = 0; i < PSB_REPEATS; i++)
		put_pair(pt, PACKET_EXTENDED, EXTENDED_PSB);
	pt->last_ip = 0;
	pt->depth = 0;
}

static void put_sync(struct encoder *encoder)
{
	struct pt_encoder *pt = pt_of(encoder);
	put_psb(pt);
	put_pair(pt, PACKET_EXTENDED, EXTENDED_PSBEND);
	pt->owes_mode = true;
}

static void put_sync_at(struct encoder *encoder, uint64_t address)
{
	struct pt_encoder *pt = pt_of(encoder);
	put_psb(pt);
	put_pair(pt, PACKET_MODE, MODE_EXEC_64);
	/* perf misreads a shorter form here. */
	put_ip_as(pt, PACKET_FUP, IP_SIGN_EXTENDED_48, address);
	put_pair(pt, PACKET_EXTENDED, EXTENDED_PSBEND);
}

static void put_arrival(struct encoder *encoder, uint64_t address)
{
	struct pt_encoder *pt = pt_of(encoder);
	if (pt->owes_mode)
		put_pair(pt, PACKET_MODE, MODE_EXEC_64);
	pt->owes_mode = false;
	put_ip(pt, PACKET_TIP_PGE, address);
}

static void push_return(struct pt_encoder *pt, uint64_t address)
{
	pt->returns[++pt->top % RETURN_STACK_DEPTH] = address;
	pt->depth = MIN(pt->depth + 1, RETURN_STACK_DEPTH);
}

/* At an uncompressed return perf pops its stack and libipt does not, so nothing older is safe. */
static bool compresses_return(struct pt_encoder *pt, uint64_t target)
{
	bool matches = pt->depth && pt->returns[pt->top-- % RETURN_STACK_DEPTH] == target;
	pt->depth = matches ? pt->depth - 1 : 0;
	return matches;
}

static bool put_step(struct encoder *encoder, const struct step *step)
{
	struct pt_encoder *pt = pt_of(encoder);
	/* A direct call of the next instruction only reads its address, and never returns. */
	if (step->flow == FLOW_INDIRECT_CALL ||
	    (step->flow == FLOW_CALL && step->target != step->fall_through))
		push_return(pt, step->fall_through);

	if (step->conditional || (step->flow == FLOW_RETURN && compresses_return(pt, step->target)))
		put_outcome(pt, step_is_taken(step));
	else if (flow_is_indirect(step->flow))
		put_ip(pt, PACKET_TIP, step->target);
	else
		return false;
	return true;
}

static void put_departure(struct encoder *encoder, enum departure why, uint64_t address)
{
	struct pt_encoder *pt = pt_of(encoder);
	if (why != DEPARTURE_SYSCALL)
		put_ip(pt, PACKET_FUP, address);
	put_ip_as(pt, PACKET_TIP_PGD, IP_SUPPRESSED, 0);
}

static void put_pause(struct encoder *encoder, uint64_t address)
{
	put_departure(encoder, DEPARTURE_INTERRUPT, address);
	pt_of(encoder)->depth = 0;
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
	.config = CONFIG_PASS_THROUGH | CONFIG_BRANCH,
	.encoder_size = sizeof(struct pt_encoder),
	.sync = put_sync,
	.sync_at = put_sync_at,
	.arrive = put_arrival,
	.step = put_step,
	.depart = put_departure,
	.pause = put_pause,
	.payload = padded_packets,
};
