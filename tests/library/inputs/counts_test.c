/* Counts as a user writes, merges and exports them. */
#include "tests/programs/shop.h"
#include "tests/support/clang.h"

#define EXPORT "trace2prof export "
#define COUNTS EXPORT "-f counts "

/* Makes a.data and b.data, of different runs, and the counts of each. */
static void record_twice(const char *compiler)
{
	record_shop(compiler);
	SHELL_OK("mv perf.data a.data && trace2prof record -o b.data --emulate -- ./shop 2 "
		 "&& " COUNTS "a.data -o a.counts && " COUNTS "b.data -o b.counts");
}

static void check_same_export(const char *recordings, const char *counts, const char *options)
{
	SHELL_OK("rm -f direct stored && " EXPORT "%s %s -o direct && " EXPORT
		 "%s %s -o stored && cmp direct stored",
		 recordings, options, counts, options);
}

static void check_every_format(const char *recordings, const char *counts)
{
	char **formats =
		split_lines(captures(strstr(SHELL_OK(EXPORT "--help"), "\nFormats"), "^ +(\\S+)"));
	CU_ASSERT(g_strv_length(formats) >= 8);
	FOR_EACH(format, formats)
		if (!g_str_equal(format, "timeline")) /* which needs the trace */
			check_same_export(
				recordings, counts,
				text("-f %s %s", format,
				     g_str_equal(format, "gcc") ? "--gcc-version 12" : ""));
}

static const char *refusal(int status, const char *arguments)
{
	struct result result = shell(EXPORT "%s -o refused", arguments);
	CHECK_EQUAL(result.status, status);
	CU_ASSERT(!g_file_test("refused", G_FILE_TEST_EXISTS));
	return result.err;
}

TEST(merged_counts_export_as_their_recordings_do)
{
	record_twice(CLANG_X86 BY_PROBE);
	SHELL_OK(COUNTS "b.counts a.counts -o all.counts");
	check_every_format("a.data b.data", "all.counts");
	check_same_export("a.data b.data", "all.counts", "-f llvm --context-sensitive");
	check_same_export("a.data", "a.counts", "-f pprof");
	check_same_export("a.data b.data", "a.counts b.data", "-f pprof");
	SHELL_OK(EXPORT "a.data b.data -o /dev/null --stats direct && " EXPORT
			"all.counts -o /dev/null --stats stored && cmp direct stored");
}

TEST(so_do_those_of_samples)
{
	record_shop(GCC " -O2 -g");
	SHELL_OK("trace2prof inject --itrace=i50il -o stacks.data && "
		 "trace2prof inject --itrace=i50ig -o plain.data && " COUNTS
		 "stacks.data -o stacks && " COUNTS "plain.data -o plain && " COUNTS
		 "--itrace=i50il -o cut");
	const char *const options[] = {"-f pprof", "-f llvm", "-f ranges"};
	for (size_t i = 0; i < G_N_ELEMENTS(options); i++) {
		check_same_export("stacks.data", "stacks", options[i]);
		check_same_export("plain.data", "plain", options[i]);
		check_same_export("--itrace=i50il", "cut", options[i]);
	}
	CHECK_CONTAINS(refusal(1, "plain perf.data"), "cannot be summed");
	CHECK_CONTAINS(refusal(1, "plain stacks -f llvm"), "cannot be summed in this format");
	CHECK_CONTAINS(refusal(1, "plain --event cycles"), "counts only instructions");
	CHECK_CONTAINS(refusal(1, "plain --itrace=i50il"), "no samples can be cut");
}

