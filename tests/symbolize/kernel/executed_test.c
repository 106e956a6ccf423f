/*
 * Real execution as the truth. A program, a kernel and a module are linked into one file, which
 * runs under QEMU. Its recording is then told that two of the segments were a moved kernel and a
 * loaded module. The vmlinux and the unlinked .ko have to give what the one file gives.
 */
#include <linux/perf_event.h>

#include "core/base/cursor.h"
#include "tests/support/outputs.h"

#define EXPORT "HOME=$PWD trace2prof export "
#define WHOLE "the_program_and_the_kernel_and_the_module"
#define PARTS "parts.data --symfs root --vmlinux vmlinux "

enum {
	KERNEL_AT = 0x2000000,
	MODULE_AT = 0x3000000,
	MMAP2_START_AT = 16,
	MMAP2_OFFSET_AT = 32,
	MMAP2_PATH_AT = 72,
	DATA_OFFSET_AT = 40,
	RECORD_AUXTRACE = 71,
};

static void build(const char *arch)
{
	write_file("whole.ld",
		   text("SECTIONS {"
			" .kernel %#x : { kernel.o(.text*) }"
			" .module %#x : { driver.o(.text) driver.o(.text.unlikely) }"
			" .freed 0x4000000 : { driver.o(.init.text) } } INSERT AFTER .bss;",
			KERNEL_AT, MODULE_AT));
	write_file("vmlinux.ld",
		   "SECTIONS { . = 0xffffffff81000000; .text : { _text = .; *(.text*) } }");
	SHELL_OK("tool=%s-linux-gnu && $tool-gcc -g -O1 -c '%s'/{user,kernel,driver}.c && "
		 "$tool-gcc -static -nostdlib {user,kernel,driver}.o -Wl,-T,whole.ld -o " WHOLE
		 " && "
		 "$tool-ld -T vmlinux.ld kernel.o -o vmlinux && mkdir -p root$PWD && "
		 "$tool-ld -r --build-id driver.o -o root/driver.ko && cp " WHOLE " root$PWD && "
		 "trace2prof record --emulate -o whole.data -- ./" WHOLE,
		 arch, source_path("tests/symbolize/kernel/programs"));
}

static void move_to_kernel(uint8_t *record, const char *path, uint64_t offset)
{
	((struct perf_event_header *)record)->misc = PERF_RECORD_MISC_KERNEL;
	memset(record + sizeof(struct perf_event_header), 0xff, 8); /* the pid and the tid */
	memcpy(record + MMAP2_OFFSET_AT, &offset, sizeof(offset));
	memcpy(record + MMAP2_PATH_AT, path, strlen(path) + 1);
}

static void split_recording(const char *module_path)
{
	g_autofree char *file = NULL;
	gsize size;
	REQUIRE(g_file_get_contents("whole.data", &file, &size, NULL));
	uint8_t *record = (uint8_t *)file + load_u64((uint8_t *)file + DATA_OFFSET_AT);
	const uint8_t *end = record + load_u64((uint8_t *)file + DATA_OFFSET_AT + 8);
	while (record < end) {
		struct perf_event_header *header = (struct perf_event_header *)record;
		uint64_t start =
			header->type == PERF_RECORD_MMAP2 ? load_u64(record + MMAP2_START_AT) : 0;
		if (start == KERNEL_AT)
			move_to_kernel(record, "[kernel.kallsyms]_text", KERNEL_AT);
		if (start == MODULE_AT)
			move_to_kernel(record, module_path, 0);
		record += header->size +
			  (header->type == RECORD_AUXTRACE ? load_u64((uint8_t *)(header + 1)) : 0);
	}
	write_bytes("parts.data", file, size);
}

static const char *quiet_export(const char *options)
{
	struct result result = shell(EXPORT "%s", options);
	CHECK_TEXT(result.err, "");
	CHECK_EQUAL(result.status, 0);
	return result.out;
}

/* Calls from one binary to another are in neither's profile, so targets and entries are cut off. */
static const char *lines_of(const char *file, const char *prefix)
{
	const char *functions = llvm_functions(SHELL_OK("cat %s", file), text("(?! )%s.", prefix));
	return replaced(functions, "^(\\S.*):\\d+$|^( +[0-9.]+: \\d+) .*", "\\1\\2");
}

