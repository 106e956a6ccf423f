#include "tests/programs/shop.h"
#include "tests/support/afdo_text.h"

static const char *exported(const char *options, unsigned layout)
{
	SHELL_OK("trace2prof export -f gcc %s -o profile", options);
	return afdo_text("profile", layout);
}

/* Compiles with ./profile, and shows each statement after the count that GCC gave its block. */
static const char *annotated(const char *compile)
{
	SHELL_OK("%s -c -fauto-profile=profile -fdump-ipa-afdo=dump", compile);
	GString *statements = g_string_new("");
	uint64_t count = 0;
	FOR_EACH(line, split_lines(read_file("dump"))) {
		if (g_str_has_prefix(line, "  <bb"))
			count = g_ascii_strtoull(strrchr(line, ' '), NULL, 10);
		g_string_append_printf(statements, "[%" G_GUINT64_FORMAT "] %s\n", count,
				       one_line(line));
	}
	return until_test_ends(g_string_free(statements, false));
}

TEST(gcc_12_gives_its_blocks_our_counts)
{
	record_shop(GCC " -O3 -g");
	exported("", 2);
	const char *dump = annotated(GCC " -O3 -g shop.c");
	CHECK_CONTAINS(dump, "[125] sink ={v} x");
	CHECK_CONTAINS(dump, "[875] sink ={v} _");
	CHECK_CONTAINS(dump, "[40] sink ={v} ");
	CHECK_CONTAINS(dump, "[170] _1 ={v} *left");
	CU_ASSERT(g_regex_match_simple("^\\[0\\] \\S+ = -x", dump, G_REGEX_MULTILINE, 0));
}

/* Returns the command that compiles it. */
static const char *record_habits(void)
{
	const char *compile =
		text(GCC " -O2 -g '%s'", source_path("tests/exporter/gcc/programs/habits.c"));
	SHELL_OK("%s -o habits && trace2prof record --emulate -- ./habits", compile);
	return compile;
}

static uint64_t size_of(const char *function, const char *file)
{
	return decimal(captures(SHELL_OK("llvm-nm-19 -S -t d %s", file),
				text("^\\d+ (\\d+) T %s$", function)));
}

TEST(only_a_whole_trace_has_gcc_keep_an_unused_function_small)
{
	const char *compile = record_habits();
	CHECK_LACKS(exported("--comm habits", 2), "\nunused");
	CHECK_CONTAINS(exported("", 2), "\nunused head 0\n");
	SHELL_OK("%s -c -fauto-profile=profile", compile);
	CU_ASSERT(size_of("unused", "habits.o") <= size_of("unused", "habits"));
}

TEST(gcc_infers_the_true_counts_of_blocks_that_share_a_line)
{
	const char *compile = record_habits();
	exported("", 2);
	const char *dump = annotated(compile);
	CHECK_CONTAINS(dump, "[40000] sink ={v} 1;");
	CHECK_CONTAINS(dump, "[0] sink ={v} 2;");
	CHECK_CONTAINS(dump, "[40000] sink ={v} 3;");
	CHECK_CONTAINS(dump, "[30] sink ={v} 4;");
	CHECK_CONTAINS(dump, "[1500] sink ={v} 5;");
	CHECK_CONTAINS(dump, "[30] sink ={v} 6;");
}

TEST(gcc_12_survives_vectorizing_loops_with_an_arm_that_has_no_count)
{
	const char *compile = record_habits();
	exported("", 2);
	const char *notes = SHELL_OK("%s -c -fauto-profile=profile -fopt-info-vec=stdout", compile);
	CHECK_CONTAINS(notes, "habits.c:32:20: optimized: loop vectorized");
	CHECK_CONTAINS(notes, "habits.c:44:20: optimized: loop vectorized");
	CHECK_CONTAINS(notes, "habits.c:53:20: optimized: loop vectorized");
	CHECK_CONTAINS(notes, "habits.c:76:20: optimized: loop vectorized");
}