TEST(weights_folders_lists_and_pipes_name_the_same_sum)
{
	record_twice(GCC " -O1");
	SHELL_OK(COUNTS "a.counts a.counts a.counts b.counts -o expected && mkdir -p 'd ir/deep' "
			"perfs && cp a.counts 'd ir' && cp b.data perfs/data && "
			"cp a.counts a.data 'd ir/deep' && echo partial > 'd ir/.hidden' && "
			"ln -s .. 'd ir/deep/up' && mkdir 'd ir/empty'");
	write_file("saved", "\xef\xbb\xbf"
			    "d ir/deep\r\n\r\n# a comment\r\n  \"d ir/a.counts\" \r\nperfs");
	SHELL_OK("iconv -t UTF-16 <(echo -e 'd ir\\r\\nb.data\\r') > wide");
	const char *const ways[] = {"a.counts b.data --weight 3 --weight 1",
				    "--weight 1 b.counts --weight 3 a.data",
				    "a.counts b.counts --weight 3,1",
				    "'d ir' perfs",
				    "@saved",
				    "@wide",
				    "b.counts @<(find 'd ir' -name 'a.*' -print0)",
				    "'d ir' - < <(cat b.counts)",
				    "'d ir' - < b.counts",
				    "'d ir' <(cat b.data)"};
	for (size_t i = 0; i < G_N_ELEMENTS(ways); i++)
		SHELL_OK(COUNTS "%s -o - | cmp - expected", ways[i]);

	CHECK_CONTAINS(refusal(2, "a.counts b.counts --weight 2"), "one --weight for each");
	CHECK_CONTAINS(refusal(2, "a.counts --weight 0.5"), "whole numbers");
	CHECK_CONTAINS(refusal(2, "a.counts --weight 0"), "whole numbers");
	CHECK_CONTAINS(refusal(1, "a.counts --weight 1000000000000000"),
		       "a.counts: with it, a total");
	CHECK_CONTAINS(refusal(1, "@<(echo a.counts; echo gone)"), "line 2 of /dev/fd/");
	CHECK_CONTAINS(refusal(1, "@/dev/null"), "is empty");
	CHECK_CONTAINS(refusal(1, "a.counts --comm shop"), "already summed over threads");
	CHECK_CONTAINS(refusal(1, "a.counts <(head -c 500 b.counts)"), "cut short or damaged");
	CHECK_CONTAINS(refusal(1, "<(perl -0777 -pe 'substr($_, 20, 1) = chr 7' a.counts)"),
		       "are of version 7, and trace2prof " TRACE2PROF_VERSION
		       " reads up to version 2");
	CHECK_CONTAINS(shell(COUNTS "@saved -o saved").err, "is an input");
	CHECK_CONTAINS(shell(COUNTS "'d ir' -o 'd ir/a.counts'").err, "is an input");
}

TEST(counts_of_another_build_are_never_applied)
{
	record_twice(GCC " -O1 -g");
	SHELL_OK("mv shop old && mv a.counts old.counts");
	record_shop(GCC " -O2 -g");
	CHECK_CONTAINS(refusal(1, "old.counts -f gcc"), "was recorded with build id");
	CHECK_CONTAINS(refusal(1, "old.counts -f gcc --binary shop"), "give the build that ran");
	SHELL_OK(COUNTS "old.counts perf.data -o both.counts");
	check_same_export("perf.data", "both.counts", "-f gcc --binary shop");
	check_same_export("old.counts", "both.counts", "-f gcc --binary old");
}

TEST(one_build_at_two_paths_is_one_binary)
{
	record_shop(GCC " -O1 -g");
	SHELL_OK("cp shop copy && trace2prof record --emulate -o copy.data -- ./copy && rm copy");
	check_same_export("perf.data copy.data --strict", "perf.data --weight 2", "-f gcc");
}

TEST(without_a_build_id_the_code_tells_builds_apart)
{
	record_twice(GCC " -O1 -g -Wl,--build-id=none");
	SHELL_OK("mkdir old && cp shop libshop.so old && llvm-strip-19 shop && " EXPORT
		 "a.counts -o out");
	record_shop(GCC " -O2 -g -Wl,--build-id=none");
	CHECK_CONTAINS(refusal(1, "a.counts -f gcc"), "from another build");
	CHECK_CONTAINS(refusal(1, "a.counts perf.data -f counts"), "another build of");
	SHELL_OK(EXPORT "a.counts --binary old/shop --binary old/libshop.so -o out");
}

