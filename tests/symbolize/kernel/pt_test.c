/* Hand-written Intel PT that goes through a kernel, which patches itself meanwhile. */
#include "tests/decoder/pt/trace.h"
#include "tests/programs/kernels.h"

#define KERNEL 0xffffffffb2000000
#define MODULE 0xffffffffc0100000

#define NOP2 "\x66\x90"
#define SKIP "\xeb\x02" /* the call */
#define KERNEL_CODE(key) "f _text; .byte " key "; call *%rax; sysretq; f service; ret"

#define APP_RANGES(n) "/app 1000-1000:" #n " 1002-1002:" #n " 1002->1000:" #n "; "

static const struct origin thread = {100, 100, -1, 1};

static void tip(uint64_t address)
{
	pt_put_address(ppt_tip, address, pt_ipc_full);
}

static void begin(void)
{
	struct perf_map app = assemble("x86_64", "app", 0x401000,
				       "function main; syscall; after: jne main; end main");
	build_kernel("x86_64", "built", KERNEL_ID, KERNEL_CODE("0x66, 0x90"));
	build_module("x86_64", "drv.ko", MODULE_ID,
		     "f drive; call service; jne rare; back: ret\n"
		     ".section .text.unlikely, \"ax\"; .balign 16; f rare; jmp back");
	pt_begin((struct pt_setup){.config = PT_CONFIG_TSC});
	perf_exec(thread, "app");
	perf_mmap(thread, app);
	map_kernel("_text", KERNEL, 0x1000);
	map_module("/drv.ko", MODULE, 0x4000);
}

/* The kernel calls `callee`, unless that is 0. */
static void system_call(uint64_t time, uint64_t callee, const char *outcomes)
{
	pt_psb(address_of("main"), time);
	tip(KERNEL);
	if (callee) {
		tip(callee);
		pt_tnt(outcomes);
	}
	pt_tip("after");
	pt_tnt("T");
}

static void poke(uint64_t time, uint64_t address, const char *old, const char *new)
{
	uint64_t words[4] = {address, strlen(old) | strlen(new) << 16};
	g_snprintf((char *)words + 12, sizeof(words) - 12, "%s%s", old, new);
	perf_kernel_record(PERF_RECORD_TEXT_POKE, PERF_RECORD_MISC_KERNEL,
			   (struct origin){.time = time}, words, G_N_ELEMENTS(words));
}

static void save(void)
{
	pt_flush((struct origin){100, 100, -1, 1000000}, 0);
	perf_save("perf.data");
}

TEST(a_moved_kernel_a_module_and_a_program_are_counted_exactly)
{
	begin();
	system_call(1000, MODULE, "TTT");
	system_call(2000, MODULE, "TNT");
	save();
	CHECK_TEXT(CHECK_RANGES("--vmlinux built",
				APP_RANGES(2) "/drv.ko 0-0:2 5-5:2 b-b:2 10-10:1 0->0:2 5->10:1 "
					      "b->0:2 10->b:1; "
					      "[kernel.kallsyms]_text 0-2:2 4-4:2 7-7:2 2->0:2 "
					      "4->0:2 7->0:2; "),
		   "");
	CHECK_CONTAINS(SHELL_OK(EXPORT "--vmlinux built -f folded"),
		       "main;_text;drive;service 2\n");
}

#define POKED_RANGES                                                           \
	APP_RANGES(3)                                                          \
	"[kernel.kallsyms]_text 0-0:1 0-2:2 4-4:3 7-7:2 0->4:1 2->7:2 4->0:3 " \
	"7->4:2; "

static void write_calls_around_pokes(void)
{
	system_call(1000, KERNEL + 7, "T");
	poke(1500, KERNEL, NOP2, SKIP);
	system_call(2000, 0, NULL);
	poke(2500, KERNEL, SKIP, NOP2);
	system_call(3000, KERNEL + 7, "T");
}

TEST(a_poke_changes_the_code_from_its_time_on)
{
	begin();
	write_calls_around_pokes();
	save();
	CHECK_TEXT(CHECK_RANGES("--vmlinux built", POKED_RANGES), "");
}

TEST(pokes_are_undone_in_a_copy_of_memory_from_after_them)
{
	begin();
	write_calls_around_pokes();
	poke(3500, KERNEL, NOP2, SKIP);
	save();
	add_kcore("x86_64", KERNEL, KERNEL_CODE("0xeb, 2"), "ffffffffb2000000 T _text\n");
	CHECK_TEXT(CHECK_RANGES("", POKED_RANGES), "");
}

TEST(a_storm_of_pokes_keeps_the_pauses_between_bursts)
{
	begin();
	write_calls_around_pokes();
	for (uint64_t time = 10000; time < 30000; time++)
		poke(time, KERNEL + 8 + time % 0x2000, "\x90", "\xcc");
	save();
	CHECK_RANGES("--vmlinux built", POKED_RANGES);
}

TEST(a_trampoline_has_its_name_from_one_record_and_its_code_from_another)
{
	begin();
	record_ksymbol(500, MODULE + 0x2000, 64, "ftrace_trampoline");
	poke(501, MODULE + 0x2000, "", "\x90\xc3");
	system_call(1000, MODULE + 0x2000, "T");
	save();
	CHECK_TEXT(CHECK_RANGES("--vmlinux built",
				APP_RANGES(1) "[kernel.kallsyms]_text 0-2:1 4-4:1 2->0:1 4->0:1; "
					      "ftrace_trampoline@ffffffffc0102000 0-1:1 1->0:1; "),
		   "");
	CHECK_CONTAINS(SHELL_OK(EXPORT "--vmlinux built -f folded"), "_text;ftrace_trampoline 2\n");
}

TEST(a_retpoline_is_a_jump_to_the_stack)
{
	begin();
	build_kernel("x86_64", "built", KERNEL_ID,
		     "f _text; call thunk; sysretq; f service; ret\n"
		     "f thunk; call 1f; int3; 1: mov %rax, (%rsp); ret");
	pt_psb(address_of("main"), 1000);
	tip(KERNEL);
	tip(KERNEL + 8);
	tip(KERNEL + 5);
	pt_tip("after");
	pt_tnt("T");
	save();
	CHECK_TEXT(SHELL_OK(EXPORT "--vmlinux built -f folded"),
		   "main 2\nmain;_text 2\nmain;_text;service 1\nmain;_text;thunk "
		   "1\nmain;_text;thunk;thunk 2\n");
}

TEST(an_injected_recording_keeps_the_kernel_in_place)
{
	begin();
	system_call(1000, MODULE, "TTT");
	save();
	SHELL_OK("trace2prof inject --symfs . --vmlinux built --itrace i1i -o injected.data");
	const char *names = SHELL_OK(EXPORT "--vmlinux built -f folded injected.data");
	CHECK_CONTAINS(names, "service 1\n");
	CHECK_CONTAINS(names, "rare 1\n");
}
