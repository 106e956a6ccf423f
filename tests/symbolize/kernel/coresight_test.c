/* Hand-written CoreSight trace that goes through a kernel and its modules. */
#include "tests/programs/app.h"
#include "tests/programs/kernels.h"

#define KERNEL 0xffffa00012340000
#define NEAR 0xffffa00012300000 /* a branch reaches the kernel from here */
#define FAR 0xffffa00000000000

#define KERNEL_CODE \
	".globl _text; _text: nop; f _stext; f vector; blr x1; eret; f service; nop; ret"
#define MODULE_CODE                                                     \
	"f drive; bl service; cbz x0, rare; back: ret\n"                \
	".section .init.text, \"ax\"; f probe; bl absent\n"             \
	".section .text.unlikely, \"ax\"; .balign 16; f rare; b back\n" \
	".section .plt, \"ax\"; .byte 0"

#define APP_RANGES "/app 1010-1010:1 1014-1018:1 1018->1000:1; "
#define MODULE_RANGES(target) "/drv.ko 0-0:1 4-4:1 8-8:1 10-10:1 " target "4->10:1 8->0:1 10->8:1; "
#define KERNEL_RANGES "[kernel.kallsyms]_text 4-4:1 8-8:1 c-10:1 4->0:1 8->0:1 10->0:1; "
#define ALL_RANGES APP_RANGES MODULE_RANGES("0->0:1 ") KERNEL_RANGES

/* A system call that runs the module, which calls the kernel and takes its rare path. */
static void write_call(uint64_t kernel, uint64_t module, bool through_stub)
{
	const char *stub = through_stub ? text("E %#" PRIx64, kernel + 0xc) : "";
	etm_write(at(0, 20), text("sync on sys/100 svc:after %#" PRIx64 "/100/1 E %#" PRIx64
				  " E %s E %#" PRIx64 " EEE %#" PRIx64 " E after/100 E",
				  kernel + 4, module, stub, module + 4, kernel + 8));
}

static void record_boot(uint64_t kernel, uint64_t module)
{
	BEGIN_APP();
	map_kernel("_text", kernel, 0x1000);
	map_module("/drv.ko", module, 0x4000);
	perf_list_build_id("/drv.ko", MODULE_ID);
	write_call(kernel, module, module == FAR);
}

static void build_and_record(uint64_t module)
{
	build_kernel("aarch64", "built", KERNEL_ID, KERNEL_CODE);
	build_module("aarch64", "drv.ko", MODULE_ID, MODULE_CODE);
	record_boot(KERNEL, module);
}

static const char *warnings_of(const char *options)
{
	struct result result = shell(EXPORT "-f ranges %s", options);
	CHECK_EQUAL(result.status, 0);
	return result.err;
}

TEST(a_moved_kernel_a_module_and_a_program_are_counted_exactly)
{
	build_and_record(NEAR);
	CHECK_TEXT(CHECK_RANGES("--vmlinux built", ALL_RANGES), "");
	CHECK_EQUAL(statistic("instructions"), 11);
	CHECK_CONTAINS(SHELL_OK(EXPORT "--vmlinux built -f folded"),
		       "start;vector;drive;service 2\n");
}

TEST(a_far_module_calls_the_kernel_through_a_stub)
{
	build_and_record(FAR);
	CHECK_RANGES("--vmlinux built",
		     APP_RANGES "/drv.ko 0-0:1 4-4:1 8-8:1 10-10:1 40-48:1 0->40:1 4->10:1 "
				"8->0:1 10->8:1 48->0:1; " KERNEL_RANGES);
}

TEST(room_for_stubs_may_come_before_the_code)
{
	build_and_record(NEAR);
	SHELL_OK("aarch64-linux-gnu-ld -r drv.ko -o other.ko --build-id=0x" MODULE_ID
		 " && mv other.ko drv.ko");
	/* One stub for each branch to another section, and a spare one. */
	record_boot(KERNEL, NEAR);
	etm_write(at(0, 30), text("sync on %#" PRIx64 "/100/1 E", NEAR + 3 * UINT64_C(12)));
	CHECK_CONTAINS(SHELL_OK(EXPORT "--vmlinux built -f ranges"), "\n24-24:1\n");
}

TEST(recordings_of_different_boots_add_up)
{
	build_and_record(NEAR);
	SHELL_OK("cp perf.data first.data");
	record_boot(KERNEL + 0x200000, NEAR - 0x8000);
	g_autoptr(GString) doubled = g_string_new(ALL_RANGES);
	g_string_replace(doubled, ":1", ":2", 0);
	CHECK_TEXT(CHECK_RANGES("--vmlinux built first.data perf.data", doubled->str), "");
}

