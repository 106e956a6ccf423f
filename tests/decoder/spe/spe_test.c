/* Arm SPE, from records written out byte by byte, and against perf on the same files. */
#include "tests/decoder/samples/sampled.h"

enum {
	PMU_TYPE = 9,
	TRACE_ARM_SPE = 4,
	RETIRED = 1 << 1,
	NOT_TAKEN = 1 << 6,
	SECOND_PID = 200,
};

static const uint64_t non_secure = UINT64_C(1) << 63;

struct operation {
	uint64_t address, target; /* a branch has a target, even if it is not taken */
	uint64_t events, time;
	int32_t context;
};

static void put(GString *trace, uint8_t header, uint64_t payload)
{
	g_string_append_c(trace, header);
	for (int i = 0; i < 1 << (header >> 4 & 3); i++)
		g_string_append_c(trace, payload >> 8 * i);
}

/* In the order of a Neoverse core. */
static void put_record(GString *trace, struct operation operation)
{
	put(trace, 0xb0, operation.address | non_secure);
	if (operation.context)
		put(trace, 0x65, operation.context);
	put(trace, operation.target ? 0x4a : 0x49, 0);
	put(trace, 0x52, operation.events);
	put(trace, 0x99, 0xb0);
	g_string_append_c(trace, 0x21); /* a counter that needs the long header */
	put(trace, 0x98, 1);
	put(trace, operation.target ? 0xb1 : 0xb2, operation.target | non_secure);
	g_string_append_len(trace, "\0\0", 2);
	if (!operation.target)
		put(trace, 0x53, 1);
	if (operation.time)
		put(trace, 0x71, operation.time);
	else
		g_string_append_c(trace, 0x01);
}

/* Two processes, with different programs at the same address. */
static void begin(void)
{
	perf_begin((struct perf_layout){.type = PMU_TYPE});
	perf_clock(0, 100, 1);
	perf_trace_info(TRACE_ARM_SPE, WORDS(PMU_TYPE, true));
	perf_exec(start, "program");
	perf_mmap(start,
		  assemble("aarch64", "program", 0x401000,
			   "function main; ldr x0, [sp]; m_call: blr x1; m_test: cbz x0, main\n"
			   "  ret; end main; function leaf; nop; l_ret: ret; end leaf"));
	struct origin second = {SECOND_PID, SECOND_PID, 0, 2};
	perf_exec(second, "second");
	perf_mmap(second,
		  assemble("aarch64", "second", 0x401000, "function rival; nop; ret; end rival"));
}

static void save(const GString *trace, uint64_t flags)
{
	perf_announce((struct origin){PID, PID, 0, 5000}, 0, trace->len, flags);
	perf_payload((struct origin){-1, -1, 0, 5000}, 0, trace->str, trace->len);
	perf_save("perf.data");
}

static void check_like_perf(const char *expected)
{
	CHECK_TEXT(stacks_with(""), expected);
	const char *script = SHELL_OK("perf script --symfs . --itrace=i1i -F ip,sym");
	CHECK_TEXT(spell_stacks(sums_by_key(replaced(script, "^ *\\w+ (\\S+)$", "\\1 1"))),
		   expected);
}

TEST(every_record_is_a_sample_and_taken_branches_count)
{
	begin();
	g_autoptr(GString) trace = g_string_new("");
	put_record(trace, (struct operation){AT(main), 0, RETIRED, 10, PID});
	put_record(trace, (struct operation){AT(m_call), AT(leaf), RETIRED, 11, PID});
	put_record(trace, (struct operation){AT(l_ret), AT(m_test), RETIRED, 12, PID});
	put_record(trace,
		   (struct operation){AT(m_test), AT(m_test) + 4, RETIRED | NOT_TAKEN, 13, PID});
	put_record(trace, (struct operation){AT(m_test), AT(main), 0, 14, PID});
	put_record(trace, (struct operation){AT(rival), 0, RETIRED, 15, SECOND_PID});
	save(trace, 0);
	check_like_perf("leaf:1 main:4 rival:1");
	CHECK_COUNTS("m_call>leaf:1 l_ret>m_test:1");
	CHECK_EQUAL(statistic("samples"), 6);
	CHECK_EQUAL(statistic("errors"), 0);
	CHECK_TEXT(stacks_with("--pid 200"), "rival:1");
}

TEST(without_context_ids_the_switch_records_name_the_thread)
{
	begin();
	perf_kernel_record(PERF_RECORD_SWITCH_CPU_WIDE, PERF_RECORD_MISC_SWITCH_OUT,
			   (struct origin){SECOND_PID, SECOND_PID, 0, 500},
			   WORDS((uint64_t)PID << 32 | PID));
	perf_kernel_record(PERF_RECORD_SWITCH_CPU_WIDE, PERF_RECORD_MISC_SWITCH_OUT,
			   (struct origin){PID, PID, 0, 2000},
			   WORDS((uint64_t)SECOND_PID << 32 | SECOND_PID));
	g_autoptr(GString) trace = g_string_new("");
	for (uint64_t time = 10; time < 40; time += 12)
		put_record(trace, (struct operation){AT(main), .events = RETIRED, .time = time});
	save(trace, 0);
	check_like_perf("main:1 rival:2");
}