TEST(a_hot_call_is_inlined_with_its_counts_and_a_rare_one_is_not_hot)
{
	const char *compile = record_habits();
	REQUIRE(strstr(SHELL_OK("llvm-objdump-19 -d --disassemble-symbols=calls_often habits"),
		       "<large>"));
	const char *profile = exported("", 2);
	CHECK_CONTAINS(profile, "\ncalls_often/2:large/2 40000\n");
	CHECK_LACKS(profile, "\ncalls_seldom/2:large");
	CHECK_CONTAINS(profile, "\ncalls_seldom head 1\n");
	CHECK_CONTAINS(exported("--gcc-version 16", 3), "\ncalls_seldom head 3\n");
	exported("", 2);
	CHECK_CONTAINS(SHELL_OK("%s -c -fauto-profile=profile -fopt-info-inline=stdout", compile),
		       " into calls_often/");
}

TEST(a_function_that_ran_only_inlined_has_the_sum_of_its_copies)
{
	record_shop(GCC " -O2 -g");
	const char *profile = exported("", 2);
	CHECK_CONTAINS(profile, "\ninlined head 1000\n");
	CHECK_CONTAINS(profile, "\ninlined/3 40\n");
}

TEST(clones_and_split_parts_rejoin_their_function)
{
	record_shop(GCC " -O3 -g");
	const char *symbols = SHELL_OK("llvm-nm-19 shop");
	REQUIRE(strstr(symbols, "cloned.constprop.1") && strstr(symbols, "split.part.0"));
	const char *profile = exported("", 2);
	CHECK_CONTAINS(profile, "\ncloned head 20\n");
	CHECK_CONTAINS(profile, "\ncloned/5 20\n");
	CHECK_CONTAINS(profile, "\nuses_split/2:split/6 75\n");
	CHECK_CONTAINS(profile, "\nmain/11:split/6 30\n");
	CHECK_LACKS(profile, "part");
}

TEST(heads_count_calls_from_any_binary_and_no_loops)
{
	record_shop(GCC " -O2 -g");
	const char *profile = exported("", 2);
	CHECK_CONTAINS(profile, "\nmain head 1\n");
	CHECK_CONTAINS(profile, "\ncount_down head 10\n");
	CHECK_CONTAINS(profile, "\ndispatch/2 1000 often:900 seldom:100\n");
	/* 875 from branchy, and 18 from each of the 35 full runs of split. */
	CHECK_CONTAINS(exported("--binary libshop.so", 2), "\nin_library head 1505\n");
	CHECK_CONTAINS(annotated(GCC " -O2 -g -DLIBRARY shop.c"), "[1505] return");
}

TEST(constructors_and_lambdas_have_the_names_that_gcc_looks_for)
{
	const char *compile =
		text(GXX " -O2 -g '%s'", source_path("tests/exporter/gcc/programs/basket.cpp"));
	SHELL_OK("%s -o basket && trace2prof record --emulate -- ./basket", compile);
	const char *profile = exported("", 2);
	CHECK_CONTAINS(profile, "\n_ZZ4mainENKUliE_clEi/0 400\n");
	CHECK_CONTAINS(profile, "\n_ZZ4mainENKUliE0_clEi/0 200\n");
	const char *dump = annotated(compile);
	CHECK_CONTAINS(dump, "[12] sink ={v} i");
	CHECK_CONTAINS(dump, "[30] sink ={v} ");

	profile = exported("--gcc-version 16", 3);
	CHECK_CONTAINS(profile, "\nmain/5:_ZN6ItemC4C2Ei/3 12\n");
	CHECK_CONTAINS(profile, ":_ZN6ItemC4D2Ev/3 0\n");
}

TEST(coroutines_and_lambdas_count_from_the_line_that_gcc_counts_from)
{
	const char *compile = text(GXX " -std=c++20 -O2 -g '%s'",
				   source_path("tests/exporter/gcc/programs/made_up.cpp"));
	SHELL_OK("%s -o program && trace2prof record --emulate -- ./program", compile);
	CHECK_TEXT(shell("trace2prof export --binary program -f gcc -o profile").err, "");
	const char *dump = annotated(compile);
	CHECK_CONTAINS(dump, "[200] sink ={v} 11");
	CHECK_CONTAINS(dump, "[100] sink ={v} 22");
	CHECK_CONTAINS(dump, "[40] sink ={v} 33");
}

