/* What each kind of packet means for the counts and the stacks, on both engines. */
#include "tests/decoder/pt/flow.h"

TEST(a_compressed_return_is_a_taken_outcome)
{
	begin((struct pt_setup){0});
	pt_enable("main");
	pt_tnt("TN");
	pt_tip("tail");
	pt_disable(NULL);
	save();
	CHECK_COUNTS(ROUND "dispatch-dispatch:1 dispatch>tail:1 tail-system:1");
	CHECK_STACKS("main:6 main;leaf:2");
}

TEST(a_tip_can_come_after_later_outcomes)
{
	begin((struct pt_setup){0});
	pt_enable("dispatch");
	pt_tnt("TN");
	pt_tip("main");
	pt_tip("system");
	pt_disable(NULL);
	save();
	CHECK_COUNTS(ROUND "dispatch-dispatch:2 dispatch>main:1 dispatch>system:1 system-system:1");
}

TEST(without_compression_a_return_can_be_deferred_too)
{
	begin((struct pt_setup){.config = PT_CONFIG_NO_RETURN_COMPRESSION});
	pt_enable("main");
	pt_tnt("N");
	pt_tip("again");
	save();
	/* libipt takes every outcome at a return for a compressed one. */
	CHECK_TEXT(spell_ranges(SHELL_OK("trace2prof export --symfs . -f ranges -o -")),
		   sorted_words(ROUND));
}

TEST(code_after_the_last_packet_is_not_counted)
{
	begin((struct pt_setup){0});
	pt_enable("again");
	pt_tnt("T");
	save();
	CHECK_COUNTS("again-again:1 again>main:1");
}

TEST(nothing_is_drawn_across_an_overflow)
{
	begin((struct pt_setup){0});
	pt_enable("again");
	pt_tnt("T");
	pt_put((struct pt_packet){.type = ppt_ovf});
	pt_fup("tail");
	pt_disable(NULL);
	save();
	CHECK_CONTAINS(CHECK_COUNTS("again-again:1 again>main:1 tail-system:1"), "overflowed");
	CHECK_EQUAL(statistic("gaps"), 1);
	CHECK_EQUAL(statistic("overflows"), 1);
}

TEST(a_signal_handler_runs_above_the_code_it_interrupts)
{
	begin((struct pt_setup){0});
	pt_enable("main");
	pt_fup("back");
	pt_disable(NULL);
	pt_enable("handler");
	pt_disable(NULL);
	pt_enable("back");
	pt_tip("again");
	pt_tnt("N");
	save();
	CHECK_COUNTS("main-call_site:1 call_site>leaf:1 leaf-leaf:1 handler-handler:1 back-back:1 "
		     "back>again:1 again-again:1");
	CHECK_STACKS("main:3 main;leaf:2 main;leaf;handler:1");
}

TEST(the_kernel_runs_above_its_caller)
{
	begin((struct pt_setup){0});
	perf_mmap((struct origin){-1, 0, 0, 0},
		  assemble("x86_64", "kernel", 0xffffffff81001000,
			   "function entry; nop; exit: sysretq; end entry"));
	pt_enable("main");
	pt_tnt("TN");
	pt_tip("tail");
	pt_tip("entry");
	pt_tip("after");
	pt_fup("leave");
	pt_disable(NULL);
	save();
	CHECK_COUNTS(ROUND
		     "dispatch-dispatch:1 dispatch>tail:1 tail-system:1 entry-exit:1 exit>0:1 "
		     "after-after:1");
	CHECK_STACKS("main:7 main;entry:2 main;leaf:2");
	CHECK_EQUAL(statistic("gaps"), 0);
}

#define LEFT_FOR_UNKNOWN "dispatch-dispatch:1 dispatch>0:1 "

static void enter_unknown_code(void)
{
	begin((struct pt_setup){0});
	pt_enable("dispatch");
	pt_put_address(ppt_tip, 0x7000000, pt_ipc_update_16);
}

TEST(unknown_code_costs_the_trace_up_to_the_next_address)
{
	enter_unknown_code();
	for (int i = 0; i < 1000; i++)
		pt_tnt("TTNTTN");
	pt_put_address(ppt_tip, 0x7000010, pt_ipc_update_16);
	pt_tnt("TTN");
	pt_tip("main");
	pt_tnt("TN");
	save();
	CHECK_CONTAINS(CHECK_COUNTS(LEFT_FOR_UNKNOWN ROUND), "(times: 1), which cost 100");
	CU_ASSERT(statistic("lost_bytes") >= 1000 && statistic("lost_bytes") < 1010);
	CHECK_CONTAINS(SHELL_OK("trace2prof report --symfs ."), "Bytes lost: 9");
}