TEST(offsets_count_from_the_symbol_that_the_recording_names)
{
	build_and_record(NEAR);
	BEGIN_APP();
	/* Old versions of perf start the mapping at 0. */
	perf_mmap(at_boot, (struct perf_map){"[kernel.kallsyms]_stext", 0, KERNEL + 0x1000,
					     KERNEL + 4, NULL});
	map_module("[drv]", NEAR, 0x4000);
	write_call(KERNEL, NEAR, false);
	CHECK_RANGES("--binary app --binary built --vmlinux built",
		     "/app 1010-1010:1 1014-1018:1 1018->1000:1; "
		     "[kernel.kallsyms]_stext 0-0:1 4-4:1 0->0:1 4->0:1; ");
	CHECK_CONTAINS(warnings_of("--vmlinux built"), "[drv] is a kernel module whose file");
	CHECK_RANGES("--binary drv.ko --vmlinux built",
		     "[drv] 0-0:1 4-4:1 8-8:1 10-10:1 0->0:1 4->10:1 8->0:1 10->8:1; ");
}

TEST(a_vmlinux_is_found_by_its_build_id)
{
	build_and_record(NEAR);
	build_kernel("aarch64", "vmlinux", OTHER_ID, "f _text; nop");
	SHELL_OK("mkdir -p usr/lib/debug/boot && cp built usr/lib/debug/boot/vmlinux-6.1.0");
	CHECK_TEXT(CHECK_RANGES("", ALL_RANGES), "");
}

#define KALLSYMS                                                                            \
	"ffffa00012340000 T _text\nffffa00012340004 T vector\nffffa0001234000c T service\n" \
	"ffffa00012300000 t drive\t[drv]\nffffa00012300010 t rare\t[drv]\n"
#define MEMORY "bl service; cbz x0, rare; back: ret; nop; rare: b back; .org 0x40000\n" KERNEL_CODE

TEST(kcore_needs_no_other_file)
{
	record_boot(KERNEL, NEAR);
	add_kcore("aarch64", NEAR, MEMORY, KALLSYMS);
	CHECK_TEXT(CHECK_RANGES("", ALL_RANGES), "");
	CHECK_CONTAINS(SHELL_OK(EXPORT "-f folded"), "start;vector;drive;service 2\n");

	SHELL_OK("mkdir -p '.debug/[kernel.kcore]/" KERNEL_ID
		 "' && mv perf.data folder && mv folder/data perf.data && "
		 "mv folder/kcore_dir '.debug/[kernel.kcore]/" KERNEL_ID "/2024010112000000'");
	CHECK_TEXT(CHECK_RANGES("", ALL_RANGES), "");
	record_boot(KERNEL + 0x200000, NEAR);
	CHECK_CONTAINS(warnings_of(""), "is the kernel, whose code is not in the recording");
}

TEST(kcore_has_what_the_kernel_patched_and_its_files_lack)
{
	build_and_record(NEAR);
	build_kernel("aarch64", "built", KERNEL_ID,
		     "f _text; nop; f vector; blr x1; eret; f service; b service; ret\n"
		     ".section __jump_table, \"a\"; .quad 0");
	CHECK_CONTAINS(warnings_of("--vmlinux built"), "the kernel patches its branches");
	const char *ranges = SHELL_OK(EXPORT "--vmlinux built -f ranges");
	CHECK_CONTAINS(ranges, "// /app");
	CHECK_LACKS(ranges, "[kernel.kallsyms]");
	add_kcore("aarch64", NEAR, MEMORY, KALLSYMS);
	CHECK_TEXT(CHECK_RANGES("--vmlinux built", ALL_RANGES), "");
	SHELL_OK("truncate -s 4096 perf.data/kcore_dir/kcore");
	CHECK_CONTAINS(warnings_of("--vmlinux built"), "kcore is damaged or cut short");
}

TEST(kallsyms_places_a_hidden_kernel_and_a_module_that_came_late)
{
	build_and_record(NEAR);
	BEGIN_APP();
	write_call(KERNEL, NEAR, false);
	CHECK_CONTAINS(warnings_of("--vmlinux built"), "does not say where the kernel lay");
	write_file("kallsyms", KALLSYMS);
	CHECK_CONTAINS(warnings_of("--vmlinux built --kallsyms kallsyms"),
		       "[drv] is a kernel module");
	CHECK_RANGES(
		"--vmlinux built --kallsyms kallsyms --binary drv.ko --binary built",
		"[drv] 0-0:1 4-4:1 8-8:1 10-10:1 0->0:1 4->10:1 8->0:1 10->8:1; " KERNEL_RANGES);
}

