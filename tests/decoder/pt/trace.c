#include "tests/decoder/pt/trace.h"

enum {
	TRACE_INTEL_PT = 1,
	MTC_PERIOD_BIT = 14,
	CORE_RATIO = 40,
	MAX_CPUS = 8
};

static GByteArray *trace;
static GArray *info;
static uint64_t last_address, positions[MAX_CPUS + 1];

GArray *pt_info_words(struct pt_setup setup)
{
	size_t length = setup.filter ? strlen(setup.filter) : 0;
	const uint64_t clock[] = {PT_PMU, 0, 1, 0, true};
	const uint64_t modes[] = {PT_CONFIG_TSC, PT_CONFIG_NO_RETURN_COMPRESSION, setup.switch_mode,
				  setup.is_snapshot, setup.switch_mode != 0};
	const uint64_t timing[] = {
		1 << 9, 0xf << MTC_PERIOD_BIT, PT_TSC_PER_CRYSTAL, 1, 1 << 1, setup.nominal_ratio,
		length};
	info = g_array_set_size(info ?: g_array_new(false, true, sizeof(uint64_t)), 0);
	g_array_append_vals(info, clock, G_N_ELEMENTS(clock));
	g_array_append_vals(info, modes, G_N_ELEMENTS(modes));
	g_array_append_vals(info, timing, G_N_ELEMENTS(timing));
	if (length) {
		g_array_set_size(info, PT_INFO_WORDS + length / 8 + 1);
		memcpy(&g_array_index(info, uint64_t, PT_INFO_WORDS), setup.filter, length);
	}
	return g_array_set_size(info, setup.words ?: info->len);
}

void pt_begin(struct pt_setup setup)
{
	perf_begin((struct perf_layout){.is_pipe = setup.is_pipe,
					.lacks_time = setup.lacks_time,
					.type = PT_PMU,
					.config = setup.config | PT_MTC_SHIFT << MTC_PERIOD_BIT});
	const GArray *words = pt_info_words(setup);
	perf_trace_info(TRACE_INTEL_PT, (const uint64_t *)words->data, words->len);
	trace = g_byte_array_set_size(trace ?: g_byte_array_new(), 0);
	memset(positions, 0, sizeof(positions));
}

GByteArray *pt_bytes(void)
{
	return trace;
}

void pt_flush(struct origin owner, uint64_t aux_flags)
{
	uint64_t *position = &positions[owner.cpu + 1];
	perf_announce(owner, *position, trace->len, aux_flags);
	perf_payload(owner, *position, trace->data, trace->len);
	*position += trace->len;
	g_byte_array_set_size(trace, 0);
}

void pt_put(struct pt_packet packet)
{
	uint8_t bytes[32];
	struct pt_config config;
	pt_config_init(&config);
	config.begin = bytes;
	config.end = bytes + sizeof(bytes);
	struct pt_encoder *encoder = pt_alloc_encoder(&config);
	int size = pt_enc_next(encoder, &packet);
	pt_free_encoder(encoder);
	REQUIRE(size > 0);
	g_byte_array_append(trace, bytes, size);
	if (packet.type == ppt_psb || packet.type == ppt_ovf)
		last_address = 0;
}

static bool can_compress(uint64_t address, enum pt_ip_compression compression)
{
	switch (compression) {
	case pt_ipc_update_16:
		return address >> 16 == last_address >> 16;
	case pt_ipc_update_32:
		return address >> 32 == last_address >> 32;
	case pt_ipc_sext_48:
		return (int64_t)(address << 16) >> 16 == (int64_t)address;
	case pt_ipc_update_48:
		return address >> 48 == last_address >> 48;
	default:
		return compression == pt_ipc_full;
	}
}

void pt_put_address(enum pt_packet_type type, uint64_t address, enum pt_ip_compression least)
{
	while (address && !can_compress(address, least))
		least++;
	pt_put((struct pt_packet){type,
				  .payload.ip = {address ? least : pt_ipc_suppressed, address}});
	last_address = address ?: last_address;
}

void pt_tnt(const char *outcomes)
{
	struct pt_packet packet = {.type = strlen(outcomes) > 6 ? ppt_tnt_64 : ppt_tnt_8};
	for (; *outcomes; outcomes++, packet.payload.tnt.bit_size++)
		packet.payload.tnt.payload = packet.payload.tnt.payload << 1 | (*outcomes == 'T');
	pt_put(packet);
}

static void put_label(enum pt_packet_type type, const char *label)
{
	pt_put_address(type, label ? address_of(label) : 0, pt_ipc_update_16);
}

void pt_tip(const char *label)
{
	put_label(ppt_tip, label);
}

void pt_fup(const char *label)
{
	put_label(ppt_fup, label);
}

void pt_enable(const char *label)
{
	pt_mode(ptem_64bit);
	put_label(ppt_tip_pge, label);
}

void pt_disable(const char *label)
{
	put_label(ppt_tip_pgd, label);
}

void pt_psb(uint64_t address, uint64_t time)
{
	pt_put((struct pt_packet){.type = ppt_psb});
	if (time)
		pt_tsc(time);
	pt_put((struct pt_packet){ppt_cbr, .payload.cbr.ratio = CORE_RATIO});
	if (address) {
		pt_transaction(false, false);
		pt_mode(ptem_64bit);
		pt_put_address(ppt_fup, address, pt_ipc_update_16);
	}
	pt_put((struct pt_packet){.type = ppt_psbend});
}

void pt_tsc(uint64_t time)
{
	pt_put((struct pt_packet){ppt_tsc, .payload.tsc.tsc = time});
	pt_put((struct pt_packet){
		ppt_tma, .payload.tma = {time / PT_TSC_PER_CRYSTAL, time % PT_TSC_PER_CRYSTAL}});
}

void pt_mtc(uint64_t time)
{
	pt_put((struct pt_packet){ppt_mtc,
				  .payload.mtc.ctc = time / PT_TSC_PER_CRYSTAL >> PT_MTC_SHIFT});
}

void pt_mode(enum pt_exec_mode mode)
{
	pt_put((struct pt_packet){
		ppt_mode, .payload.mode = {pt_mol_exec, .bits.exec = pt_set_exec_mode(mode)}});
}

void pt_transaction(bool is_inside, bool is_aborted)
{
	pt_put((struct pt_packet){
		ppt_mode, .payload.mode = {pt_mol_tsx, .bits.tsx = {is_inside, is_aborted}}});
}
