/* Which samples are cut from CoreSight trace that is written by hand, and in what order. */
#include "tests/programs/app.h"
#include "tests/programs/kernels.h"

/* Five instructions: start, call, leaf, leave and loop, which leads back to start. */
#define LAP "EE loop E "

static const char *label_of(const char *hex)
{
	static const char *const labels[] = {"start", "call",	"loop",	    "far",
					     "sys",   "after",	"last",	    "leaf",
					     "leave", "helper", "callback", "helped"};
	uint64_t address = g_ascii_strtoull(hex, NULL, 16);
	for (size_t i = 0; i < G_N_ELEMENTS(labels); i++)
		if (address_of(labels[i]) == address)
			return labels[i];
	return hex;
}

static gboolean append_label(const GMatchInfo *match, GString *result, G_GNUC_UNUSED void *unused)
{
	g_autofree char *hex = g_match_info_fetch(match, 0);
	g_string_append(result, label_of(hex));
	return false;
}

static const char *with_labels(const char *output)
{
	g_autoptr(GRegex) address = g_regex_new("\\b(0x)?[0-9a-f]{12}\\b", 0, 0, NULL);
	return g_strstrip(until_test_ends(
		g_regex_replace_eval(address, output, -1, 0, 0, append_label, NULL, NULL)));
}

/* Puts all on one line, with a semicolon for the end of each. */
static const char *in_a_row(const char *lines)
{
	return with_labels(text("%s\n", one_line(replaced(lines, " *\n", "; "))));
}

/* Spells each sample as "address from>to from>to;". */
static const char *samples(const char *options)
{
	const char *printed = SHELL_OK("trace2prof branches --symfs . %s", options);
	return in_a_row(replaced(replaced(printed, "^PERF.*\n", ""), "/(0x\\w+)/\\S*", ">\\1"));
}

/* A time of 20 nanoseconds becomes t20. */
static const char *short_times(const char *script)
{
	return replaced(script, " 0\\.0+", " t");
}

/* What perf reads from the injected file, likewise on one line. */
static const char *injected(const char *options, const char *fields)
{
	SHELL_OK("trace2prof inject --symfs . -o out.data %s", options);
	return in_a_row(short_times(
		SHELL_OK("HOME=$PWD perf script -i out.data --symfs . --ns -F %s", fields)));
}

static void record(const char *packets)
{
	BEGIN_APP();
	etm_write(at(0, 90), packets);
}

TEST(the_stream_holds_each_taken_branch_with_its_kind)
{
	record("sync on start/100 " LAP ROUND " E helper EE sys svc:after on after E irq:start");
	for (size_t i = 0; i < 2; i++)
		CHECK_TEXT(samples(i ? "--itrace=b" : "--itrace=b --decoder reference"),
			   "call call>leaf; leave leave>loop; loop loop>start; call call>leaf; "
			   "leave leave>loop; far far>helper; helper helper>helped; "
			   "helped helped>sys; last last>start;");
	const char *stream = SHELL_OK("trace2prof branches --symfs . --itrace=bs4");
	CHECK_TEXT(one_line(captures(stream, "/0/(\\w+)")), "RET IND_CALL COND RET UNCOND");
}

TEST(a_target_that_the_trace_does_not_give_is_0)
{
	record("sync on start/100 EE overflow");
	CHECK_TEXT(samples("--itrace=b"), "call call>leaf; leave leave>0x0;");
}

TEST(a_branch_to_an_address_without_a_mapping_has_its_target)
{
	record("sync on far/100 E 0x1000 E on far E 0 E");
	CHECK_TEXT(samples("--itrace=b"), "far far>0x1000; far far>0x0;");
}

TEST(every_nth_instruction_has_the_branches_before_it)
{
	record("sync on start/100 " LAP LAP LAP);
	CHECK_TEXT(samples("--itrace=i2il2s4"), "loop leave>loop call>leaf; "
						"call loop>start leave>loop; "
						"leave call>leaf loop>start;");
	CHECK_TEXT(samples("--itrace=i7il"),
		   "call loop>start leave>loop call>leaf; leave call>leaf loop>start leave>loop "
		   "call>leaf loop>start leave>loop call>leaf;");
	CHECK_TEXT(samples("--itrace=i3i"), "leaf; start; leave; call; loop;");
}

TEST(both_kinds_of_sample_come_in_the_order_of_execution)
{
	record("sync on start/100 " LAP);
	CHECK_TEXT(injected("--itrace=i2ib", "event,ip"),
		   "instructions: call; branches: call; instructions: leave; branches: leave; "
		   "branches: loop;");
}