TEST(a_stripped_binary_gives_the_same_counts_and_merging_needs_none)
{
	record_twice(GCC " -O2 -g");
	SHELL_OK(COUNTS "a.data b.data -o all.counts && " EXPORT "a.data -f llvm -o expected && "
			"cp shop full && llvm-strip-19 shop && " COUNTS
			"a.data -o stripped.counts");
	SHELL_OK(EXPORT "stripped.counts -f llvm --binary full -o - | cmp - expected");
	CHECK_TEXT(SHELL_OK("rm shop libshop.so && " COUNTS
			    "a.counts b.counts -o merged 2>&1 && cmp merged all.counts"),
		   "");
}

TEST(jit_code_keeps_its_names_away_from_its_map)
{
	write_file("text", "0\n2\n1004:9\n1008:1\n0\n// /tmp/perf-12.map\n");
	SHELL_OK("mkdir tmp && echo -e '1000 10 hot\\n2000 10 idle' > tmp/perf-12.map && " COUNTS
		 "text --symfs . -o counts && rm -r tmp");
	CHECK_TEXT(SHELL_OK(EXPORT "counts --symfs . -f folded -o -"), "[gap];hot 10\n");
	CHECK_LACKS(SHELL_OK("strings counts"), "idle");
}

TEST(a_kernel_is_not_summed_from_two_origins)
{
	const char *start = "0\n1\n4:1\n0\n// build_id: 0x12\n// [kernel.kallsyms]";
	write_file("a", text("%s_text\n", start));
	write_file("b", start);
	CHECK_CONTAINS(refusal(1, "a b --symfs . -f counts"), "whose offsets differ");
}

static uint64_t peak_kilobytes(int copies)
{
	return g_ascii_strtoull(SHELL_OK("printf 'a.counts\\n%%.0s' {1..%d} > list && "
					 "ASAN_OPTIONS=$ASAN_OPTIONS:quarantine_size_mb=1 command "
					 "time -f %%M " COUNTS "@list -o sum 2>&1",
					 copies),
				NULL, 10);
}

TEST(a_thousand_inputs_take_no_more_memory_than_ten)
{
	record_shop(GCC " -O1");
	SHELL_OK(COUNTS "-o a.counts && test $(stat -c %%s a.counts) -gt 20000");
	uint64_t few = peak_kilobytes(10), many = peak_kilobytes(1000);
	CU_ASSERT(few && many < few + few / 2);
	SHELL_OK(COUNTS "a.counts --weight 1000 -o - | cmp - sum");
}

/* Of programs/shop.c, linked statically for AArch64. Never write this file anew. */
TEST(a_file_of_version_1_still_opens)
{
	SHELL_OK("cp '%s' old && " COUNTS "old old -o twice",
		 source_path("tests/library/inputs/shop-version-1.counts"));
	const char *ranges = SHELL_OK(EXPORT "old -f ranges -o - --stats stats.json");
	CHECK_CONTAINS(ranges, "\n880->710:900\n880->718:100\n");
	CHECK_CONTAINS(ranges, "// build_id: 0xb370d76655901bce0f37ff482aa3b7fc628e2d64\n");
	char *checksum = g_compute_checksum_for_string(G_CHECKSUM_SHA256, ranges, -1);
	CU_ASSERT(g_str_has_prefix(until_test_ends(checksum), "8ed9ed38527b6715"));
	CHECK_TEXT(values_at(read_file("stats.json"), "trace_bytes instructions"), "32400 113698");
	CHECK_CONTAINS(SHELL_OK(EXPORT "twice -f folded -o -"),
		       ";shop+0xaf4;shop+0x964;shop+0x880;shop+0x710 3600\n");
}