static void check_module(const char *file)
{
	CHECK_TEXT(lines_of(file, ""), lines_of("whole.prof", "driver_"));
}

static void check_all_three(const char *arch)
{
	build(arch);
	split_recording("/driver.ko");
	const char *stacks = quiet_export("whole.data -f folded -o -");
	CHECK_CONTAINS(stacks,
		       "main_loop;kernel_enter;driver_read;driver_recover;kernel_alloc;checksum ");
	quiet_export("whole.data -f llvm-text -o whole.prof");
	for (const char *const *engine = (const char *[]){"native", "reference", NULL}; *engine;
	     engine++) {
		CHECK_TEXT(
			quiet_export(text(PARTS "--strict --decoder %s -f folded -o -", *engine)),
			stacks);
		SHELL_OK(EXPORT PARTS "--decoder %s -f llvm-text --output-dir %s", *engine,
			 *engine);
		CHECK_TEXT(lines_of(text("%s/vmlinux.*", *engine), ""),
			   lines_of("whole.prof", "kernel_"));
		check_module(text("%s/driver.ko.*", *engine));
		CHECK_TEXT(lines_of(text("%s/the_*", *engine), "main"),
			   lines_of("whole.prof", "main"));
	}
	/* Of 100 requests 80 reach the driver, and 12 of those fail. */
	CHECK_CONTAINS(quiet_export(PARTS "-f llvm-text -o - --binary root/driver.ko"),
		       " driver_recover:12\n");
	CHECK_CONTAINS(quiet_export("parts.data --symfs root -f llvm-text -o - --binary vmlinux"),
		       "\n 2: 100\n");
	struct result by_default = shell(EXPORT PARTS "-f llvm-text -o -");
	CHECK_CONTAINS(by_default.out, "main_loop:");
	CHECK_CONTAINS(by_default.err, "% in [kernel.kallsyms]_text, ");
}

TEST(coresight_trace_of_all_three_is_exact)
{
	check_all_three("aarch64");
}

TEST(intel_pt_of_all_three_is_exact)
{
	check_all_three("x86_64");
}

TEST(a_module_may_be_compressed_or_stripped)
{
	build("x86_64");
	quiet_export("whole.data -f llvm-text -o whole.prof");
	SHELL_OK("mv root/driver.ko . && mkdir -p root/usr/lib/debug");
	static const char *const forms[][2] = {
		{"/driver.ko.xz", "xz <driver.ko >root/driver.ko.xz"},
		{"/driver.ko.gz", "gzip <driver.ko >root/driver.ko.gz"},
		{"/driver.ko.zst", "zstd <driver.ko >root/driver.ko.zst"},
		{"/driver.ko", "objcopy --compress-debug-sections=zlib driver.ko root/driver.ko"},
		{"/driver.ko", "objcopy --compress-debug-sections=zstd driver.ko root/driver.ko"},
		{"/driver.ko.xz",
		 "rm root/driver.ko* && strip -g driver.ko -o bare && xz <bare >root/driver.ko.xz "
		 "&& "
		 "objcopy --only-keep-debug driver.ko root/usr/lib/debug/driver.ko.debug"},
	};
	for (size_t i = 0; i < G_N_ELEMENTS(forms); i++) {
		split_recording(forms[i][0]);
		SHELL_OK("%s && " EXPORT PARTS "-f llvm-text --output-dir out%zu", forms[i][1], i);
		check_module(text("out%zu/driver.ko.*", i));
	}
}

TEST(counts_and_ranges_of_a_kernel_can_be_finished_later)
{
	build("aarch64");
	split_recording("/driver.ko");
	for (const char *const *form = (const char *[]){"ranges", "counts", NULL}; *form; form++) {
		quiet_export(text(PARTS "-f %s -o stored", *form));
		for (const char *const *part = (const char *[]){"vmlinux", "root/driver.ko", NULL};
		     *part; part++)
			CHECK_TEXT(
				quiet_export(
					text("stored --symfs root -f llvm-text -o - --binary %s",
					     *part)),
				quiet_export(text(PARTS "-f llvm-text -o - --binary %s", *part)));
	}
}