TEST(a_callback_returns_into_unknown_code_and_stays_counted)
{
	enter_unknown_code();
	for (int i = 0; i < 3; i++) {
		pt_tnt(i ? "TN" : "N");
		pt_tip("leaf");
	}
	pt_tnt("T");
	save();
	CHECK_COUNTS(LEFT_FOR_UNKNOWN "leaf-back:3 back>0:3");
	CHECK_EQUAL(statistic("bad_packets"), 0);
}

TEST(a_tip_that_may_be_deferred_is_no_way_out_of_unknown_code)
{
	enter_unknown_code();
	pt_tnt("NNNNNT"); /* the last is that of the return from leaf */
	pt_tip("main");
	pt_tnt("TT");
	pt_fup("main");
	pt_tip("handler");
	pt_disable(NULL);
	save();
	CHECK_COUNTS(LEFT_FOR_UNKNOWN "handler-handler:1");
	CHECK_EQUAL(statistic("bad_packets"), 0);
}

TEST(any_tip_is_a_way_out_once_the_cpu_has_shown_that_it_defers_none)
{
	enter_unknown_code();
	pt_tnt("N");
	pt_tip("leaf");
	pt_tnt("TNNNNN");
	pt_tip("leaf");
	pt_tnt("T");
	save();
	CHECK_COUNTS(LEFT_FOR_UNKNOWN "leaf-back:2 back>0:2");
}

TEST(the_psb_right_after_unknown_code_is_not_passed_over)
{
	begin((struct pt_setup){0});
	pt_enable("dispatch");
	pt_put_address(ppt_tip, 0x7000000, pt_ipc_update_16);
	pt_tnt("T");
	pt_psb(0x7000010, 0);
	pt_disable(NULL);
	pt_psb(0, 0);
	pt_enable("tail");
	pt_disable(NULL);
	save();
	CHECK_COUNTS("dispatch-dispatch:1 dispatch>0:1 tail-system:1");
}

TEST(tracing_can_be_on_at_a_psb_without_a_packet_to_say_so)
{
	begin((struct pt_setup){0});
	pt_enable("tail");
	pt_disable(NULL);
	pt_psb(address_of("tail"), 0);
	pt_disable(NULL);
	save();
	CHECK_COUNTS_WITH("--strict", "tail-system:2");
}

TEST(code_is_of_64_bits_until_the_trace_says_otherwise)
{
	begin((struct pt_setup){0});
	pt_put_address(ppt_tip_pge, address_of("tail"), pt_ipc_full);
	pt_disable(NULL);
	save();
	CHECK_COUNTS("tail-system:1");
}

TEST(the_tip_of_a_system_call_can_be_deferred)
{
	begin((struct pt_setup){0});
	pt_enable("tail");
	pt_tnt("TN");
	pt_mtc(1000);
	pt_tip("main");
	save();
	CHECK_COUNTS("tail-system:1 " ROUND);
}

TEST(a_tip_cannot_be_deferred_behind_two_packets)
{
	begin((struct pt_setup){0});
	pt_enable("again");
	pt_tnt("N");
	pt_tip("dispatch");
	pt_tnt("T");
	pt_tnt("N");
	pt_tip("main");
	pt_tip("system");
	pt_disable(NULL);
	pt_psb(0, 0);
	pt_psb(0, 0);
	pt_enable("handler");
	pt_disable(NULL);
	save();
#if LIBIPT_VERSION < 0x201
	CHECK_COUNTS("handler-handler:1");
	CHECK_STACKS("[gap];handler:1");
#else /* a newer libipt allows it */
	CHECK_TEXT(SHELL_OK("trace2prof export --symfs . --decoder native -f folded -o -"),
		   "[gap];handler 1\n");
#endif
}

TEST(a_deferred_tip_can_be_lost_to_an_overflow_or_the_end)
{
	begin((struct pt_setup){0});
	pt_enable("dispatch");
	pt_tnt("TN");
	pt_put((struct pt_packet){.type = ppt_ovf});
	pt_fup("again");
	pt_tnt("NTN");
	save();
	CHECK_COUNTS("again-again:1 dispatch-dispatch:2 dispatch>0:2");
}

TEST(tracing_can_end_at_an_indirect_branch_without_an_address)
{
	begin((struct pt_setup){0});
	pt_enable("dispatch");
	pt_disable(NULL);
	pt_enable("leaf");
	pt_disable(NULL);
	save();
	CHECK_COUNTS_WITH("--strict", "dispatch-dispatch:1 dispatch>0:1 leaf-back:1 back>0:1");
}

TEST(an_event_inside_an_instruction_confirms_no_code)
{
	begin((struct pt_setup){0});
	pt_enable("main");
	pt_put_address(ppt_fup, address_of("call_site") + 1, pt_ipc_update_16);
	pt_disable(NULL);
	pt_psb(address_of("tail"), 0);
	pt_disable(NULL);
	save();
	CHECK_COUNTS("tail-system:1");
	CHECK_EQUAL(statistic("bad_packets"), 1);
}

