/* One stream of packets, on both engines. */
#include "tests/programs/app.h"

TEST(atoms_and_addresses_follow_the_code)
{
	BEGIN_APP();
	etm_write(at(0, 20), "sync on start/100 EE loop E EE loop N E helper EE sys svc:after");
	CHECK_TEXT(CHECK_COUNTS(ROUNDS(2) "loop>start:1 far-far:1 far>0:1 helper-helper:1 "
					  "helper>helped:1 helped-helped:1 helped>0:1 sys-sys:1"),
		   "");
	CHECK_EQUAL(statistic("instructions"), 14);
	CHECK_EQUAL(statistic("errors"), 0);
}

TEST(no_range_or_branch_joins_the_windows_of_one_record)
{
	BEGIN_APP();
	etm_write(at(0, 20), "sync on start/100 EE on after E on leaf/100 irq:leave on loop N");
	CHECK_COUNTS("start-call:1 call>leaf:1 leaf-leave:1 leave>0:1 after-last:1 last>start:1 "
		     "leaf-leaf:1 loop-loop:1");
	CHECK_EQUAL(statistic("gaps"), 3);
	CHECK_EQUAL(statistic("errors"), 0);
}

TEST(a_record_that_starts_without_a_sync_is_decoded_from_its_first_one)
{
	BEGIN_APP();
	etm_write(at(0, 20), "sync on start/100 EE");
	etm_write(at(0, 30), "loop E EE sync EE loop/100 N");
	CHECK_COUNTS("start-call:1 call>leaf:1 leaf-leave:1 leave>0:1 loop-loop:1");
	CHECK_EQUAL(statistic("unsynchronized_bytes"), 11);
	CHECK_EQUAL(statistic("errors"), 0);
}

TEST(atoms_wait_for_both_a_context_and_an_address)
{
	BEGIN_APP();
	etm_write(at(0, 20), "sync on after E context/100 N start " ROUND);
	etm_write(at(0, 30), "sync context/100 EN start " ROUND);
	CHECK_COUNTS(ROUNDS(2));
}

TEST(a_sync_may_fall_between_a_branch_and_its_target)
{
	BEGIN_APP();
	etm_write(at(0, 20), "sync on start/100 EE sync loop/100 E sync start/100 " ROUND);
	CHECK_COUNTS(ROUNDS(2) "loop>start:1");
	CHECK_EQUAL(statistic("gaps"), 0);
}

TEST(an_interrupt_leaves_the_branch_before_it_as_it_was)
{
	BEGIN_APP();
	etm_write(at(0, 20), "sync on start/100 E irq:leaf on leaf E irq=loop on loop N irq:far "
			     "on start EE loop irq:loop on loop N");
	CHECK_COUNTS(ROUNDS(2));
	CHECK_EQUAL(statistic("gaps"), 1);
}

TEST(returns_that_the_trace_leaves_out_come_from_the_return_stack)
{
	BEGIN_APP(.config = CONFIG_RETURN_STACK);
	etm_write(at(0, 20), "sync on start/100 EEN E helper NE leaf E E svc:after");
	CHECK_COUNTS("start-call:1 call>leaf:1 leaf-leave:2 leave>loop:1 loop-loop:1 far-far:1 "
		     "far>0:1 helper-helper:1 callback-callback:1 callback>0:1 leave>0:1 "
		     "helped-helped:1 helped>0:1 sys-sys:1");
}

TEST(a_return_may_be_left_out_just_before_an_interrupt)
{
	BEGIN_APP(.config = CONFIG_RETURN_STACK);
	etm_write(at(0, 20), "sync on start/100 EE irq:loop on loop N");
	CHECK_COUNTS(ROUNDS(1));
	CHECK_EQUAL(statistic("gaps"), 0);
}

TEST(an_explicit_address_pops_nothing)
{
	BEGIN_APP(.config = CONFIG_RETURN_STACK);
	etm_write(at(0, 20), "sync on call/100 EE leaf EN");
	CHECK_COUNTS("call-call:1 call>leaf:1 leaf-leave:2 leave>leaf:1 leave>loop:1 loop-loop:1");
}

TEST(a_return_at_the_end_of_a_window_has_no_target)
{
	BEGIN_APP(.config = CONFIG_RETURN_STACK);
	etm_write(at(0, 20), "sync on call/100 EE on loop N");
	CHECK_COUNTS("call-call:1 call>leaf:1 leaf-leave:1 leave>0:1 loop-loop:1");
}

