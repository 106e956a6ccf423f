/* Only a whole trace may tell a compiler that something never ran. */
#include "tests/support/afdo_text.h"
#include "tests/support/clang.h"

#define EXPORT "trace2prof export "
#define RECORD "trace2prof record --emulate "

static void build_phases(const char *compiler)
{
	SHELL_OK("cp '%s' . && %s -o program phases.c",
		 source_path("tests/library/inputs/programs/phases.c"), compiler);
}

/* By the flag that LLVM reads. */
static bool is_whole(const char *arguments)
{
	return !strstr(SHELL_OK(EXPORT "%s -f llvm -o out.prof && llvm-profdata-19 show --sample "
				       "--show-sec-info-only out.prof",
				arguments),
		       "partial");
}

/* Where the windows fall depends on the loader, and one in 400 recordings meets the step. */
static void record_windows_that_miss_the_step(void)
{
	for (int period = 200000;; period += 1000) {
		REQUIRE(period < 210000);
		SHELL_OK(RECORD "--strobe 500/%d ./program", period);
		if (!strstr(SHELL_OK(EXPORT "-f folded -o -"), "step "))
			return;
	}
}

static void check_strobing(const char *clang)
{
	build_phases(clang);
	SHELL_OK(RECORD "-o whole.data ./program");
	record_windows_that_miss_the_step();
	const char *const formats[] = {"llvm", "llvm --context-sensitive"};
	for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
		SHELL_OK(EXPORT "whole.data -f %s -o whole && " EXPORT "-f %s -o part", formats[i],
			 formats[i]);
		compile_with(clang, "phases.c", "whole");
		CHECK_EQUAL(entry_count("never"), 0);
		CU_ASSERT(entry_count("step") > 0);
		compile_with(clang, "phases.c", "part");
		CHECK_EQUAL(entry_count("never"), -1);
		CHECK_EQUAL(entry_count("step"), -1);
	}
}

TEST(clang_takes_what_windows_missed_for_unknown)
{
	check_strobing(CLANG BY_LINE);
	check_strobing(OLD_CLANG BY_LINE);
	check_strobing(CLANG_X86 BY_PROBE);
}

TEST(a_part_gives_no_line_a_count_of_zero)
{
	build_phases("gcc -O2 -g");
	record_program("");
	CHECK_CONTAINS(SHELL_OK(EXPORT "-f llvm-text -o -"), "\n 6: 0\n");
	CHECK_LACKS(SHELL_OK(EXPORT "--comm program -f llvm-text -o -"), ": 0\n");
	CHECK_CONTAINS(SHELL_OK(EXPORT "-f llvm-text --context-sensitive -o -"), "\n 6: 0\n");
	CHECK_LACKS(SHELL_OK(EXPORT "--comm program -f llvm-text --context-sensitive -o -"),
		    ": 0\n");
	SHELL_OK(EXPORT "-f gcc -o whole && " EXPORT "--comm program -f gcc -o part");
	CHECK_CONTAINS(afdo_text("whole", 2), "\nmain/6 0\n");
	CHECK_LACKS(afdo_text("part", 2), " 0\n");
	/* BOLT's records cannot say that they do not know. */
	CHECK_TEXT(shell(EXPORT "-f bolt -o out").err, "");
	CHECK_CONTAINS(shell(EXPORT "--comm program -f bolt -o out").err, "not a whole trace");
}

TEST(selections_samples_ranges_and_losses_are_parts)
{
	build_phases(GCC " -O2 -g");
	record_program("");
	CU_ASSERT(is_whole("perf.data"));
	CU_ASSERT(!is_whole("--pid 0-2147483647"));
	CU_ASSERT(!is_whole("--tid 0-2147483647"));
	CU_ASSERT(!is_whole("--itrace=i1000il64"));
	SHELL_OK(EXPORT "-f ranges -o text && head -c -2000 perf.data >cut.data");
	CU_ASSERT(!is_whole("text"));
	CU_ASSERT(!is_whole("cut.data"));
}

TEST(windows_that_stop_and_resume_at_one_address_are_a_part)
{
	build_phases("gcc -O2 -g -static");
	SHELL_OK(RECORD "--strobe 500000/550000 ./program");
	CU_ASSERT(!is_whole("perf.data"));
}

TEST(counts_remember_it_and_one_part_makes_the_sum_a_part)
{
	build_phases(GCC " -O2 -g");
	record_program("");
	SHELL_OK(EXPORT "-f counts -o whole && " EXPORT
			"--comm program -f counts -o part && " EXPORT
			"part whole -f counts -o mixed");
	CU_ASSERT(is_whole("whole"));
	CU_ASSERT(is_whole("whole perf.data"));
	CU_ASSERT(!is_whole("part"));
	CU_ASSERT(!is_whole("whole part"));
	CU_ASSERT(!is_whole("mixed"));
	CU_ASSERT(!is_whole(text("whole '%s' --binary program",
				 source_path("tests/library/inputs/shop-version-1.counts"))));
}

static void record_callbacks(const char *compiler)
{
	SHELL_OK("cp '%s' . && %s -o program callbacks.c",
		 source_path("tests/library/inputs/programs/callbacks.c"), compiler);
	record_program("");
}

static void check_entries(const char *clang)
{
	record_callbacks(clang);
	CU_ASSERT(is_whole("perf.data"));
	SHELL_OK(EXPORT "--binary program -f ranges -o text");
	const char *const exports[] = {"", "--context-sensitive", "text"};
	for (size_t i = 0; i < G_N_ELEMENTS(exports); i++) {
		SHELL_OK(EXPORT "%s -f llvm -o out.prof", exports[i]);
		compile_with(clang, "callbacks.c", "out.prof");
		int64_t added = !strstr(exports[i], "context"); /* by clang */
		CHECK_EQUAL(entry_count("main"), 1 + added);
		CHECK_EQUAL(entry_count("compare"), 300 + added);
		CHECK_EQUAL(entry_count("on_signal"), 20 + added);
		CHECK_EQUAL(entry_count("in_thread"), 3 + added);
	}
}

TEST(callbacks_signals_and_threads_are_entries_and_no_breaks)
{
	check_entries(CLANG BY_LINE);
	check_entries(OLD_CLANG BY_LINE);
}
