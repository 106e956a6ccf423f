/* Plain samples: their layouts, call chains, threads and events. */
#include "tests/decoder/samples/sampled.h"

static const uint64_t in_kernel = UINT64_C(0xffffffff81000000);

static void begin(struct perf_event_attr attr)
{
	begin_process(x86_program());
	add_event(1, "cycles:u", attr);
}

static void begin_chains(void)
{
	begin((struct perf_event_attr){.sample_type = PERF_SAMPLE_CALLCHAIN});
}

static void check_refusal(const char *arguments, const char *cause)
{
	struct result result = shell("trace2prof export --symfs . -o out %s", arguments);
	CHECK_EQUAL(result.status, 1);
	CHECK_CONTAINS(result.err, cause);
}

TEST(a_caller_is_where_its_call_lies_and_not_where_that_returns)
{
	begin_chains();
	add_sample(USER, AT(other), WORDS(4, PERF_CONTEXT_USER, AT(other), AT(inner), AT(m_back)));
	add_sample(USER, AT(inner), WORDS(4, AT(inner), AT(o_back), AT(m_back), 0));
	add_sample(USER, AT(inner), WORDS(0));
	perf_save("perf.data");
	CHECK_TEXT(stacks_with(""), "inner:1 main;outer;inner:1 main;outer;other:1");
}

TEST(recursion_keeps_every_frame)
{
	begin_chains();
	add_sample(USER, AT(outer), WORDS(4, AT(outer), AT(o_back), AT(o_back), AT(m_back)));
	perf_save("perf.data");
	CHECK_TEXT(stacks_with(""), "main;outer;outer;outer:1");
}

TEST(a_gap_stands_for_the_callers_beyond_the_depth_limit)
{
	begin_chains();
	for (uint64_t frames = 126; frames <= 127; frames++) {
		uint64_t words[129] = {frames + 1, PERF_CONTEXT_USER};
		for (size_t i = 0; i < frames; i++)
			words[2 + i] = AT(o_back);
		add_sample(USER, AT(o_back), words, frames + 2);
	}
	perf_save("perf.data");
	const char *stacks = bare_stacks(SHELL_OK("trace2prof export --symfs . -f folded -o -"));
	CU_ASSERT(matches(stacks, "\\A\\[gap](;\\w+){127}\nouter(;\\w+){125}\n\\z"));
}

TEST(the_kernel_runs_under_the_instruction_that_it_interrupted)
{
	begin_chains();
	add_sample(KERNEL, in_kernel,
		   WORDS(6, PERF_CONTEXT_KERNEL, in_kernel, in_kernel + 9, PERF_CONTEXT_USER,
			 AT(inner), AT(o_back)));
	add_sample(KERNEL, in_kernel, WORDS(2, PERF_CONTEXT_USER, AT(other)));
	perf_save("perf.data");
	CHECK_TEXT(stacks_with(""), "other;[unknown]:1 outer;inner;[unknown];[unknown]:1");
}

static const uint64_t deferred = -640;

static void add_deferred(int32_t tid, const uint64_t *words, size_t count)
{
	perf_kernel_record(22, USER, (struct origin){PID, tid, 1, 11}, words, count);
}

TEST(deferred_chains_give_the_stacks_of_plain_ones)
{
	begin_chains();
	add_sample(USER, AT(inner), WORDS(4, PERF_CONTEXT_USER, AT(inner), AT(o_back), AT(m_back)));
	for (int i = 0; i < 2; i++)
		add_sample(KERNEL, in_kernel,
			   WORDS(6, PERF_CONTEXT_KERNEL, in_kernel, in_kernel + 9,
				 PERF_CONTEXT_USER, AT(other), AT(m_back)));
	perf_save("perf.data");
	const char *plain = stacks_with("");
	CHECK_TEXT(plain, "main;other;[unknown];[unknown]:2 main;outer;inner:1");

	/* A thread can move to a CPU whose buffer perf writes first. */
	begin_chains();
	add_sample(USER, AT(inner), WORDS(2, deferred, 77));
	for (int i = 0; i < 2; i++) {
		add_sample(KERNEL, in_kernel,
			   WORDS(5, PERF_CONTEXT_KERNEL, in_kernel, in_kernel + 9, deferred, 78));
		if (!i)
			add_deferred(PID, WORDS(78, 2, AT(other), AT(m_back)));
	}
	add_deferred(PID, WORDS(77, 3, AT(inner), AT(o_back), AT(m_back)));
	add_deferred(PID + 1, WORDS(77, 1, AT(other)));
	perf_save("perf.data");
	CHECK_TEXT(stacks_with(""), plain);
	CHECK_LACKS(shell("trace2prof export --symfs . -f folded -o out").err, "unknown types");
}

