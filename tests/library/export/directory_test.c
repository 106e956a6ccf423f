#include "tests/programs/shop.h"

TEST(each_binary_gets_the_profile_that_it_would_get_alone)
{
	record_shop(GCC " -O2 -g");
	const char *formats[][2] = {
		{"gcc", "afdo"}, {"llvm", "prof"}, {"llvm-text", "prof.txt"}, {"bolt", "pa"}};
	for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
		SHELL_OK("set -e; export='trace2prof export -f %s'; $export --output-dir 'a b/c'; "
			 "for binary in shop libshop.so; do "
			 "$export --binary $binary -o - | cmp - 'a b/c/'$binary.%s; done",
			 formats[i][0], formats[i][1]);
	CHECK_CONTAINS(SHELL_OK("ls 'a b/c'"), "libc.so.6.pa\n");
}

TEST(a_binary_without_dwarf_gives_a_warning)
{
	record_shop(GCC " -O2 -g");
	struct result result = shell("trace2prof export -f gcc --output-dir out");
	CHECK_EQUAL(result.status, 0);
	CU_ASSERT(g_regex_match_simple("warning: no profile: \\S*libc.so.6 ", result.err, 0, 0));
	CHECK_TEXT(SHELL_OK("ls -A out"), "libshop.so.afdo\nshop.afdo\n");
	CHECK_TEXT(SHELL_OK("trace2prof export -f gcc --output-dir one --binary shop "
			    "--stats one/stats && ls one"),
		   "shop.afdo\nstats\n");
}

TEST(no_profile_at_all_is_an_error)
{
	record_shop(GCC " -O2");
	struct result result = shell("trace2prof export -f llvm --output-dir out");
	CHECK_EQUAL(result.status, 1);
	CHECK_CONTAINS(result.err, "none of the binaries");
	CU_ASSERT(!g_file_test("out", G_FILE_TEST_EXISTS));
}

TEST(binaries_of_one_name_get_a_file_each)
{
	const char *flags[] = {"-O1", "-O2 -Wl,--build-id=none", "-O3 -Wl,--build-id=none"};
	for (size_t i = 0; i < G_N_ELEMENTS(flags); i++)
		SHELL_OK("mkdir %zu && cd %zu && echo 'int main(void) { return 0; }' > main.c "
			 "&& " GCC " -g %s main.c -o app && trace2prof record --emulate -- ./app",
			 i, i, flags[i]);
	SHELL_OK("trace2prof export */perf.data -f gcc --output-dir out");
	CHECK_TEXT(replaced(SHELL_OK("ls out"), "[0-9a-f]{40}", "ID"),
		   "app-ID.afdo\napp-ID.afdo\napp-ID.afdo\n");
	SHELL_OK("test -s out/app-%s.afdo", build_id_of("0/app"));
}

TEST(a_file_in_the_way_is_kept)
{
	record_shop(GCC " -O2 -g");
	struct result result = shell("trace2prof export -f gcc --output-dir shop.c");
	CHECK_EQUAL(result.status, 1);
	CHECK_CONTAINS(result.err, "cannot create the folder shop.c");
	result = shell(
		"cp perf.data shop.afdo && trace2prof export shop.afdo -f gcc --output-dir .");
	CHECK_CONTAINS(result.err, "is an input");
	SHELL_OK("cmp perf.data shop.afdo");
}

TEST(it_takes_the_place_of_o_for_formats_of_one_binary)
{
	CHECK_EQUAL(shell("trace2prof export -f gcc --output-dir out -o file").status, 2);
	struct result result = shell("trace2prof export --output-dir out");
	CHECK_EQUAL(result.status, 2);
	CHECK_CONTAINS(result.err, "pprof holds all binaries in one file");
}
