/* A profile of one binary says what it left out. */
#include "tests/programs/shop.h"

#define EXPORT "trace2prof export "

static const char *warnings_of(const char *arguments)
{
	struct result result = shell(EXPORT "%s", arguments);
	CHECK_EQUAL(result.status, 0);
	return result.err;
}

TEST(a_library_that_did_the_work_is_named_with_its_share)
{
	write_file("library.c", "void work(void) { for (volatile int i = 0; i < 2000000; i++); }");
	write_file("main.c", "void work(void); int main(void) { work(); }");
	SHELL_OK(GCC " -O2 -g -shared -fPIC library.c -o libwork.so && " GCC
		     " -O2 -g main.c -o program -L. -lwork -Wl,-rpath,$PWD && "
		     "trace2prof record --emulate ./program");
	const char *const formats[] = {"llvm", "llvm --context-sensitive", "gcc", "bolt"};
	for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
		const char *warnings = warnings_of(text("-f %s -o out", formats[i]));
		CU_ASSERT(g_regex_match_simple("covers under 0.01% of what ran, against "
					       "99[.0-9]*% in /\\S+/libwork.so",
					       warnings, 0, 0));
		/* Most of the program's own few instructions are start-up code and stubs. */
		CHECK_LACKS(warnings, "debug information");
	}
	CHECK_TEXT(warnings_of("-f llvm --binary libwork.so -o out"), "");
}

TEST(counts_of_another_build_are_pointed_out_and_fail_a_strict_export)
{
	record_shop(GCC " -O1 -g");
	const char *old = build_id_of("shop");
	SHELL_OK(EXPORT "-f counts -o old");
	record_shop(GCC " -O2 -g");
	const char *const outputs[] = {"-f llvm --binary shop -o out", "-f gcc --output-dir folder",
				       "-f ranges --binary shop -o out"};
	for (size_t i = 0; i < G_N_ELEMENTS(outputs); i++) {
		const char *warnings = warnings_of(text("old perf.data %s", outputs[i]));
		CHECK_CONTAINS(warnings, "% of what ran is left out, as it counts another build: ");
		CHECK_CONTAINS(warnings, text("/shop (build id %s), and not ", old));
		CHECK_CONTAINS(warnings, text("shop (build id %s);", build_id_of("shop")));
		CHECK_EQUAL(shell(EXPORT "old perf.data --strict %s", outputs[i]).status, 1);
		CHECK_EQUAL(shell(EXPORT "perf.data --strict %s", outputs[i]).status, 0);
	}
	const char *candidates = shell(EXPORT "old perf.data -f llvm -o out").err;
	CHECK_CONTAINS(candidates, text("/shop (build id %s)\n", old));
	CHECK_CONTAINS(candidates, text("/shop (build id %s)\n", build_id_of("shop")));
}

TEST(a_static_c_library_is_not_blamed_on_the_flags)
{
	write_file("main.c", "int main(void) {}");
	SHELL_OK(GCC " -O2 -g -static main.c -o program && trace2prof record --emulate ./program");
	const char *warnings = warnings_of("-f llvm -o out");
	CHECK_CONTAINS(warnings, "linked in from static libraries");
	CHECK_LACKS(warnings, " -g");
}
