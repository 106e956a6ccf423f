/* The Intel PT recordings with known answers. */
#include <intel-pt.h>

#include "core/perf_data/records.h"
#include "decoder/pt/packets.h"
#include "tests/support/labels.h"
#include "tests/support/reference.h"

static const char *const hardware_files[] = {"perf.data.intel_pt-4.14",
					     "perf.data.piped.intel_pt-4.14"};

static const char *hardware(size_t index)
{
	return shared_path(text("recordings/public/containers/%s", hardware_files[index]));
}

static void check_recording(const char *name, const char *path, const char *engine)
{
	const char *export = text("trace2prof export '%s' --symfs '%s' --decoder %s --strict", path,
				  emulated("sysroot"), engine);
	SHELL_OK("%s -f ranges -j 1 -o %s --stats stats.json", export, engine);
	CHECK_CONTAINS(SHELL_OK("python3 '%s' '%s.truth' %s", shared_path("bin/compare-counts"),
				emulated(name), engine),
		       "0 differences");
	CHECK_EQUAL(statistic("instructions"), true_total(name));
	SHELL_OK("%s -f ranges -j 2 -o - | cmp - %s", export, engine);
}

TEST(both_engines_give_the_truth)
{
	const char *names[] = {"pt-thread",   "pt-noretcomp", "pt-filter",
			       "pt-snapshot", "pt-pipe",      "pt-cpu"};
	for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
		const char *path = emulated(text("%s.data", names[i]));
		check_recording(names[i], path, "native");
		check_recording(names[i], path, "reference");
		SHELL_OK("cmp native reference");
	}
}

TEST(the_native_engine_gives_the_truth_of_the_benchmark)
{
	SHELL_OK("zstd -d --long=27 '%s' -o bench.data", emulated("bench-pt.data.zst"));
	check_recording("bench-pt", "bench.data", "native");

	/* Stacks hold though both processes keep changing CPU. */
	const char *folded = SHELL_OK("trace2prof export bench.data --symfs '%s' -f folded -o -",
				      emulated("sysroot"));
	CU_ASSERT(stacks_total(folded, ";main([; ]|$)") > 0.99 * sum_of_lines(folded));
}

TEST(hardware_recordings_parse_and_name_their_binaries)
{
	for (size_t i = 0; i < G_N_ELEMENTS(hardware_files); i++) {
		struct result result =
			shell("trace2prof export '%s' --symfs . -o out", hardware(i));
		CHECK_EQUAL(result.status, 1);
		CHECK_CONTAINS(result.err, "/usr/bin/coreutils");
		CHECK_CONTAINS(result.err, "/lib64/libc-2.23.so");
		CHECK_CONTAINS(result.err, "[kernel.kallsyms]");
		CHECK_LACKS(result.err, "damaged");
	}
}

static struct pt_item address_item(enum pt_kind kind, struct pt_packet_ip ip, uint64_t *last)
{
	static const uint64_t kept[] = {[pt_ipc_update_16] = UINT64_MAX << 16,
					[pt_ipc_update_32] = UINT64_MAX << 32,
					[pt_ipc_update_48] = UINT64_MAX << 48,
					[pt_ipc_full] = 0};
	if (ip.ipc == pt_ipc_suppressed)
		return (struct pt_item){.kind = kind};
	*last = (*last & kept[ip.ipc]) | ip.ip;
	if (ip.ipc == pt_ipc_sext_48 && ip.ip >> 47)
		*last |= UINT64_MAX << 48;
	return (struct pt_item){kind, true, *last};
}

static struct pt_item mode_item(struct pt_packet_mode mode)
{
	if (mode.leaf == pt_mol_exec)
		return (struct pt_item){PT_MODE_EXEC,
					.value = mode.bits.exec.csd << 1 | mode.bits.exec.csl};
	return (struct pt_item){PT_MODE_TSX,
				.value = 1 << 5 | mode.bits.tsx.abrt << 1 | mode.bits.tsx.intx};
}