TEST(kallsyms_corrects_the_layout_of_a_module)
{
	build_and_record(NEAR);
	BEGIN_APP();
	map_kernel("_text", KERNEL, 0x1000);
	map_module("/drv.ko", NEAR, 0x4000);
	etm_write(at(0, 20), text("sync on %#" PRIx64 "/100/1 EEE", NEAR + 4));
	write_file("kallsyms", "ffffa00012340000 T _text\nffffa00012300000 t "
			       "drive\t[drv]\nffffa00012300100 t rare\t[drv]\n");
	CHECK_RANGES("--kallsyms kallsyms",
		     "/drv.ko 4-4:1 8-8:1 100-100:1 4->100:1 8->0:1 100->8:1; ");
}

TEST(a_module_calls_another)
{
	build_module("aarch64", "drv.ko", MODULE_ID, MODULE_CODE);
	BEGIN_APP();
	map_module("/lib-x.ko", NEAR + 0x1000, 0x4000);
	map_module("/drv.ko", NEAR, 0x4000); /* its size takes in data that lies elsewhere */
	etm_write(at(0, 20), text("sync on %#" PRIx64 "/100/1 EE", NEAR));
	CHECK_CONTAINS(warnings_of(""), "/drv.ko calls service, whose address is unknown");
	build_module("aarch64", "lib-x.ko", OTHER_ID, "nop; f service; ret");
	CHECK_RANGES("", "/drv.ko 0-0:1 0->0:1; /lib-x.ko 4-4:1 4->0:1; ");
}

TEST(each_wrong_file_is_named_with_its_remedy)
{
	build_and_record(NEAR);
	CHECK_CONTAINS(warnings_of(""), "give its vmlinux with --vmlinux");
	build_kernel("aarch64", "newer", OTHER_ID, KERNEL_CODE);
	CHECK_CONTAINS(warnings_of("--vmlinux newer"),
		       "but newer has " OTHER_ID "; supply the build that ran with --vmlinux");
	SHELL_OK("aarch64-linux-gnu-objcopy --only-keep-debug built debug");
	CHECK_CONTAINS(warnings_of("--vmlinux debug"), "debug holds only debug information");
	CHECK_CONTAINS(shell(EXPORT "--vmlinux perf.data").err, "not the vmlinuz or Image");
	build_module("aarch64", "object", KERNEL_ID, KERNEL_CODE);
	CHECK_CONTAINS(warnings_of("--vmlinux object"), "is an object file");

	build_module("aarch64", "drv.ko", OTHER_ID, MODULE_CODE);
	CHECK_CONTAINS(warnings_of("--vmlinux built"), "but ./drv.ko has " OTHER_ID);
	build_kernel("aarch64", "drv.ko", MODULE_ID, KERNEL_CODE);
	CHECK_CONTAINS(warnings_of("--vmlinux built"), "is not a kernel module");
	SHELL_OK("rm drv.ko");
	CHECK_CONTAINS(warnings_of("--vmlinux built"), "./drv.ko does not exist");
	CHECK_EQUAL(statistic("missing_code"), 2);
}

TEST(a_guests_programs_are_not_taken_for_the_hosts)
{
	BEGIN_APP(.config = CONFIG_VMID);
	/* Between two times in the host's kernel, the guest's runs a program at the same address.
	 */
	etm_write(at(0, 20), "sync on 0x8000/100/1 E start/100 E 0x9000/100/2 E start/100 " ROUND);
	CHECK_COUNTS(ROUNDS(1));
	CHECK_EQUAL(statistic("unmapped_addresses"), 3);
}

TEST(generated_code_is_lost_and_the_warning_says_why)
{
	BEGIN_APP();
	perf_mmap(at(0, 13),
		  (struct perf_map){"//anon", 0x7f0000000000, 0x1000, 0x7f0000000000, NULL});
	record_ksymbol(14, NEAR, 64, "bpf_prog_1_filter");
	SHELL_OK("mkdir tmp && echo '7f0000000000 10 hot' >tmp/perf-100.map");
	etm_write(at(0, 20), text("sync on far/100 E 0x7f0000000000 E on %#" PRIx64 " E", NEAR));
	const char *warnings = warnings_of("");
	CHECK_CONTAINS(warnings, "perf-100.map stands for //anon, which is memory with no file");
	CHECK_CONTAINS(warnings,
		       "bpf_prog_1_filter@ffffa00012300000 is code that the kernel generated");
	CHECK_EQUAL(statistic("missing_code"), 2);
}