TEST(a_return_can_be_compressed_across_a_call_out_of_a_filter)
{
	begin((struct pt_setup){.filter = "filter 0x1000/0xd@/caller"});
	perf_mmap(thread, assemble("x86_64", "caller", 0x501000,
				   "top: call inner; finish: syscall; inner: call away; "
				   "landing: ret; away: ret"));
	pt_enable("top");
	pt_disable("away");
	pt_enable("landing");
	pt_tnt("T");
	pt_disable(NULL);
	save();
	CHECK_COUNTS("top-top:1 top>inner:1 inner-inner:1 inner>away:1 landing-landing:1 "
		     "landing>finish:1 finish-finish:1");
}

TEST(a_payload_may_start_with_padding_and_end_inside_a_packet)
{
	begin((struct pt_setup){0});
	g_byte_array_set_size(pt_bytes(), 0);
	pt_put((struct pt_packet){.type = ppt_pad});
	pt_psb(address_of("dispatch"), 0);
	pt_put_address(ppt_tip, address_of("tail"), pt_ipc_full);
	uint8_t rest[6];
	memcpy(rest, pt_bytes()->data + pt_bytes()->len - sizeof(rest), sizeof(rest));
	g_byte_array_set_size(pt_bytes(), pt_bytes()->len - sizeof(rest));
	REQUIRE(pt_bytes()->len % 8);
	pt_flush(thread, 0);
	g_byte_array_append(pt_bytes(), rest, sizeof(rest));
	pt_disable(NULL);
	save();
	CHECK_COUNTS("dispatch-dispatch:1 dispatch>tail:1 tail-system:1");
	CHECK_EQUAL(statistic("unsynchronized_bytes"), 1);
	CHECK_EQUAL(statistic("errors"), 0);
}

TEST(a_truncated_buffer_is_a_counted_gap)
{
	begin((struct pt_setup){.is_pipe = true});
	pt_enable("again");
	pt_tnt("T");
	pt_flush(thread, PERF_AUX_FLAG_TRUNCATED);
	pt_tnt("TT");
	pt_psb(address_of("main"), 0);
	pt_tnt("TN");
	save();
	CHECK_COUNTS("main-call_site:1 call_site>leaf:1 leaf-back:1 back>again:1 again-again:2 "
		     "again>main:1");
	CHECK_EQUAL(statistic("gaps"), 1);
	CHECK_EQUAL(statistic("full_buffers"), 1);
}

TEST(truncation_is_placed_by_position_whatever_the_order_of_records)
{
	begin((struct pt_setup){0});
	pt_enable("again");
	pt_tnt("T");
	size_t cut = pt_bytes()->len;
	pt_tnt("TT");
	pt_psb(address_of("tail"), 0);
	pt_disable(NULL);
	perf_announce(thread, cut, pt_bytes()->len - cut, 0);
	perf_announce(thread, 0, cut, PERF_AUX_FLAG_TRUNCATED);
	perf_payload(thread, 0, pt_bytes()->data, pt_bytes()->len);
	perf_save("perf.data");
	CHECK_COUNTS("again-again:1 again>main:1 tail-system:1");
}

TEST(code_of_32_bits_goes_to_the_reference)
{
	begin((struct pt_setup){0});
	/* In 64-bit mode these two instructions would be one. */
	perf_mmap(thread, assemble("x86_64", "old", 0x8049000,
				   ".code32; first: inc %eax; nop; last: int $0x80"));
	pt_mode(ptem_32bit);
	pt_put_address(ppt_tip_pge, address_of("first"), pt_ipc_update_16);
	pt_disable(NULL);
	save();
	CHECK_TEXT(spell_ranges(SHELL_OK(
			   "trace2prof export --symfs . -f ranges -o - --stats stats.json")),
		   "first-last:1");
	CHECK_EQUAL(statistic("instructions"), 3);
	struct result native = shell("trace2prof export --symfs . -o out --decoder native");
	CHECK_EQUAL(native.status, 1);
	CHECK_CONTAINS(native.err, "32-bit x86 code");
}

static void put_cycles(uint64_t cycles)
{
	pt_put((struct pt_packet){.type = ppt_cyc, .payload.cyc.value = cycles});
}

TEST(cycles_reach_to_the_first_branch_of_the_next_packet)
{
	begin((struct pt_setup){.config = PT_CONFIG_CYCLES});
	put_cycles(9000); /* while nothing was traced */
	pt_enable("main");
	put_cycles(300);
	pt_mtc(0);
	put_cycles(100);
	pt_tnt("TN");
	put_cycles(50);
	pt_tip("tail");
	put_cycles(7);
	pt_disable(NULL);
	save();
	CHECK_TEXT(SHELL_OK("trace2prof export --symfs . -o out && go tool pprof -top "
			    "-sample_index cycles out | "
			    "awk '$1 + 0 { print $6, $1 }'"),
		   "main 257\nleaf 200\n");
}