TEST(a_missing_library_leaves_the_return_stack_unknown)
{
	BEGIN_APP(.config = CONFIG_RETURN_STACK);
	/* The library calls `leaf`, whose return must not be taken for the library's own. */
	etm_write(at(0, 20), "sync on far/100 E helper NE leaf E E svc:after on after E EEN");
	SHELL_OK("rm library");
	CHECK_CONTAINS(
		CHECK_COUNTS("far-far:1 far>0:1 leaf-leave:2 leave>0:1 after-last:1 last>start:1 "
			     "start-call:1 call>leaf:1 leave>loop:1 loop-loop:1"),
		"code is missing: /library");
}

TEST(decoding_resumes_after_a_return_that_no_known_call_matches)
{
	BEGIN_APP(.config = CONFIG_RETURN_STACK);
	etm_write(at(0, 20), "sync on helper/100 NE leaf E E start EEN");
	SHELL_OK("rm library");
	CHECK_COUNTS("start-call:1 call>leaf:1 leaf-leave:2 leave>0:1 leave>loop:1 loop-loop:1");
	CHECK_EQUAL(statistic("bad_packets"), 0);
}

TEST(an_interrupt_that_gives_the_target_pops_nothing)
{
	BEGIN_APP(.config = CONFIG_RETURN_STACK);
	etm_write(at(0, 20), "sync on leaf/100 E irq=loop on loop N");
	CHECK_COUNTS("leaf-leave:1 leave>loop:1 loop-loop:1");
	CHECK_EQUAL(statistic("errors"), 0);
}

TEST(an_overflow_is_a_loss_that_no_branch_crosses)
{
	BEGIN_APP();
	etm_write(at(0, 20), "sync on leaf/100 E overflow sync on loop/100 N");
	CHECK_CONTAINS(CHECK_COUNTS("leaf-leave:1 leave>0:1 loop-loop:1"), "overflowed (times: 1)");
	CHECK_EQUAL(statistic("gaps"), 1);
}

TEST(a_bad_packet_loses_the_trace_up_to_the_next_sync)
{
	BEGIN_APP();
	etm_write(at(0, 20), "sync on leaf/100 E #9f loop E sync start/100 " ROUND);
	CHECK_COUNTS("start-call:1 call>leaf:1 leaf-leave:2 leave>0:1 leave>loop:1 loop-loop:1");
	CHECK_EQUAL(statistic("bad_packets"), 1);
}

TEST(cycle_counts_events_and_timestamps_do_not_disturb_the_flow)
{
	BEGIN_APP(.config = CONFIG_CYCLES | CONFIG_TIMESTAMPS);
	etm_write(at(0, 20), "sync on start/100 #0f time:0 E #0cf7 #71 E #0ef7f701 #80 "
			     "time:0xf7f7f7f7f7f7f7f7 #13 loop #0d95 #07 N");
	CHECK_COUNTS(ROUNDS(1));
	CHECK_EQUAL(statistic("errors"), 0);
}

TEST(broadcast_addresses_confirm_direct_branches)
{
	BEGIN_APP(.config = CONFIG_BROADCAST);
	etm_write(at(0, 20), "sync on start/100 E leaf E loop E start E leaf E loop N");
	CHECK_COUNTS(ROUNDS(2) "loop>start:1");
	CHECK_EQUAL(statistic("gaps"), 0);
}

static void record_sleeper(struct etm_setup setup, const char *atoms)
{
	etm_begin(setup);
	perf_mmap(at(0, 10), assemble("aarch64", "sleeper", PROGRAM_ADDRESS,
				      "doze: wfi; flush: isb; fence: dsb sy; wake: b doze"));
	etm_write(at(0, 20), text("sync on doze/100 %s irq:doze", atoms));
}

TEST(waits_have_atoms_only_on_units_that_say_so)
{
	const char *rest = "fence-wake:1 wake>doze:1";
	record_sleeper((struct etm_setup){0}, "EE");
	CHECK_COUNTS(text("doze-flush:1 %s", rest));
	record_sleeper((struct etm_setup){.traces_waits = true}, "EEE");
	CHECK_COUNTS(text("doze-doze:1 flush-flush:1 %s", rest));
	record_sleeper((struct etm_setup){.traces_waits = true, .is_ete = true}, "NEE");
	CHECK_COUNTS(text("doze-doze:1 flush-flush:1 %s", rest));
}

