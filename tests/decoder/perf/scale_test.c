/* Recordings of large machines, of many processes and of many bytes, in both kinds of trace. */
#include <inttypes.h>

#include "tests/decoder/pt/trace.h"
#include "tests/support/etm.h"

enum {
	CPUS = 256,
	CPUS_PER_SINK = 64,
	PROCESSES = 10000,
	FIRST_PID = 1000,
	RECORD_TRACING_DATA = 66,
	KIND_CORESIGHT = 3,
	SWITCHES_CPU_WIDE = 3,
};

struct protocol {
	const char *arch, *system_call;
	void (*begin)(void);

	/* The trace of one run from `address` to the system call after it. */
	struct bytes (*run)(struct origin origin, uint64_t address);
};

/* There are fewer trace IDs than CPUs, so each sink has its own. */
static uint8_t id_in_sink(int32_t cpu)
{
	return 1 + cpu % CPUS_PER_SINK;
}

static void begin_coresight(void)
{
	const uint64_t config = CONFIG_CONTEXT_ID | CONFIG_TIMESTAMPS, minor_version = UINT64_C(1)
										       << 56;
	etm_begin((struct etm_setup){.config = config});
	g_autoptr(GArray) words = g_array_new(false, false, sizeof(uint64_t));
	g_array_append_vals(words, WORDS(2, UINT64_C(8) << 32 | CPUS, 0));
	for (int32_t cpu = 0; cpu < CPUS; cpu++) {
		g_array_append_vals(words,
				    WORDS(0x4040404040404040, cpu, 8, config, 0x10 + cpu % 48 * 2,
					  0x28000ea1, 0x4100f433, 0x1088, 0, 0xcc, true));
		perf_kernel_record(
			PERF_RECORD_AUX_OUTPUT_HW_ID, 0, (struct origin){1, 1, cpu, 1},
			WORDS(minor_version | (1 + cpu / CPUS_PER_SINK) << 8 | id_in_sink(cpu)));
	}
	perf_trace_info(KIND_CORESIGHT, (uint64_t *)words->data, words->len);
}

static struct bytes run_coresight(struct origin origin, uint64_t address)
{
	struct bytes packets =
		etm_packets(text("sync on %#" PRIx64 "/%d svc:%#" PRIx64 " time:%" PRIu64, address,
				 origin.tid, address + 8, origin.time));
	return etm_frames(&(struct stream){id_in_sink(origin.cpu), packets}, 1, packets.size);
}

static void begin_pt(void)
{
	pt_begin((struct pt_setup){.config = PT_CONFIG_TSC, .switch_mode = SWITCHES_CPU_WIDE});
	perf_add_event((struct perf_event_attr){.type = PERF_TYPE_SOFTWARE,
						.config = PERF_COUNT_SW_DUMMY,
						.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
							       PERF_SAMPLE_CPU |
							       PERF_SAMPLE_IDENTIFIER,
						.sample_id_all = true,
						.context_switch = true},
		       PERF_FIRST_ID + 1);
}

static struct bytes run_pt(struct origin origin, uint64_t address)
{
	GByteArray *trace = g_byte_array_set_size(pt_bytes(), 0);
	pt_psb(0, origin.time);
	pt_put_address(ppt_tip_pge, address, pt_ipc_sext_48);
	pt_disable(NULL);
	while (trace->len % 8)
		pt_put((struct pt_packet){.type = ppt_pad});
	return (struct bytes){trace->data, trace->len};
}

static const struct protocol protocols[] = {
	{"aarch64", "svc 0", begin_coresight, run_coresight},
	{"x86_64", "syscall", begin_pt, run_pt},
};

static struct perf_map programs[2];
static uint64_t positions[CPUS];

static void begin(const struct protocol *protocol, uint64_t position)
{
	programs[0] = assemble(protocol->arch, "even", 0x401000,
			       text("function e; nop; e_end: %s; end e", protocol->system_call));
	programs[1] = assemble(protocol->arch, "odd", 0x401000,
			       text("function o; nop; o_end: %s; end o", protocol->system_call));
	for (int32_t cpu = 0; cpu < CPUS; cpu++)
		positions[cpu] = position;
	protocol->begin();
	perf_exec((struct origin){1, 1, 0, 1}, "shell");
}

/* Each pair of processes has its two programs at one address, and no other pair's. */
static void add_process(const struct protocol *protocol, int number)
{
	int32_t pid = FIRST_PID + number;
	struct origin origin = {pid, pid, number % CPUS, 1000 * (uint64_t)pid};
	struct perf_map program = programs[number % 2];
	program.start += number / 2 * 0x10000;
	perf_fork((struct origin){1, 1, 0, origin.time++}, pid, pid);
	perf_kernel_record(PERF_RECORD_SWITCH_CPU_WIDE, 0, origin, WORDS(0));
	perf_exec(origin, program.path + 1);
	perf_mmap(origin, program);

	origin.time += 100;
	struct bytes trace = protocol->run(origin, program.start);
	origin.time += 100;
	perf_announce(origin, positions[origin.cpu], trace.size, 0);
	perf_payload(origin, positions[origin.cpu], trace.data, trace.size);
	positions[origin.cpu] += trace.size;
	uint64_t ids = UINT64_C(1) << 32 | pid;
	perf_kernel_record(PERF_RECORD_EXIT, 0, origin, WORDS(ids, ids, origin.time));
}

TEST(ten_thousand_processes_on_256_cpus_are_each_counted)
{
	for (size_t i = 0; i < G_N_ELEMENTS(protocols); i++) {
		begin(&protocols[i], 0);
		for (int number = 0; number < PROCESSES; number++)
			add_process(&protocols[i], number);
		perf_save("perf.data");
		CHECK_TEXT(CHECK_COUNTS("e-e_end:5000 o-o_end:5000"), "");
		const char *report = SHELL_OK("trace2prof report --symfs . --json");
		CHECK_EQUAL(count_matches(rows_at(report, "inputs.0.streams", "cpu"), "\n"), 256);
		CHECK_EQUAL(count_matches(rows_at(report, "threads", "count"), "^2$"), PROCESSES);
		CHECK_EQUAL(number_at(report, "errors"), 0);
	}
}

TEST(offsets_and_positions_may_exceed_32_bits)
{
	const uint64_t almost_4_gib = (UINT64_C(1) << 32) - 8;
	for (size_t i = 0; i < G_N_ELEMENTS(protocols); i++) {
		begin(&protocols[i], almost_4_gib - 8);
		add_process(&protocols[i], 0);
		perf_user_record(RECORD_TRACING_DATA, WORDS(almost_4_gib));
		perf_hole(almost_4_gib);
		add_process(&protocols[i], 1);
		add_process(&protocols[i], CPUS);
		perf_save("perf.data");
		CHECK_TEXT(CHECK_COUNTS("e-e_end:2 o-o_end:1"), "");
	}
}
