
#include "tests/support/reference.h"
#include "tests/symbolize/dwarf/symbolizer.h"

static void check_executed(const char *recording, const char *program, unsigned step)
{
	const char *path = emulated(text("sysroot/opt/demo/%s", program));
	CU_ASSERT(check_executed_stacks(path, true_ranges(recording, program), step) > 1000);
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