TEST(a_stray_cycle_count_adds_no_column)
{
	begin((struct pt_setup){0});
	pt_enable("main");
	put_cycles(300);
	pt_tnt("TN");
	pt_tip("tail");
	pt_disable(NULL);
	save();
	CHECK_LACKS(SHELL_OK("trace2prof export --symfs . -o - | gunzip | strings"), "cycles");
}

static void begin_with(const char *source)
{
	struct perf_map map = assemble("x86_64", "program", 0x401000, source);
	pt_begin((struct pt_setup){0});
	perf_exec(thread, "program");
	perf_mmap(thread, map);
	pt_psb(0, 0);
}

TEST(newer_instructions_are_followed)
{
	const char *listing = SHELL_OK("llvm-mc-19 -triple x86_64 -show-encoding %s",
				       source_path("tests/core/isa/programs/newer.s"));
	const char *plain = lines_without(listing, "^\\s*(jmp|call|eret)");
	const char *bytes = replaced(captures(plain, "encoding: \\[(.*)]"), "^(?=.)", ".byte ");
	begin_with(text("function newer\n%s"
			"n_call: .byte 0xd5, 0x10, 0xff, 0xd0\n" /* call *%r16 */
			"n_back: syscall\n"
			"n_far: .byte 0xd5, 0, 0xa1; .quad n_ret\n" /* jmpabs */
			"n_ret: ret; end newer",
			bytes));
	pt_enable("newer");
	pt_tip("n_far");
	pt_tip("n_ret");
	pt_tnt("T");
	pt_disable(NULL);
	save();
	CHECK_COUNTS("newer-n_call:1 n_call>n_far:1 n_far-n_far:1 n_far>n_ret:1 n_ret-n_ret:1 "
		     "n_ret>n_back:1 n_back-n_back:1");
	CHECK_EQUAL(statistic("instructions"), count_matches(plain, "encoding:") + 4);
}

static const char odd_program[] = "function odd; movl $0x06060606, %eax; u_last: nop\n"
				  "u_odd: .byte 0x0f, 0x04; jz odd; syscall\n"
				  "u_on: syscall; .fill 16, 1, 0x90; end odd";

TEST(an_unknown_instruction_is_named_and_is_no_damage)
{
	begin_with(odd_program);
	pt_enable("odd");
	pt_tnt("N");
	pt_disable(NULL);
	pt_enable("u_on");
	pt_disable(NULL);
	save();
	const char *warnings = CHECK_COUNTS("odd-u_last:1 u_on-u_on:1");
	CHECK_CONTAINS(warnings, "unknown instruction at 0x401006");
	CHECK_EQUAL(statistic("bad_packets"), 0);
	CHECK_EQUAL(statistic("missing_code"), 1);
}

TEST(the_middle_of_an_instruction_is_no_unknown_one)
{
	begin_with(odd_program);
	pt_enable("u_on");
	pt_disable(NULL);
	pt_psb(0, 0);
	pt_put_address(ppt_tip_pge, address_of("odd") + 1, pt_ipc_full);
	pt_tnt("N");
	save();
	CHECK_LACKS(CHECK_COUNTS("u_on-u_on:1"), "unknown instruction");
	CHECK_EQUAL(statistic("bad_packets"), 1);
}

TEST(code_that_v8_replaces_on_the_stack_keeps_its_callers)
{
	begin_with("function script; call interpreter; s_back: syscall; end script\n"
		   "function interpreter; call bytecode; hlt; end interpreter\n"
		   "function bytecode; call Builtins_InterpreterOnStackReplacement; hlt\n"
		   "end bytecode\n"
		   "function baseline; nop; b_loop: call Builtins_BaselineOnStackReplacement; hlt\n"
		   "end baseline\n"
		   "function optimized; nop; o_loop: nop; ret; end optimized\n"
		   ".fill 32, 1, 0xcc\n" /* or the returns below would pass for retpolines */
		   "function Builtins_InterpreterOnStackReplacement; ret\n"
		   "end Builtins_InterpreterOnStackReplacement\n"
		   "function Builtins_BaselineOnStackReplacement; ret\n"
		   "end Builtins_BaselineOnStackReplacement");
	pt_enable("script");
	pt_tip("b_loop");
	pt_tip("o_loop");
	pt_tip("s_back");
	pt_disable(NULL);
	save();
	CHECK_STACKS("script:2 script;interpreter:1 script;interpreter;bytecode:1 "
		     "script;interpreter;bytecode;Builtins_InterpreterOnStackReplacement:1 "
		     "script;baseline:1 script;baseline;Builtins_BaselineOnStackReplacement:1 "
		     "script;optimized:2");
}
