/* The command under a limit on its memory. */
#include "tests/programs/app.h"

enum {
	STEP_KIB = 1500
};

/* Raises the limit from the least under which the command loads, until it succeeds. */
static void check_every_limit(const char *arguments)
{
	if (shell("ulimit -c 0 -v 1000000; trace2prof --version").status)
		skip_suite("a sanitizer needs more addresses than a limit leaves");
	SHELL_OK("trace2prof %s -o whole && mkdir outputs && echo old > outputs/out", arguments);
	int refusals = 0, limit = STEP_KIB;
	while (shell("ulimit -c 0 -v %d; trace2prof --version", limit).status)
		limit += STEP_KIB;
	for (;; limit += STEP_KIB) {
		struct result result =
			shell("ulimit -c 0 -v %d; trace2prof %s -o outputs/out", limit, arguments);
		if (!result.status)
			break;
		REQUIRE(result.status == 1 && ++refusals < 200);
		CHECK_CONTAINS(result.err, "out of memory; raise `ulimit -v`");
		CHECK_TEXT(read_file("outputs/out"), "old\n");
	}
	CU_ASSERT(refusals > 0);
	CHECK_TEXT(SHELL_OK("cmp whole outputs/out && ls -A outputs"), "out\n");
}

static void record(void)
{
	BEGIN_APP();
	etm_write(at(0, 20), "sync on start/100 " ROUND);
	/* Its mapping then fails under some limits that all else fits in. */
	SHELL_OK("truncate -s 6M app");
}

TEST(an_export_is_whole_or_is_refused)
{
	record();
	check_every_limit("export --symfs . -j 1");
}

TEST(so_is_one_on_the_reference_engine)
{
	record();
	check_every_limit("export --symfs . -j 1 -f ranges --decoder reference");
}

TEST(so_is_an_injection)
{
	record();
	check_every_limit("inject --symfs . -j 1 --itrace b");
}

TEST(no_more_workers_start_than_the_limit_has_room_for)
{
	record();
	CHECK_TEXT(SHELL_OK("ulimit -v 300000; trace2prof export --symfs . -j 64 -f folded -o -"),
		   SHELL_OK("trace2prof export --symfs . -f folded -o -"));
}