TEST(a_gap_stands_for_a_deferred_chain_that_is_lost_or_cut)
{
	begin_chains();
	add_sample(USER, AT(inner), WORDS(2, deferred, 77));
	add_sample(USER, AT(other), WORDS(2, deferred, 78));
	add_deferred(PID, WORDS(78, 1000, AT(other), AT(m_back)));
	perf_save("perf.data");
	CHECK_TEXT(stacks_with(""), "[gap];inner:1 [gap];other:1");
}

TEST(an_off_cpu_sample_is_of_the_thread_that_slept)
{
	begin_process(x86_program());
	add_event(1, "offcpu-time",
		  (struct perf_event_attr){.type = PERF_TYPE_SOFTWARE,
					   .config = PERF_COUNT_SW_BPF_OUTPUT,
					   .sample_type = PERF_SAMPLE_RAW});
	for (uint32_t slept = 300; slept <= 400; slept += 100) {
		/* Its size, the thread, the time, three entries of a chain, the cgroup and padding.
		 */
		const uint32_t raw[16] = {60,	      PID,
					  PID,	      slept,
					  0,	      3,
					  0,	      (uint32_t)PERF_CONTEXT_USER,
					  UINT32_MAX, slept == 300 ? AT(outer) : AT(other),
					  0,	      AT(m_back)};
		uint64_t words[8];
		memcpy(words, raw, sizeof(raw));
		add_sample_by((struct origin){0, 0, 0, 10}, 1, KERNEL, in_kernel, words,
			      G_N_ELEMENTS(words));
	}
	perf_save("perf.data");
	CHECK_TEXT(stacks_with(""), "main;other:400 main;outer:300");
}

TEST(what_perf_left_out_is_named)
{
	begin((struct perf_event_attr){.sample_type = PERF_SAMPLE_AUX});
	add_sample(USER, AT(inner), WORDS(8, 0));
	perf_user_record(72, WORDS(0, 0, 0, 0));
	perf_mmap_with(start, (struct perf_map){"/last", 0x900000, 0x1000, 0, NULL}, 5,
		       USER | PERF_RECORD_MISC_PROC_MAP_PARSE_TIMEOUT);
	perf_save("perf.data");
	CHECK_TEXT(stacks_with(""), "inner:1");
	const char *warnings = shell("trace2prof export --symfs . -f folded -o out").err;
	CHECK_CONTAINS(warnings, "made these samples from (errors: 1)");
	CHECK_CONTAINS(warnings, "--proc-map-timeout");
	CHECK_CONTAINS(warnings, "--aux-sample");
}

TEST(a_guests_addresses_are_not_the_hosts)
{
	begin_chains();
	add_sample(PERF_RECORD_MISC_GUEST_USER, AT(inner),
		   WORDS(3, PERF_CONTEXT_GUEST_USER, AT(inner), AT(o_back)));
	add_sample(USER, AT(main), WORDS(0));
	perf_save("perf.data");
	CHECK_TEXT(stacks_with(""), "[unknown]:1 main:1");
}

TEST(fields_before_and_after_the_call_chain_are_stepped_over)
{
	begin((struct perf_event_attr){
		.sample_type = PERF_SAMPLE_PERIOD | PERF_SAMPLE_READ | PERF_SAMPLE_CALLCHAIN |
			       PERF_SAMPLE_RAW | PERF_SAMPLE_BRANCH_STACK | PERF_SAMPLE_REGS_USER |
			       PERF_SAMPLE_STACK_USER | PERF_SAMPLE_WEIGHT,
		.read_format = PERF_FORMAT_TOTAL_TIME_RUNNING,
		.sample_regs_user = 7});
	const uint64_t period = 777, raw_size = 4, no_registers = 0, no_stack = 0;
	add_sample(USER, AT(outer),
		   WORDS(period, 5, 6, 2, AT(outer), AT(m_back), raw_size, 1, AT(m_call), AT(outer),
			 0, no_registers, no_stack, 9));
	add_sample(USER, AT(inner), WORDS(period, 5, 6, UINT64_C(1) << 61));
	perf_save("perf.data");
	CHECK_TEXT(stacks_with(""), "main;outer:1");
	CHECK_EQUAL(statistic("broken_samples"), 1);
	check_refusal("--strict", "shorter than their event says");
}

