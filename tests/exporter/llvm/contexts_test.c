#include "tests/support/clang.h"

#define EXPORT "trace2prof export --context-sensitive"

/* Leaves contexts.txt and contexts.prof. Returns the first, with static functions' plain names. */
static const char *export_contexts(const char *clang, const char *rounds)
{
	SHELL_OK("cp '%s' . && %s -o program callers.c", source_path("tests/programs/callers.c"),
		 clang);
	record_program(rounds);
	SHELL_OK(EXPORT " -f llvm -o contexts.prof && " EXPORT " -f llvm-text -o contexts.txt");
	return replaced(read_file("contexts.txt"),
			"_ZL\\d+([a-z_]+[a-z])(i|PFiiE|PKvS0_)\\.__uniq\\.\\d+", "\\1");
}

/* The entries of the contexts that have these functions, whatever the sites, sorted as words. */
static const char *heads_of(const char *profile, const char *chain)
{
	const char *without_sites = replaced(profile, ":[0-9.]+ @", "");
	return one_line(sorted_lines(captures(without_sites, text("^\\[%s]:\\d+:(\\d+)", chain))));
}

static const char *heads_of_fibonacci(const char *profile)
{
	return captures(profile, "fibonacci]:\\d+:(\\d+)$");
}

static void check_chains(const char *profile)
{
	CHECK_TEXT(heads_of(profile, "main pick"), "100 100 75");
	CHECK_TEXT(heads_of(profile, "main forward pick"), "100"); /* a tail call */
	CHECK_TEXT(heads_of(profile, "main relay pick"), "100");   /* an indirect one */
	CHECK_TEXT(heads_of(profile, "compare pick"), "1");	   /* called by the C library */
	CHECK_TEXT(heads_of(profile, "on_signal pick"), "1");
	CHECK_CONTAINS(profile, ": 100 pick:75 twice:25\n");
	/* One call reaches it both directly and by a tail call, and the stack cannot tell which. */
	CHECK_TEXT(heads_of(profile, "twice"), "100");
	/* Two sites give six chains in which no cycle repeats, and recursion loses no call. */
	CHECK_EQUAL(count_matches(heads_of_fibonacci(profile), "\n"), 7);
	CHECK_EQUAL(sum_of_lines(heads_of_fibonacci(profile)), 177);
}

static const char *summary_bytes(const char *path)
{
	const char *sections =
		SHELL_OK("llvm-profdata-19 show --sample --show-sec-info-only %s", path);
	return SHELL_OK("od -An -tx1 %s -j %s -N %s", path,
			capture(sections, "^ProfileSummary.*Offset: (\\d+)"),
			capture(sections, "^ProfileSummary.*Size: (\\d+)"));
}

/* LLVM reads the two forms alike, and computes the summary that we wrote. */
static void check_forms_agree(void)
{
	SHELL_OK("llvm-profdata-19 merge --sample --extbinary contexts.txt -o converted.prof");
	CHECK_TEXT(summary_bytes("contexts.prof"), summary_bytes("converted.prof"));
	CHECK_TEXT(SHELL_OK("llvm-profdata-19 merge --sample --text contexts.prof"),
		   SHELL_OK("llvm-profdata-19 merge --sample --text contexts.txt"));
}

static void check_applied(const char *clang, const char *profile)
{
	compile_with(clang, "callers.c", profile);
	/* Nothing can be inlined, so all contexts come together again. Clang may add 1. */
	int64_t entries = entry_count("pick");
	CU_ASSERT(entries == 477 || entries == 478);

	const char *remarks = compile_with(text("%s -DINLINE", clang), "callers.c", profile);
	CHECK_CONTAINS(remarks, "'pick' inlined into 'main' to match profiling context");
	CHECK_CONTAINS(remarks, "Applied 100 samples");
}

static void check_contexts(const char *clang)
{
	check_chains(export_contexts(clang, ""));
	check_forms_agree();
	check_applied(clang, "contexts.prof");
	check_applied(clang, "contexts.txt");
}

TEST(contexts_by_line)
{
	check_contexts(CLANG BY_LINE);
	check_contexts(CLANG_X86 BY_LINE FLOW_SENSITIVE);
}

TEST(contexts_by_probe)
{
	check_contexts(CLANG BY_PROBE);
	check_contexts(CLANG_X86 BY_PROBE);
	check_contexts(OLD_CLANG BY_PROBE);
}

TEST(each_caller_gets_its_own_counts)
{
	const char *profile = export_contexts(CLANG BY_PROBE, "");
	CHECK_CONTAINS(profile, " @ pick]:200:100\n 1: 100\n 3: 0\n 4: 100\n");
	CHECK_CONTAINS(profile, " @ pick]:300:100\n 1: 100\n 3: 100\n 4: 100\n");
}

TEST(a_chain_starts_afresh_at_a_rare_call)
{
	const char *profile = export_contexts(CLANG BY_LINE, "10000");
	CHECK_TEXT(heads_of(profile, "main pick"), "10000 10000 7500");
	CHECK_TEXT(heads_of(profile, "compare pick"), "");
	CHECK_TEXT(heads_of(profile, "pick"), "2");
	CHECK_TEXT(heads_of(profile, "main fibonacci"), "");
	CHECK_EQUAL(sum_of_lines(heads_of_fibonacci(profile)), 177);
}

TEST(other_formats_refuse_the_option)
{
	struct result result = shell(EXPORT " -f gcc -o out");
	CHECK_EQUAL(result.status, 2);
	CHECK_CONTAINS(result.err, "add -f llvm");
}
