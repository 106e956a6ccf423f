/* However a program is built, the same code gives the same line counts. */
#include "tests/support/line_counts.h"

#define PROFILING_CLANG CLANG " -O2 -g -fdebug-info-for-profiling"

/* Without PIE, _start enters main through a jump of its own, which counts as a call. */
static void write_counts(const char *compiler, const char *path)
{
	write_file(path, replaced(build_and_count(compiler), "^(main:\\d+):.$", "\\1"));
}

static void check_variants(const char *compiler, const char *const *variants)
{
	write_counts(compiler, "plain");
	for (; *variants; variants++) {
		write_counts(text("%s %s", compiler, *variants), *variants);
		CHECK_TEXT(shell("diff -u plain './%s' 2>&1", *variants).out, "");
	}
}

TEST(gcc_builds_agree)
{
	SHELL_OK("mkdir linker && ln -s \"$(command -v ld.lld-19)\" linker/ld.lld");
	check_variants(GCC " -O2 -g",
		       (const char *[]){"-gdwarf-4", "-gdwarf64", "-no-pie", "-fuse-ld=gold",
					"-Blinker -fuse-ld=lld",
					"-Wl,-z,max-page-size=4096,-z,separate-code",
					"-Wl,-z,max-page-size=65536,-z,separate-code", "-gz=zlib",
					"-gz=zlib-gnu", "-Wl,--compress-debug-sections=zstd",
					"-gsplit-dwarf", "-gsplit-dwarf -gdwarf-4", NULL});
	/* This changes the code itself. */
	check_variants(
		GCC " -O2 -g -ffunction-sections",
		(const char *[]){"-Wl,--gc-sections", "-fuse-ld=gold -Wl,--gc-sections", NULL});
}

TEST(clang_builds_agree)
{
	check_variants(PROFILING_CLANG,
		       (const char *[]){"-gdwarf-4", "-fuse-ld=bfd -no-pie",
					"-Wl,-z,max-page-size=65536,-z,separate-loadable-segments",
					"-gz=zstd", "-gsplit-dwarf",
					"-gsplit-dwarf -gdwarf-4 -gz=zlib", NULL});
}

TEST(dwarf_4_and_5_mix_in_one_file)
{
	const char *expected = build_and_count(GCC " -O2 -g");
	SHELL_OK(GCC " -O2 -gdwarf-4 -c unit.c && " GCC " -O2 -g parts.c unit.o idle.o -o program");
	record_program();
	CHECK_TEXT(line_counts(""), expected);
}

static const char *counts_of_sum(const char *counts)
{
	const char *sum = llvm_functions(counts, "sum:");
	REQUIRE(*sum);
	return sum;
}

/* It changes other functions. */
TEST(link_time_optimization_keeps_the_counts_of_a_leaf)
{
	const char *builds[][2] = {{GCC " -O2 -g", "-flto"},
				   {PROFILING_CLANG, "-flto"},
				   {PROFILING_CLANG, "-flto=thin"}};
	for (size_t i = 0; i < G_N_ELEMENTS(builds); i++)
		CHECK_TEXT(
			counts_of_sum(build_and_count(text("%s %s", builds[i][0], builds[i][1]))),
			counts_of_sum(build_and_count(builds[i][0])));
}