TEST(a_sample_whose_period_was_overwritten_is_broken)
{
	begin((struct perf_event_attr){.sample_type = PERF_SAMPLE_PERIOD});
	add_sample(USER, AT(outer), WORDS(1000));
	add_sample(USER, AT(inner), WORDS(UINT64_MAX));
	perf_save("perf.data");
	CHECK_TEXT(stacks_with(""), "outer:1");
	CHECK_EQUAL(statistic("broken_samples"), 1);
}

TEST(a_thread_that_no_record_announced_uses_its_processs_mappings)
{
	begin((struct perf_event_attr){0});
	add_sample_by((struct origin){PID, PID + 1, 0, 10}, 1, USER, AT(inner), NULL, 0);
	add_sample(USER, AT(main), NULL, 0);
	perf_save("perf.data");
	CHECK_TEXT(stacks_with("--tid 101"), "inner:1");
	CHECK_TEXT(stacks_with("--pid 100"), "inner:1 main:1");
	check_refusal("--pid 5", "--pid");
}

TEST(a_sample_sees_the_mappings_of_its_own_time)
{
	begin((struct perf_event_attr){0});
	add_sample_by((struct origin){PID, PID, 0, 30}, 1, USER, AT(main), NULL, 0);
	perf_mmap((struct origin){PID, PID, 1, 20},
		  assemble("x86_64", "plugin", AT(main), "function later; ret; end later"));
	add_sample(USER, AT(main), NULL, 0);
	perf_save("perf.data");
	CHECK_TEXT(stacks_with(""), "later:1 main:1");
}

static void save_three_events(void)
{
	begin_process(x86_program());
	add_event(1, "faults", (struct perf_event_attr){0});
	add_event(2, "cpu_core/cycles/P", (struct perf_event_attr){0});
	add_event(3, "cpu_atom/cycles/P",
		  (struct perf_event_attr){.sample_type = PERF_SAMPLE_PERIOD});
	add_sample_by(start, 3, USER, AT(outer), WORDS(1));
	add_sample_by(start, 2, USER, AT(inner), NULL, 0);
	perf_save("perf.data");
}

/* Each event has a sample in a function of its own. */
static struct result export_events(const char *const *names, const struct perf_event_attr *attrs,
				   const char *options)
{
	begin_process(x86_program());
	const uint64_t places[] = {AT(main), AT(outer), AT(inner)};
	for (size_t i = 0; names[i]; i++) {
		add_event(i + 1, names[i], attrs ? attrs[i] : (struct perf_event_attr){0});
		add_sample_by(start, i + 1, USER, places[i], NULL, 0);
	}
	perf_save("perf.data");
	return shell("trace2prof export --symfs . -f folded -o - %s", options);
}

#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})

TEST(the_first_event_with_samples_is_the_default_and_the_others_are_named)
{
	struct result result = export_events(NAMES("cycles:u", "cycles:k", "faults"), NULL, "");
	CHECK_TEXT(result.out, "main 1\n");
	CHECK_CONTAINS(result.err, "only cycles:u is used");
	CHECK_CONTAINS(result.err, "faults (1 samples)");
}

TEST(the_default_event_counts_on_every_kind_of_core)
{
	const char *const *const hybrids[] = {
		NAMES("cpu_atom/cycles/P", "cpu_core/cycles/P"),
		NAMES("cpu_core/cycles:ppp/", "cpu_atom/cycles:pp/"),
		NAMES("armv8_cortex_a55/cycles/", "armv9_cortex_x2/cycles/"),
		NAMES("apple_icestorm_pmu/cycles/u", "apple_firestorm_pmu/cycles/u")};
	for (size_t i = 0; i < G_N_ELEMENTS(hybrids); i++) {
		struct result result = export_events(hybrids[i], NULL, "");
		CHECK_TEXT(result.out, "main 1\nouter 1\n");
		CHECK_LACKS(result.err, "several events");
	}
	const struct perf_event_attr units[] = {{.config = UINT64_C(4) << 32},
						{.config = UINT64_C(8) << 32}};
	CHECK_TEXT(export_events(NAMES("cycles", "cycles"), units, "").out, "main 1\nouter 1\n");

	const char *const *levels =
		NAMES("cpu_atom/cycles/u", "cpu_core/cycles/k", "cpu_core/cycles/u");
	const struct perf_event_attr user = {.exclude_kernel = true};
	const struct perf_event_attr attrs[] = {user, {.exclude_user = true}, user};
	struct result result = export_events(levels, attrs, "");
	CHECK_TEXT(result.out, "inner 1\nmain 1\n");
	CHECK_CONTAINS(result.err, "only cycles is used");
	CHECK_TEXT(stacks_with("--event cycles:u"), "inner:1 main:1");
	CHECK_TEXT(stacks_with("--event cpu_core/cycles/"), "inner:1 outer:1");
}