TEST(a_source_address_stands_for_the_untaken_branches_before_it)
{
	BEGIN_APP(.is_ete = true);
	etm_write(at(0, 20), "sync on loop/100 #b403 leaf E");
	CHECK_COUNTS("loop-loop:1 far-far:1 far>leaf:1 leaf-leave:1 leave>0:1");
}

TEST(decoding_resumes_after_the_vdso)
{
	BEGIN_APP();
	perf_mmap(at(0, 13), (struct perf_map){"[vdso]", 0xffff90000000, 0x1000, 0, NULL});
	etm_write(at(0, 20), "sync on far/100 E 0xffff90000300 ENNE sys svc:after");
	CHECK_CONTAINS(CHECK_COUNTS("far-far:1 far>0:1 sys-sys:1"), "code is missing: [vdso]");
	CHECK_EQUAL(statistic("missing_code"), 1);
}

#define THROUGH_THE_KERNEL                                                                 \
	"sync on sys/100 svc:after 0xffff800008010400/100/1 ENE 0xffff800008020000 E #07 " \
	"after/100 E"

TEST(decoding_resumes_after_kernel_code_that_has_no_mapping)
{
	BEGIN_APP();
	etm_write(at(0, 20), THROUGH_THE_KERNEL);
	CHECK_CONTAINS(CHECK_COUNTS("sys-sys:1 after-last:1 last>start:1"), "maps to no file");
	CHECK_EQUAL(statistic("unmapped_addresses"), 2);
	CHECK_EQUAL(statistic("gaps"), 0);
}

TEST(decoding_resumes_after_kernel_code_that_has_no_file)
{
	BEGIN_APP();
	perf_mmap((struct origin){.pid = -1},
		  (struct perf_map){"[kernel.kallsyms]_text", KERNEL_ADDRESS, 1 << 24,
				    KERNEL_ADDRESS, NULL});
	etm_write(at(0, 20), THROUGH_THE_KERNEL);
	CHECK_CONTAINS(CHECK_COUNTS("sys-sys:1 after-last:1 last>start:1"), "is the kernel");
	CHECK_EQUAL(statistic("missing_code"), 2);
}

TEST(a_guest_kernel_is_not_looked_up_in_the_mappings_of_the_host)
{
	BEGIN_APP(.config = CONFIG_VMID);
	etm_write(at(0, 20), "sync on after/100/1 E on start/100 " ROUND);
	CHECK_COUNTS(ROUNDS(1));
	CHECK_EQUAL(statistic("unmapped_addresses"), 1);
}

TEST(a_range_never_runs_past_the_end_of_its_mapping)
{
	etm_begin((struct etm_setup){0});
	struct perf_map first_instruction = app();
	first_instruction.size = 4;
	perf_mmap(at(0, 10), first_instruction);
	etm_write(at(0, 20), "sync on start/100 E");
	CHECK_COUNTS("start-start:1");
	CHECK_EQUAL(statistic("unmapped_addresses"), 1);
}

TEST(speculative_trace_is_left_to_the_reference_engine)
{
	BEGIN_APP(.speculation_depth = 8);
	/* The third atom is cancelled, and the others are committed. */
	etm_write(at(0, 20), "sync on start/100 EE loop E #2e01 N #2d03");
	struct result native = shell("trace2prof export --symfs . --decoder native -o out");
	CHECK_EQUAL(native.status, 1);
	CHECK_CONTAINS(native.err, "does not take speculative trace; use --decoder auto");
	CHECK_TEXT(spell_ranges(SHELL_OK("trace2prof export --symfs . -f ranges -o -")),
		   sorted_words(ROUNDS(1)));
}

/* Only a sanitizer sees the difference. The chunk fills its memory, which is a power of two. */
TEST(the_longest_step_near_the_end_of_a_chunk_reads_nothing_beyond_it)
{
	BEGIN_APP(.is_ete = true);
	perf_mmap(at(0, 13), other());
	const char *step = "#d4d4d4d4d4d4 NE 0xaaaa00800000 #7070707070";
	size_t size = etm_packets(text("sync on rest/100 %s", step)).size;
	const char *padding = until_test_ends(g_strnfill(2 * (64 - size), '7'));
	etm_write(at(0, 20), text("sync on rest/100 #%s %s", padding, step));
	CHECK_COUNTS("rest-spin:145 spin>rest:144 jump-jump:1 jump>0:1");
}