/* What our parser should make of a packet. PT_BAD for kinds that these files do not hold. */
static struct pt_item item_of(const struct pt_packet *packet, uint64_t *last_address)
{
	typeof(packet->payload) *payload = &packet->payload;
	switch (packet->type) {
	case ppt_pad:
		return (struct pt_item){.kind = PT_OTHER};
	case ppt_psb:
	case ppt_ovf:
		*last_address = 0;
		return (struct pt_item){.kind = packet->type == ppt_psb ? PT_PSB : PT_OVERFLOW};
	case ppt_psbend:
		return (struct pt_item){.kind = PT_PSB_END};
	case ppt_tnt_8:
	case ppt_tnt_64:
		return (struct pt_item){PT_TNT, .value = UINT64_C(1) << payload->tnt.bit_size |
							 payload->tnt.payload};
	case ppt_tip:
		return address_item(PT_TIP, payload->ip, last_address);
	case ppt_tip_pge:
		return address_item(PT_TIP_ENABLE, payload->ip, last_address);
	case ppt_tip_pgd:
		return address_item(PT_TIP_DISABLE, payload->ip, last_address);
	case ppt_fup:
		return address_item(PT_FUP, payload->ip, last_address);
	case ppt_mode:
		return mode_item(payload->mode);
	case ppt_pip:
		return (struct pt_item){PT_PIP, .value = payload->pip.cr3 >> 4 | payload->pip.nr};
	case ppt_tsc:
		return (struct pt_item){PT_TSC, .value = payload->tsc.tsc};
	case ppt_tma:
		return (struct pt_item){PT_TMA, .value = (uint64_t)payload->tma.fc << 24 |
							 payload->tma.ctc};
	case ppt_mtc:
		return (struct pt_item){PT_MTC, .value = payload->mtc.ctc};
	case ppt_cbr:
		return (struct pt_item){PT_CBR, .value = payload->cbr.ratio};
	default:
		return (struct pt_item){.kind = PT_BAD};
	}
}

/* Returns the number of packets. */
static size_t compare_packets(struct cursor trace)
{
	struct pt_config config;
	pt_config_init(&config);
	config.begin = (uint8_t *)trace.at;
	config.end = config.begin + trace.left;
	struct pt_packet_decoder *decoder = pt_pkt_alloc_decoder(&config);
	REQUIRE(pt_pkt_sync_set(decoder, 0) >= 0);
	struct pt_parser parser = {.bytes = trace};
	uint64_t last_address = 0;
	size_t count = 0;
	for (struct pt_packet packet; pt_pkt_next(decoder, &packet, sizeof(packet)) > 0; count++) {
		size_t left = parser.bytes.left;
		/* We take a run of padding for one packet. */
		for (struct pt_packet more;
		     packet.type == ppt_pad && packet.size < left && !parser.bytes.at[packet.size];
		     packet.size++)
			REQUIRE(pt_pkt_next(decoder, &more, sizeof(more)) == 1);
		struct pt_item ours = pt_parser_next(&parser),
			       theirs = item_of(&packet, &last_address);
		/* The second byte of a CBR is reserved, and not always 0. */
		ours.value &= ours.kind == PT_CBR ? UINT8_MAX : UINT64_MAX;
		if (ours.kind != theirs.kind || ours.has_address != theirs.has_address ||
		    ours.value != theirs.value || left - parser.bytes.left != packet.size)
			check_abort(text("packet %zu, of type %d, differs", count, packet.type),
				    __FILE__, __LINE__);
	}
	pt_pkt_free_decoder(decoder);
	CHECK_EQUAL(parser.bytes.left, 0);
	return count;
}

TEST(hardware_trace_gives_the_packets_that_libipt_finds)
{
	for (size_t i = 0; i < G_N_ELEMENTS(hardware_files); i++) {
		struct perf_file *file = perf_file_open(hardware(i), NULL);
		REQUIRE(file);
		struct perf_records *records = perf_records_new(file);
		size_t count = 0;
		for (struct perf_record record; perf_records_next(records, &record);) {
			if (record.type != PERF_RECORD_AUXTRACE)
				continue;
			g_autoptr(GBytes) trace = perf_file_read(file, record.payload);
			count += compare_packets(cursor_over_bytes(trace));
		}
		CU_ASSERT(count > 10000);
		perf_records_free(records);
		perf_file_close(file);
	}
}
