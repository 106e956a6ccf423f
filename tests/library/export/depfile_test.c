/* What a build system needs of an export: its dependencies, and no needless new timestamp. */
#include "tests/programs/shop.h"

#define EXPORT "trace2prof export -f gcc "

static void prepare(void)
{
	record_shop(GCC " -O1 -g");
	SHELL_OK("mkdir in && mv perf.data 'in/a b#$:\xc3\xa9' && echo in > list && "
		 "llvm-objcopy-19 --only-keep-debug shop shop.debug && "
		 "llvm-objcopy-19 -g --add-gnu-debuglink=shop.debug shop");
}

TEST(make_and_ninja_see_every_file_that_was_read)
{
	prepare();
	write_file("Makefile", "-include out.d\nout:\n\t" EXPORT "@list -o out --depfile out.d\n");
	write_file("build.ninja", "rule export\n command = " EXPORT "@list -o out --depfile out.d\n"
				  " depfile = out.d\nbuild out: export\n");
	SHELL_OK("ninja");
	const char *const files[] = {"list", "in", "in/*", "shop", "shop.debug"};
	for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
		CHECK_EQUAL(shell("make -rq").status, 0);
		CHECK_CONTAINS(SHELL_OK("ninja -n"), "no work to do");
		SHELL_OK("touch -d tomorrow %s", files[i]);
		CHECK_EQUAL(shell("make -rq").status, 1);
		CHECK_LACKS(SHELL_OK("ninja -n"), "no work to do");
		SHELL_OK("touch -d yesterday %s", files[i]);
	}
	CHECK_CONTAINS(SHELL_OK("mv in/* in/renamed && make -r"), "trace2prof export");

	CHECK_CONTAINS(SHELL_OK("mv in/* in/a=b && " EXPORT "in -o out --depfile out.d 2>&1"),
		       "cannot name in/a=b");
	CHECK_LACKS(read_file("out.d"), "a=b");
	CHECK_CONTAINS(shell(EXPORT "in -o - --depfile out.d").err, "cannot name the output");
	CHECK_CONTAINS(shell(EXPORT "in -o out --depfile ./out").err, "names another output");
	CHECK_CONTAINS(shell(EXPORT "@list -o out --depfile list").err, "is an input");
}

TEST(only_a_changed_profile_gets_a_new_timestamp)
{
	prepare();
	const char *newer = "--depfile out.d && find out* -newer list";
	SHELL_OK(EXPORT "in -o out --depfile out.d && touch -d yesterday out* && "
			"touch -d '1 hour ago' list");
	CHECK_TEXT(SHELL_OK(EXPORT "in -o out %s", newer), "out.d\n");
	CHECK_TEXT(SHELL_OK(EXPORT "in in -o out %s", newer), "out\nout.d\n");
}
