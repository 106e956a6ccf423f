/* Names for samples in code that has no ordinary file. */
#include <sys/auxv.h>

#include "tests/programs/kernels.h"

#define KERNEL 0xffffffffb2000000
#define MODULE 0xffffffffc0100000
#define KERNEL_SIZE 0x200000

/* Of another boot. Modules' symbols come unsorted. */
#define KALLSYMS                                                                            \
	"0000000000000000 A fixed_percpu_data\n"                                            \
	"ffffffff81000000 T _text\nffffffff81000100 T __first_alias\nffffffff81000100 t "   \
	"schedule\n"                                                                        \
	"ffffffff81000110 d not_code\nffffffff81000200 W idle\nffffffff81200000 T _etext\n" \
	"ffffffffc0555040 t drive\t[my_drv]\nffffffffc0555040 t $x\t[my_drv]\n"             \
	"ffffffffc0555010 t probe\t[my_drv]\r\nnonsense\n"
#define NAMED "drive 1\nidle 1\nschedule 1\n"

static const struct origin thread = {100, 100, 0, 10};

static void sample(uint16_t mode, int32_t pid, uint64_t address)
{
	const uint64_t body[] = {PERF_FIRST_ID, address, (uint64_t)pid << 32 | pid, 20, 0};
	perf_raw_record(PERF_RECORD_SAMPLE, mode, body, sizeof(body));
}

static void begin(void)
{
	perf_begin((struct perf_layout){.type = PERF_TYPE_SOFTWARE});
	perf_exec(thread, "app");
}

static void sample_kernel(void)
{
	map_module("/lib/my-drv.ko.xz", MODULE, 0x4000);
	sample(PERF_RECORD_MISC_KERNEL, 100, KERNEL + 0x120);
	sample(PERF_RECORD_MISC_KERNEL, 100, KERNEL + 0x200);
	sample(PERF_RECORD_MISC_KERNEL, 100, MODULE + 0x44);
	perf_save("perf.data");
	write_file("kallsyms", KALLSYMS);
}

static void record_kernel(uint64_t size)
{
	begin();
	map_kernel("_text", KERNEL, size);
	sample_kernel();
}

static struct result folded(const char *options)
{
	struct result result = shell(EXPORT "-f folded %s", options);
	result.out = sorted_lines(replaced(result.out, "^.*;", ""));
	return result;
}

TEST(kallsyms_of_any_boot_names_the_kernel_and_its_modules)
{
	record_kernel(KERNEL_SIZE);
	CHECK_CONTAINS(folded("").out, "[kernel.kallsyms]_text+0x120 1\n");
	CHECK_TEXT(folded("--kallsyms kallsyms").out, NAMED);
	CHECK_TEXT(folded("--kallsyms kallsyms").err, "");
	SHELL_OK("install -D kallsyms '.debug/[kernel.kallsyms]/" KERNEL_ID "/kallsyms'");
	CHECK_TEXT(folded("").out, NAMED);
}

TEST(modules_stay_apart_if_perf_gave_all_the_build_id_of_the_first)
{
	const char *paths[] = {"/first.ko", "/second.ko", "/first.ko"};
	begin();
	perf_list_build_id("/second.ko", "2222222222222222");
	for (size_t i = 0; i < G_N_ELEMENTS(paths); i++) {
		uint64_t start = MODULE + i * 0x1000;
		perf_mmap((struct origin){.pid = -1},
			  (struct perf_map){paths[i], start, 0x1000, 0, "1111111111111111"});
		sample(PERF_RECORD_MISC_KERNEL, 100, start);
	}
	perf_save("perf.data");
	CHECK_TEXT(rows_at(SHELL_OK("trace2prof report --json"), "binaries", "path build_id count"),
		   "\"/first.ko\" \"1111111111111111\" 2\n\"/second.ko\" \"2222222222222222\" 1\n");
}

TEST(counts_made_without_names_get_them_later)
{
	record_kernel(KERNEL_SIZE);
	SHELL_OK(EXPORT "-f counts >stored");
	CHECK_TEXT(folded("--kallsyms kallsyms stored").out, NAMED);
}

TEST(kallsyms_that_cannot_serve_says_why)
{
	record_kernel(KERNEL_SIZE + 0x123);
	CHECK_CONTAINS(folded("--kallsyms kallsyms").err,
		       "kallsyms does not fit the recorded kernel");
	CHECK_LACKS(folded("--kallsyms kallsyms").out, "schedule");
	record_kernel(KERNEL_SIZE);
	CHECK_CONTAINS(shell(EXPORT "-f llvm --kallsyms kallsyms").err,
		       "gives the functions of vmlinux, but no source lines");
	CHECK_CONTAINS(folded("--kallsyms absent").err, "absent does not exist; give --kallsyms");
	CHECK_CONTAINS(folded("--kallsyms perf.data").err, "lists no kernel symbols");
	write_file("kallsyms", "0000000000000000 T _text\n");
	CHECK_CONTAINS(folded("--kallsyms kallsyms").err, "only root may read");
	CHECK_EQUAL(folded("--kallsyms kallsyms").status, 1);
}

TEST(a_cut_kallsyms_is_reported_and_gives_way_to_a_whole_one)
{
	record_kernel(KERNEL_SIZE);
	SHELL_OK("{ head -2 kallsyms; printf 'ffffffff810000%%02x t f\\n' {1..200}; "
		 "printf 'ffffffff81000100 t sched'; } > early && head -c -14 kallsyms > late");
	struct result result = folded("--kallsyms early");
	CHECK_CONTAINS(result.err, "early is cut short, so names are missing");
	CHECK_CONTAINS(result.out, "_text+0x120 1\n[kernel.kallsyms]_text+0x200 1\n");
	CHECK_CONTAINS(folded("--kallsyms late").err, "late is cut short");
	SHELL_OK("install -D kallsyms '.debug/[kernel.kallsyms]/" KERNEL_ID "/kallsyms'");
	result = folded("--kallsyms early");
	CHECK_CONTAINS(result.err, "early is cut short, so names come from ");
	CHECK_TEXT(result.out, NAMED);
}

