/* Profiles of a program, checked against later builds of it. */
#include "tests/support/clang.h"
#include "tests/support/json.h"

struct recipe {
	const char *compiler, *use, *export;
};

#define CLANG_USE "-fprofile-sample-use=profile"

static const struct recipe recipes[] = {
	{GCC " -O2 -g", "-fauto-profile=profile", "-f gcc"},
	{CLANG BY_LINE, CLANG_USE, "-f llvm"},
	{CLANG BY_PROBE, CLANG_USE, "-f llvm --context-sensitive"},
};

/* Writes ledger.c, with each `old` replaced. */
static void edit(const char *old, const char *new)
{
	g_autoptr(GString) source =
		g_string_new(read_file(source_path("tests/library/check/programs/ledger.c")));
	REQUIRE(g_string_replace(source, old, new, 0));
	write_file("ledger.c", source->str);
}

static void train(const struct recipe *recipe)
{
	edit("sink", "sink");
	SHELL_OK("%s ledger.c -o program", recipe->compiler);
	record_program("");
	SHELL_OK("trace2prof export %s -o profile", recipe->export);
}

static void rebuild(const struct recipe *recipe, const char *old, const char *new)
{
	edit(old, new);
	SHELL_OK("%s %s -w ledger.c -o later", recipe->compiler, recipe->use);
}

static void add_a_branch_to_tally(const struct recipe *recipe)
{
	rebuild(recipe, "total = sink;\n", "total = sink;\n\tif (total > 5000)\n\t\tsink = 7;\n");
}

/* A line for each function that no longer matches. */
static const char *faults(void)
{
	return rows_at(SHELL_OK("trace2prof check profile --binary later --json"), "functions",
		       "name state");
}

static int status_at(const char *percent)
{
	return shell("trace2prof check profile --binary later --fail-below %s", percent).status;
}

TEST(edits_show_and_shifts_do_not)
{
	for (const struct recipe *recipe = recipes; recipe < recipes + G_N_ELEMENTS(recipes);
	     recipe++) {
		train(recipe);
		rebuild(recipe, "__attribute__((noinline)) static", "\n\n\nstatic");
		CHECK_TEXT(SHELL_OK("trace2prof check profile --binary later --fail-below 100"),
			   "100.00% of profile matches later\n");

		add_a_branch_to_tally(recipe);
		CHECK_TEXT(faults(), "\"tally\" \"changed\"\n");
		CHECK_EQUAL(status_at("90"), 3);
		CHECK_EQUAL(status_at("2.5%"), 0);

		rebuild(recipe, "scramble", "shuffle");
		CHECK_TEXT(faults(), "\"scramble\" \"gone\"\n");
		rebuild(recipe, "note(audit(sink));", "note(sink);");
		CHECK_CONTAINS(faults(), "\"audit\" \"gone\"\n");
	}
}

static const char *verdict_for(const char *export)
{
	return SHELL_OK(
		"trace2prof export %s -o profile && trace2prof check profile --binary later",
		export);
}

TEST(every_form_of_a_profile_gets_the_same_verdict)
{
	for (const struct recipe *recipe = recipes + 1; recipe < recipes + G_N_ELEMENTS(recipes);
	     recipe++) {
		train(recipe);
		add_a_branch_to_tally(recipe);
		const char *flat = verdict_for("-f llvm");
		CHECK_CONTAINS(flat, "%  changed  tally\n");
		CHECK_TEXT(verdict_for("-f llvm-text"), flat);
		const char *by_context = verdict_for("-f llvm --context-sensitive");
		CHECK_CONTAINS(by_context, "%  changed  tally\n");
		CHECK_TEXT(verdict_for("-f llvm-text --context-sensitive"), by_context);
	}
	train(recipes);
	add_a_branch_to_tally(recipes);
	CHECK_CONTAINS(verdict_for("-f gcc --gcc-version 11"), "%  changed  tally\n");
	CHECK_CONTAINS(verdict_for("-f gcc --gcc-version 12"), "%  changed  tally\n");
	CHECK_CONTAINS(verdict_for("-f gcc --gcc-version 16"), "%  changed  tally\n");
}

TEST(clang_discards_the_share_that_we_call_lost)
{
	const struct recipe recipe = {CLANG BY_PROBE, CLANG_USE, "-f llvm"};
	train(&recipe);
	add_a_branch_to_tally(&recipe);
	const char *said = SHELL_OK("%s %s -w -c ledger.c -mllvm -report-profile-staleness 2>&1",
				    recipe.compiler, recipe.use);
	char *rest;
	double lost = g_ascii_strtod(
		capture(said, "\\((\\d+/\\d+)\\) of samples are discarded due to function hash"),
		&rest);
	double percent = 100 - 100 * lost / g_ascii_strtod(rest + 1, NULL);
	double ours = g_ascii_strtod(SHELL_OK("trace2prof check profile --binary later"), NULL);
	CU_ASSERT(percent < 90 && ABS(ours - percent) < 0.02);
}

TEST(a_source_under_another_path_is_pointed_out)
{
	train(&recipes[2]);
	SHELL_OK("%s ./ledger.c -o later", recipes[2].compiler);
	CHECK_CONTAINS(faults(), "\"tally\" \"gone\"\n");
	CHECK_CONTAINS(shell("trace2prof check profile --binary later").err,
		       "compile by the same relative paths");
	rebuild(&recipes[2], "tally", "count");
	CHECK_TEXT(shell("trace2prof check profile --binary later").err, "");
}

TEST(gcc_names_a_static_function_of_cxx_in_two_ways)
{
	const struct recipe recipe = {GXX " -O2 -g", "", "-f gcc"};
	train(&recipe);
	rebuild(&recipe, "((noinline)) static", "((always_inline)) static inline");
	CHECK_TEXT(faults(), "");
	rebuild(&recipe, "static inline", "__attribute__((noinline)) static");
	CHECK_TEXT(faults(), "");
	add_a_branch_to_tally(&recipe);
	CHECK_TEXT(faults(), "\"tally\" \"changed\"\n");
}

static void check_refused(const char *arguments, int status, const char *cause)
{
	struct result result = shell("trace2prof check %s", arguments);
	CHECK_EQUAL(result.status, status);
	CHECK_TEXT(result.out, "");
	CHECK_CONTAINS(result.err, cause);
}

TEST(what_cannot_be_compared_is_refused)
{
	edit("sink", "sink");
	SHELL_OK(GCC " -O2 ledger.c -o bare && " CLANG BY_PROBE " ledger.c -o probed");
	write_file("lines", "main:9:1\n 2: 9\n");
	write_file("probes", "main:9:1\n 1: 9\n !CFGChecksum: 5\n");
	write_file("zeros", "main:0:0\n 2: 0\n");
	check_refused("lines --binary bare", 1, "bare has no debug information; build it with -g");
	check_refused("lines --binary probed", 1, "counts lines, and probed has pseudo-probes");
	check_refused("probes --binary bare", 1, "counts pseudo-probes, and bare has none");
	check_refused("zeros --binary bare", 1, "zeros: the profile has no counts");
	check_refused("bare --binary bare", 1, "bare: it is no profile for a compiler");
	check_refused("lines --binary lines", 1, "name the program or library");
	check_refused("absent --binary bare", 1, "name a readable file");
	check_refused("lines", 2, "--binary");
	check_refused("lines probes --binary bare", 2, "name one PROFILE");
	check_refused("lines --binary bare --fail-below 101", 2, "from 0 to 100");
	check_refused("lines --binary bare --fail-below nan", 2, "from 0 to 100");
}