TEST(an_event_is_chosen_by_its_whole_name_or_by_what_it_counts)
{
	save_three_events();
	CHECK_TEXT(stacks_with("--event cpu_atom/cycles/P"), "outer:1");
	CHECK_TEXT(stacks_with("--event cycles"), "inner:1 outer:1");
	check_refusal("--event faults", "no samples of \"faults\"");
	check_refusal("--event cycle", "cpu_core/cycles/P");
}

TEST(a_member_of_a_sampled_group_counts_where_it_advanced)
{
	struct perf_event_attr grouped = {.sample_type = PERF_SAMPLE_READ,
					  .read_format = PERF_FORMAT_GROUP | PERF_FORMAT_ID};
	begin(grouped);
	add_event(2, "misses", grouped);
	add_sample(USER, AT(main), WORDS(2, 100, 1, 7, 2));
	add_sample(USER, AT(outer), WORDS(2, 200, 1, 7, 2));
	add_sample(USER, AT(inner), WORDS(2, 300, 1, 12, 2));
	perf_save("perf.data");
	CHECK_TEXT(stacks_with(""), "inner:1 main:1 outer:1");
	CHECK_TEXT(stacks_with("--event misses"), "inner:5 main:7");
	SHELL_OK("trace2prof export --symfs . --event misses -o out");
	CHECK_TEXT(sorted_lines(captures(SHELL_OK("go tool pprof -raw out"), "^ +1 +(\\d+):")),
		   "5\n7\n");
}

static void save_one_sample(const char *path, const char *event, uint64_t fields)
{
	begin_process(x86_program());
	add_event(1, event, (struct perf_event_attr){.sample_type = fields});
	add_sample(USER, AT(inner), WORDS(2, AT(o_call), AT(inner), 0, AT(m_call), AT(outer), 0));
	perf_save(path);
}

TEST(only_like_inputs_are_summed)
{
	save_one_sample("user", "cycles:u", 0);
	save_one_sample("precise", "cycles/period=99/pp", 0);
	save_one_sample("misses", "cache-misses", 0);
	save_one_sample("stacks", "cycles", PERF_SAMPLE_BRANCH_STACK);
	CHECK_TEXT(stacks_with("user precise stacks"), "inner:3");
	check_refusal("user misses",
		      "samples of cache-misses and an earlier input samples of cycles:u");
	check_refusal("-f ranges user stacks", "with branch stacks and samples without");
	check_refusal("-f ranges stacks user", "with branch stacks and samples without");

	assemble("aarch64", "exits", 0x401000, "mov x0, 0; b 1f; 1: mov x8, 93; svc 0");
	SHELL_OK("trace2prof record --emulate -o trace -- ./exits");
	check_refusal("--binary exits trace user", "and an earlier input a whole trace");
	check_refusal("--binary exits user trace", "it holds a whole trace");
}

TEST(generated_code_is_named_by_its_processs_map)
{
	const uint64_t code = UINT64_C(0x7f1200000000);
	begin_chains();
	perf_mmap(start, (struct perf_map){"//anon", code, 0x1000, code, NULL});
	SHELL_OK("mkdir tmp && printf '7f1200000000 10 caller\\n7f1200000010 8 callee\\n' "
		 ">tmp/perf-100.map");
	add_sample(USER, code + 0x10, WORDS(3, code + 0x10, code + 0x10, AT(m_back)));
	perf_save("perf.data");
	CHECK_TEXT(stacks_with(""), "main;caller;callee:1");
}
