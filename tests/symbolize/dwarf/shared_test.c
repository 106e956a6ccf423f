#include "core/base/array.h"
#include "tests/symbolize/dwarf/symbolizer.h"

/* Takes every `step`th byte of each range that the truth file lists for the program. */
static void check_executed(const char *recording, const char *program, unsigned step)
{
	const char *folder = shared_path("recordings/emulated");
	g_auto(GStrv) ranges = g_strsplit_set(
		SHELL_OK("awk -v RS= 'index($0, \"%s\")' '%s/%s.truth' | grep -E '^\\w+-\\w+:'",
			 program, folder, recording),
		"\n", 0);
	g_autoptr(GArray) offsets = ARRAY_OF(uint64_t);
	uint64_t next = 0;
	for (char **range = ranges; **range; range++) {
		uint64_t last = hex(strchr(*range, '-') + 1);
		for (next = MAX(next, hex(*range)); next <= last; next += step)
			g_array_append_val(offsets, next);
	}
	CU_ASSERT(check_stacks(text("%s/sysroot/opt/demo/%s", folder, program), offsets) > 1000);
}

TEST(aarch64_stacks_agree_with_llvm_symbolizer)
{
	check_executed("bench-etm", "aarch64/orders", 4);
	check_executed("bench-etm", "aarch64/catalog", 4);
}

TEST(x86_stacks_agree_with_llvm_symbolizer)
{
	check_executed("bench-pt", "x86_64/orders", 1);
	check_executed("bench-pt", "x86_64/catalog", 1);
}