#define KERNEL_CODE "f _text; .org 0x100; f from_file; .org 0x300; f _etext; nop"

TEST(a_vmlinux_names_the_kernel_unless_it_is_stripped_or_of_another_build)
{
	record_kernel(0x1000);
	build_kernel("x86_64", "built", KERNEL_ID, KERNEL_CODE);
	CHECK_TEXT(folded("--kallsyms kallsyms --vmlinux built").out, "drive 1\nfrom_file 2\n");
	SHELL_OK("strip built");
	CHECK_TEXT(folded("--kallsyms kallsyms --vmlinux built").out, NAMED);
	build_kernel("x86_64", "built", OTHER_ID, KERNEL_CODE);
	struct result result = folded("--kallsyms kallsyms --vmlinux built");
	CHECK_TEXT(result.out, NAMED);
	CHECK_CONTAINS(result.err, "but built has " OTHER_ID);
}

TEST(without_a_build_id_only_its_size_can_tell_a_wrong_vmlinux)
{
	begin();
	perf_mmap(at_boot,
		  (struct perf_map){"[kernel.kallsyms]_text", KERNEL, KERNEL_SIZE, KERNEL, NULL});
	sample_kernel();
	build_kernel("x86_64", "built", OTHER_ID, KERNEL_CODE);
	CHECK_CONTAINS(folded("--vmlinux built").err,
		       "built differs in size from the recorded kernel");
	CHECK_LACKS(folded("--vmlinux built").out, "from_file");
}

TEST(a_kernel_whose_address_is_hidden_is_told_from_unknown_code)
{
	begin();
	perf_mmap(at_boot, (struct perf_map){"[kernel.kallsyms]", 0, UINT64_MAX, 0, NULL});
	sample(PERF_RECORD_MISC_USER, 100, 0x1234);
	sample_kernel();
	CHECK_CONTAINS(folded("").out, "[kernel.unplaced]+0xfffb2000120 1\n");
	CHECK_CONTAINS(folded("").out, "[unknown] 1\n");
	write_file("kallsyms", "ffffffffb2000000 T _stext\nffffffffb2000100 T schedule\n");
	CHECK_CONTAINS(folded("--kallsyms kallsyms").out, "schedule 2\n");
}

TEST(a_bpf_program_is_named_for_as_long_as_it_has_its_address)
{
	begin();
	record_ksymbol(5, MODULE, 64, "bpf_prog_old");
	record_ksymbol(15, MODULE, 64, "bpf_prog_then");
	record_ksymbol(25, MODULE, 64, "bpf_prog_new");
	sample(PERF_RECORD_MISC_KERNEL, 100, MODULE + 8);
	perf_save("perf.data");
	CHECK_TEXT(folded("").out, "bpf_prog_then 1\n");
}

TEST(each_process_names_its_own_jit_code)
{
	const uint64_t code = 0x7f1234560000;
	begin();
	for (int32_t pid = 100; pid < 103; pid++) {
		perf_mmap((struct origin){pid, pid, 0, 11},
			  (struct perf_map){"//anon", code, 0x1000, code, NULL});
		sample(PERF_RECORD_MISC_USER, pid, code + 0x18);
	}
	perf_save("perf.data");
	SHELL_OK("mkdir tmp");
	write_file("tmp/perf-100.map",
		   "7f1234560010 10 replaced\nnonsense\n7f1234560010 10 JS:*fib a.js:1\n10\n");
	write_file("tmp/perf-101.map",
		   "0x00007f1234560000 0x20 int Main.run()\r\n7f1234560000 ffffffffffffffff wraps");
	CHECK_TEXT(folded("").out,
		   "JS:*fib a.js:1 1\nint Main.run() 1\nperf-102.map+0xf1234560018 1\n");
}

TEST(a_guests_mappings_are_not_the_hosts)
{
	begin();
	perf_kernel_record(PERF_RECORD_MMAP, PERF_RECORD_MISC_GUEST_KERNEL, thread,
			   WORDS(UINT64_C(100) << 32 | 100, 0, UINT64_MAX, 0, '/' | 'g' << 8));
	sample(PERF_RECORD_MISC_USER, 100, 0x1234);
	perf_save("perf.data");
	CHECK_TEXT(folded("").out, "[unknown] 1\n");
}

TEST(this_machines_vdso_serves_if_it_has_the_recorded_build_id)
{
	const Elf64_Ehdr *vdso = (const void *)getauxval(AT_SYSINFO_EHDR);
	REQUIRE(vdso &&
		g_file_set_contents("vdso.so", (const char *)vdso,
				    vdso->e_shoff + vdso->e_shnum * vdso->e_shentsize, NULL));
	const char *id = build_id_of("vdso.so");
	uint64_t offset = hex(lines_with(SHELL_OK("nm -D vdso.so"), "clock_getres"));
	for (int matches = 0; matches < 2; matches++) {
		begin();
		perf_mmap(thread, (struct perf_map){"[vdso]", 0x7f0000000000, 0x4000, 0,
						    matches ? id : OTHER_ID});
		sample(PERF_RECORD_MISC_USER, 100, 0x7f0000000000 + offset);
		perf_save("perf.data");
		CHECK_CONTAINS(folded("").out, matches ? "clock_getres 1" : "[vdso]+0x");
	}
}