TEST(a_history_goes_on_where_the_thread_resumes)
{
	record("sync on start/100 E irq:leaf on leaf E loop E");
	CHECK_TEXT(samples("--itrace=i5il"), "loop leave>loop call>leaf;");
}

TEST(a_history_ends_at_a_gap)
{
	record("sync on start/100 E irq:leaf on start E");
	CHECK_TEXT(samples("--itrace=i4il"), "call;");
	record("sync on start/100 E overflow sync on leaf/100 E loop E");
	CHECK_TEXT(samples("--itrace=i5il"), "loop leave>loop;");
}

TEST(a_history_ends_where_an_interrupt_handler_begins)
{
	record("sync on start/100 E irq:leaf helper/100 EE leaf");
	CHECK_TEXT(samples("--itrace=i4il"), "helped helper>helped;");
}

TEST(a_call_chain_is_the_address_and_then_return_addresses)
{
	record("sync on start/100 " ROUND " E helper NE start E irq:leave");
	CHECK_TEXT(samples("--itrace=i3ig"), "; leaf; loop; ; ; far; ; ; start; helped; sys; ;");
	CHECK_TEXT(samples("--itrace=i11ig3l1"), "; leaf; loop; helped; call>leaf;");
}

static void begin_two_threads(struct etm_setup setup)
{
	begin_app(setup);
	perf_fork(at(0, 20), 100, 101);
}

TEST(each_thread_has_its_own_history_and_count)
{
	begin_two_threads((struct etm_setup){0});
	etm_write(at(0, 90), "sync on start/100 E irq:leaf on helper/101 EE loop irq:loop "
			     "on leaf/100 E loop E irq:start on loop/101 E");
	CHECK_TEXT(samples("--itrace=i3il"), "leaf call>leaf; loop helped>loop helper>helped;");
	CHECK_TEXT(samples("--itrace=i3il --tid 101"), "loop helped>loop helper>helped;");
}

/* Thread 100 runs a lap on CPU 0, one on CPU 1, and a third on CPU 0. */
static void record_migration(struct etm_setup setup)
{
	begin_app(setup);
	etm_write(at(0, 900), "sync on start/100 time:100 " LAP "irq:start "
			      "on start time:300 " LAP "irq:start");
	etm_write(at(1, 250), "sync on start/100 time:200 " LAP "irq:start");
}

TEST(timestamps_that_convert_give_the_time)
{
	record_migration((struct etm_setup){.config = CONFIG_TIMESTAMPS, .has_kernel_clock = true});
	CHECK_TEXT(injected("--itrace=i5i", "cpu,time"), "[000] t100:; [001] t200:; [000] t300:;");
	CHECK_TEXT(injected("--itrace=i5iZ", "cpu,time"), "[001] t250:; [000] t900:; [000] t900:;");
}

TEST(a_history_follows_its_thread_to_another_cpu_unless_that_is_left_out)
{
	record_migration((struct etm_setup){.config = CONFIG_TIMESTAMPS});
	CHECK_TEXT(samples("--itrace=i6il1"), "start loop>start; call loop>start;");
	CHECK_TEXT(samples("--itrace=i6il1 --cpu 0"), "start;");
}

TEST(a_thread_keeps_its_order_though_its_aux_records_do_not)
{
	record_migration((struct etm_setup){.config = CONFIG_TIMESTAMPS});
	CHECK_TEXT(injected("--itrace=i5i", "cpu,time"), "[000] t900:; [001] t900:; [000] t900:;");
}

TEST(samples_are_sorted_by_the_times_of_their_aux_records)
{
	begin_two_threads((struct etm_setup){.config = CONFIG_TIMESTAMPS});
	etm_write(at(0, 900), "sync on start/100 time:1 " LAP "irq:start");
	etm_write(at(1, 250), "sync on helper/101 time:2 E irq:helped");
	CHECK_TEXT(samples("--itrace=b"),
		   "helper helper>helped; call call>leaf; leave leave>loop; loop loop>start;");
	CHECK_TEXT(injected("--itrace=b", "tid,time"),
		   "101 t250:; 100 t900:; 100 t900:; 100 t900:;");
}

TEST(trace_beyond_the_last_aux_record_has_the_latest_time)
{
	record("sync on start/100 " LAP);
	struct bytes bytes = etm_sink_bytes(0, "sync on start/100 " LAP);
	perf_payload(at(0, 0), bytes.size, bytes.data, bytes.size);
	perf_save("perf.data");
	CHECK_TEXT(injected("--itrace=i5i", "time"), "t90:; t90:;");
}

