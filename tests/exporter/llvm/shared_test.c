#include "tests/exporter/llvm/profgen.h"
#include "tests/support/reference.h"

TEST(the_true_counts_give_llvm_profgens_profile)
{
	g_autoptr(Profile) profile = parse_ranges(emulated("sysroot/opt/demo/aarch64/orders"),
						  true_ranges("bench-etm", "aarch64/orders"));
	check_same_text(our_text(profile, NULL), profgen_on(profile));
}

static const char *input(const char *recording)
{
	return text("'%s' --symfs '%s'", emulated(recording), emulated("sysroot"));
}

TEST(an_export_equals_llvm_profgen_on_the_exported_ranges)
{
	check_export(input("etm-cpu.data"), emulated("sysroot/opt/demo/aarch64/catalog"));
	check_export(input("pt-cpu.data"), emulated("sysroot/opt/demo/x86_64/orders"));
}

TEST(contexts_survive_gaps_and_do_not_depend_on_the_workers)
{
	const char *export =
		text("trace2prof export %s -f llvm --context-sensitive", input("etm-strobed.data"));
	SHELL_OK("%s -j1 -o one && %s -j3 -o three && cmp one three", export, export);
	CHECK_CONTAINS(SHELL_OK("llvm-profdata-19 merge --sample --text one"),
		       " @ sqlite3VdbeExec:");
}

TEST(only_whole_recordings_list_the_functions_that_never_ran)
{
	const char *const names[] = {"etm-thread",   "pt-thread", "etm-strobed", "etm-filter",
				     "etm-snapshot", "pt-filter", "pt-snapshot"};
	for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
		const char *sections = SHELL_OK(
			"trace2prof export %s -f llvm -o out && llvm-profdata-19 show --sample "
			"--show-sec-info-only out",
			input(text("%s.data", names[i])));
		CHECK_EQUAL(matches(sections, "SymbolList.*Size: [1-9]"),
			    g_str_has_suffix(names[i], "thread"));
	}
}
