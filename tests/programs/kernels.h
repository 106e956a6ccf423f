/* Tiny kernels and modules in assembly, and what perf leaves beside a recording of them. */
#pragma once

#include <inttypes.h>

#include "tests/support/labels.h"

#define EXPORT "HOME=$PWD trace2prof export --symfs . --stats stats.json -o - "
#define KERNEL_ID "1111111111111111111111111111111111111111"
#define MODULE_ID "2222222222222222222222222222222222222222"
#define OTHER_ID "3333333333333333333333333333333333333333"
#define LINKED_AT "0xffffffff81000000"

static const struct origin at_boot = {.pid = -1};

/* `f NAME` starts a global function. */
static inline void assemble_object(const char *arch, const char *source)
{
	write_file(
		"part.s",
		text(".macro f name; .globl \\name; .type \\name, %%function; \\name:; .endm\n%s\n",
		     source));
	SHELL_OK("%s-linux-gnu-as part.s -o part.o", arch);
}

static inline void build_kernel(const char *arch, const char *path, const char *id,
				const char *source)
{
	assemble_object(arch, source);
	SHELL_OK("%s-linux-gnu-ld part.o -Ttext=" LINKED_AT " -e 0 --build-id=0x%s -o %s", arch, id,
		 path);
}

static inline void build_module(const char *arch, const char *path, const char *id,
				const char *source)
{
	assemble_object(arch, source);
	/* The default script would put .plt first. */
	SHELL_OK("%s-linux-gnu-ld -r -T /dev/null part.o --build-id=0x%s -o %s", arch, id, path);
}

/* As perf record does, with the build id under another name than the mapping. */
static inline void map_kernel(const char *symbol, uint64_t address, uint64_t size)
{
	perf_mmap(at_boot, (struct perf_map){text("[kernel.kallsyms]%s", symbol), address, size,
					     address, NULL});
	perf_list_build_id("[kernel.kallsyms]", KERNEL_ID);
}

static inline void map_module(const char *path, uint64_t address, uint64_t size)
{
	perf_mmap(at_boot, (struct perf_map){path, address, size, 0, NULL});
}

static inline void record_ksymbol(uint64_t time, uint64_t address, uint32_t size, const char *name)
{
	uint64_t words[6] = {address, size | (uint64_t)PERF_RECORD_KSYMBOL_TYPE_OOL << 32};
	g_strlcpy((char *)(words + 2), name, sizeof(words) - 16);
	perf_kernel_record(PERF_RECORD_KSYMBOL, 0, (struct origin){.time = time}, words,
			   G_N_ELEMENTS(words));
}

/* Moves ./perf.data into the folder that `perf record --kcore` makes. Memory holds `source`. */
static inline void add_kcore(const char *arch, uint64_t address, const char *source,
			     const char *kallsyms)
{
	assemble_object(arch, source);
	SHELL_OK("mkdir -p new/kcore_dir && mv perf.data new/data && mv new perf.data && "
		 "%s-linux-gnu-ld part.o -N -Ttext=%#" PRIx64
		 " -e 0 -s -o perf.data/kcore_dir/kcore",
		 arch, address);
	write_file("perf.data/kcore_dir/kallsyms", kallsyms);
}

static inline const char *ranges_by_binary(const char *ranges)
{
	const char *all = "";
	FOR_EACH(path, split_lines(captures(ranges, "^// ([/[].*)"))) {
		const char *own = capture(ranges, text("(?s).*?^// \\Q%s\\E$", path));
		const char *counts = replaced(captures(own, "^[0-9a-f]+-.*"), "(.+)\n", " \\1");
		all = text("%s%s%s; ", all, capture(path, "\\S+$"), counts);
		ranges += strlen(own);
	}
	return all;
}

/*
 * Each binary's name, then its ranges and branches by offset, must be these on both engines.
 * Returns the warnings.
 */
#define CHECK_RANGES(options, expected) check_ranges(options, expected, __FILE__, __LINE__)

static inline const char *check_ranges(const char *options, const char *expected, const char *file,
				       int line)
{
	struct result result;
	for (const char *const *engine = (const char *[]){"reference", "native", NULL}; *engine;
	     engine++) {
		result = shell(EXPORT "-f ranges --decoder %s %s", *engine, options);
		check_text(ranges_by_binary(shell_output(result, file, line)), expected, file,
			   line);
	}
	return result.err;
}