TEST(without_timestamps_the_aux_records_name_the_thread)
{
	begin();
	g_autoptr(GString) trace = g_string_new("");
	put_record(trace, (struct operation){.address = AT(main)});
	size_t size = trace->len;
	put_record(trace, (struct operation){.address = AT(main)});
	put_record(trace, (struct operation){.address = AT(main)});
	perf_announce((struct origin){PID, PID, 0, 10}, 0, size, 0);
	perf_announce((struct origin){SECOND_PID, SECOND_PID, 0, 20}, size, 2 * size, 0);
	perf_payload((struct origin){-1, -1, 0, 30}, 0, trace->str, trace->len);
	perf_save("perf.data");
	CHECK_TEXT(stacks_with(""), "main:1 rival:2");
}

TEST(the_event_is_known_by_either_version_of_the_header)
{
	g_autoptr(GString) trace = g_string_new("");
	begin();
	put_record(trace, (struct operation){AT(main), 0, RETIRED, 1, PID});
	for (int version = 1; version <= 2; version++) {
		if (version == 2)
			perf_trace_info(TRACE_ARM_SPE, WORDS(2, 4, PMU_TYPE, 1, 0x1010101010101010,
							     0, 1, 0x410fd0c0));
		save(trace, 0);
		CHECK_TEXT(string_at(SHELL_OK("trace2prof report --json"), "event"), "arm_spe//");
	}
}

TEST(a_collision_is_a_loss)
{
	begin();
	g_autoptr(GString) trace = g_string_new("");
	put_record(trace, (struct operation){AT(main), 0, RETIRED, 1, PID});
	save(trace, PERF_AUX_FLAG_COLLISION);
	CHECK_CONTAINS(SHELL_OK("trace2prof report --symfs ."), "Losses: sample collisions 1\n");
}

TEST(a_long_payload_loses_no_record)
{
	begin();
	g_autoptr(GString) trace = g_string_new("");
	for (uint64_t time = 1; time <= 15000; time++)
		put_record(trace, (struct operation){AT(leaf), 0, RETIRED, time, PID});
	save(trace, 0);
	check_like_perf("leaf:15000");
}

TEST(damage_costs_only_its_record)
{
	begin();
	g_autoptr(GString) trace = g_string_new("");
	for (uint64_t time = 1; time <= 4; time++)
		put_record(trace, (struct operation){AT(leaf), 0, RETIRED, time, PID});
	trace->str[trace->len / 4 + 9] = 0xff;
	g_string_truncate(trace, trace->len - 20);
	save(trace, 0);
	CHECK_TEXT(stacks_with(""), "leaf:2");
	CHECK_EQUAL(statistic("bad_packets"), 1);
	CU_ASSERT(statistic("missing_bytes") > 0);
}

TEST(overlapping_snapshots_count_each_record_once)
{
	begin();
	g_autoptr(GString) trace = g_string_new("");
	for (uint64_t time = 1; time <= 4; time++)
		put_record(trace, (struct operation){AT(leaf), 0, RETIRED, time, PID});
	size_t size = trace->len / 4;
	perf_payload((struct origin){-1, -1, 0, 4000}, 0, trace->str + 3, 3 * size - 3);
	g_string_erase(trace, 0, size + 3);
	save(trace, PERF_AUX_FLAG_OVERWRITE);
	CHECK_TEXT(stacks_with(""), "leaf:3");
	CHECK_EQUAL(statistic("errors"), 0);
}

static const char *bolt_records_of(const struct operation *operations, size_t count)
{
	g_autoptr(GString) trace = g_string_new("");
	for (size_t i = 0; i < count; i++)
		put_record(trace, operations[i]);
	save(trace, 0);
	struct result result = shell("trace2prof export --symfs . -f bolt -o -");
	CHECK_CONTAINS(result.err, "weaker");
	return result.out;
}

TEST(sampled_branches_count_the_code_that_follows_them)
{
	begin();
	const struct operation branches[] = {
		{AT(m_call), AT(leaf), RETIRED, 10, PID},
		{AT(m_test), AT(main), RETIRED, 11, PID},
		{AT(m_test), AT(main), RETIRED, 12, PID},
		{AT(m_test), AT(m_test) + 4, RETIRED | NOT_TAKEN, 13, PID},
	};
	CHECK_TEXT(bolt_records_of(branches, G_N_ELEMENTS(branches)),
		   "B 401004 401010 1 0\nB 401008 401000 2 0\n"
		   "F 401000 401004 2\nF 40100c 40100c 1\nF 401010 401014 1\n");
}

TEST(among_other_samples_an_indirect_call_weighs_as_much_as_they)
{
	begin();
	const struct operation operations[] = {{AT(main), 0, RETIRED, 10, PID},
					       {AT(m_call), AT(leaf), RETIRED, 11, PID}};
	CHECK_TEXT(bolt_records_of(operations, G_N_ELEMENTS(operations)),
		   "B X:0 401000 64 0\nB 401004 401010 64 0\nF 401000 401004 64\n");
}