TEST(the_side_band_comes_with_its_times)
{
	begin_two_threads((struct etm_setup){0});
	perf_kernel_record(PERF_RECORD_EXIT, 0, (struct origin){100, 101, 0, 60},
			   WORDS(100, 101, 60));
	etm_write(at(0, 50), "sync on start/101 " LAP);
	etm_write(at(0, 90), "sync on start/100 " LAP);
	injected("--itrace=i5i", "tid");
	const char *script =
		SHELL_OK("perf script -i out.data --show-task-events --ns -F tid,time");
	CHECK_TEXT(one_line(replaced(short_times(script), "PERF_RECORD_", "")),
		   "101 t20: FORK(100:101):(100:100) 101 t20: COMM: app:100/101 101 t50: "
		   "101 t60: EXIT(100:101):(0:0) 100 t60: COMM exec: app:100/100 100 t90:");
}

TEST(samples_from_before_an_exec_keep_their_program_though_their_time_is_later)
{
	BEGIN_APP();
	perf_exec(at(1, 50), "other");
	perf_mmap(at(1, 51), other());
	etm_write(at(0, 90), "sync on start/100 " ROUND " E sys svc:after "
			     "on begin/100 svc:rest on rest/100 E irq:rest");
	CHECK_TEXT(injected("--itrace=i4i", "comm,ip,dso"),
		   "app leave (/app); other far (/other);");
	CHECK_TEXT(bare_stacks(SHELL_OK("trace2prof export out.data --symfs . -f folded -o -")),
		   "begin\nleaf\n");
}

/* Process 200 runs `other` at the addresses of `app`, between two laps of that. */
static void record_two_programs(void)
{
	BEGIN_APP();
	perf_exec((struct origin){200, 200, 0, 20}, "other");
	perf_mmap((struct origin){200, 200, 0, 21}, other());
	etm_write(at(0, 90), "sync on start/100 " LAP "irq:start on rest/200 E irq:rest "
			     "on start/100 " LAP);
}

TEST(a_mapping_is_printed_again_after_another_has_covered_it)
{
	record_two_programs();
	struct result result = shell("trace2prof branches --symfs . --itrace=b");
	CHECK_TEXT(one_line(captures(result.out, "r-xp (.*)")), "/app /library /other /app");
	CHECK_CONTAINS(result.err, "/other shares addresses with other code");
}

TEST(a_given_binary_selects_the_processes_that_map_it)
{
	record_two_programs();
	CHECK_TEXT(injected("--itrace=b --binary other", "comm"), "other;");
	CHECK_TEXT(samples("--itrace=i5i --binary library 2>&1"), "loop; loop;");
	plugin();
	struct result result = shell("trace2prof branches --symfs . --itrace=b --binary plugin");
	CHECK_EQUAL(result.status, 1);
	CHECK_CONTAINS(result.err, "no process that has samples maps plugin");
}

TEST(perf_finds_a_moved_kernel_in_samples_and_call_chains)
{
	build_kernel("aarch64", "vmlinux", KERNEL_ID,
		     "f _text; nop; f vector; bl service; eret; f service; ret");
	BEGIN_APP();
	map_kernel("_text", KERNEL_ADDRESS, 0x1000);
	etm_write(at(0, 90), text("sync on sys/100 svc:after %#lx/100/1 EE %#lx E after/100 E",
				  KERNEL_ADDRESS + 4, KERNEL_ADDRESS + 8));
	const char *chain = injected("--itrace=i3ig --vmlinux vmlinux", "ip,sym -k vmlinux");
	CHECK_TEXT(captures(chain, "(\\w+);"), "service\nvector\nstart\nstart\n");
	CHECK_CONTAINS(SHELL_OK("perf buildid-list -i out.data"), KERNEL_ID " [kernel.kallsyms]\n");
}

TEST(a_path_can_neither_break_its_line_nor_steer_a_terminal)
{
	BEGIN_APP();
	perf_mmap(at(0, 13), (struct perf_map){"/two\nlines\033[2J\xc2\x9b\x9b\xc3\x9b\xe9", 0x1000,
					       0x1000, 0, "abcd"});
	etm_write(at(0, 90), "sync on start/100 " LAP);
	CHECK_CONTAINS(SHELL_OK("trace2prof branches --symfs . --itrace=b"),
		       "PERF_RECORD_MMAP2 100/100: [0x1000(0x1000) @ 0 <abcd>]: r-xp "
		       "/two?lines?[2J??\xc3\x9b\xe9\n");
}

TEST(a_profile_of_samples_counts_the_code_between_their_branches)
{
	record("sync on start/100 " LAP LAP);
	CHECK_COUNTS_WITH("--itrace=i5il2", "call>leaf:2 leaf-leave:2 leave>loop:2");
	CHECK_EQUAL(statistic("samples"), 2);
	CHECK_COUNTS_WITH("--itrace=b", ROUNDS(2) "loop>start:2");
}