TEST(the_version_picks_the_layout_and_whether_discriminators_count)
{
	record_shop(GCC " -O2 -g");
	const char *by_line = exported("--gcc-version 12.2.0", 2);
	CHECK_CONTAINS(by_line, "\nmain/8 1000");
	CU_ASSERT(!g_regex_match_simple("\\.(?!65535 )", by_line, 0, 0));
	CHECK_TEXT(exported("--gcc-version 11", 1), by_line);
	CHECK_CONTAINS(exported("--gcc-version 13", 2), "\nmain/4.2 1000\n");
	const char *discriminated = exported("--gcc-version 15", 2);
	CHECK_CONTAINS(discriminated, "\nmain/4 1\n");
	CHECK_CONTAINS(discriminated, "\nmain/4.2 1000\n");
	CHECK_TEXT(exported("--gcc-version 16", 3), discriminated);
}

/* Records shop.c as if `producer` had compiled it, after a sed script has edited the assembly. */
static void record_as(const char *producer, const char *script)
{
	record_shop(GCC " -O2 -g");
	SHELL_OK(GCC " -O2 -g -S -o - shop.c | sed -E 's/GNU C17 [0-9.]+/%s/; %s' | " GCC
		     " -xassembler - -o shop -L. -lshop -Wl,-rpath,$PWD && "
		     "trace2prof record --emulate -- ./shop",
		 producer, script);
}

TEST(the_default_layout_is_that_of_the_compiler_in_the_dwarf)
{
	record_as("GNU C++17 11.4.0", "");
	CHECK_CONTAINS(exported("", 1), "\nmain head 1\n");
}

TEST(gcc_16s_discriminators_are_unpacked)
{
	/* Line 22 becomes copy 5, standing for 4 iterations, of base 3. */
	record_as("GNU C23 16.2.0",
		  text("s/(\\.loc 1 22 [0-9]+)/\\1 discriminator %d/", 5 << 15 | 4 << 8 | 3));
	CHECK_CONTAINS(exported("", 3), "\nbranchy/5.3 3500\n");
}

TEST(a_binary_from_clang_needs_the_version)
{
	record_shop(CLANG " -O2 -g");
	struct result result = shell("trace2prof export -f gcc -o profile");
	CHECK_EQUAL(result.status, 1);
	CHECK_CONTAINS(result.err, "was not built by GCC");
	CHECK_CONTAINS(result.err, "--gcc-version");
	CHECK_CONTAINS(exported("--gcc-version 12", 2), "\nbranchy head 1000\n");
}

TEST(a_binary_without_dwarf_gets_no_profile)
{
	record_shop(GCC " -O2");
	struct result result = shell("trace2prof export -f gcc -o profile");
	CHECK_EQUAL(result.status, 1);
	CHECK_CONTAINS(result.err, "no debug information");
	CU_ASSERT(!g_file_test("profile", G_FILE_TEST_EXISTS));
}

TEST(an_extension_selects_no_format)
{
	record_shop(GCC " -O2 -g");
	SHELL_OK("trace2prof export -o default.afdo && gzip -t < default.afdo && "
		 "trace2prof export -f llvm -o llvm.afdo && llvm-profdata-19 show --sample "
		 "llvm.afdo");
}

TEST(wrong_versions_are_usage_errors)
{
	const char *options[] = {"-f gcc --gcc-version 2", "-f gcc --gcc-version twelve",
				 "-f gcc --gcc-version 12x",
				 "-f gcc --gcc-version=", "-f llvm --gcc-version 12"};
	for (size_t i = 0; i < G_N_ELEMENTS(options); i++) {
		struct result result = shell("trace2prof export %s -o profile", options[i]);
		CHECK_EQUAL(result.status, 2);
		CHECK_CONTAINS(result.err, "--gcc-version");
	}
}
