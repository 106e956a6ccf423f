/* A file that is passed on says what it lacks, though it was made from counts. */
#include "tests/programs/app.h"

#define EXPORT "trace2prof export --symfs . "

/* The page and pprof have to agree. */
static const char *omissions(const char *arguments)
{
	const char *data = flame_data(SHELL_OK(EXPORT "%s -f flamegraph -o -", arguments));
	const char *page = strings_at(data, "omissions", ".");
	CHECK_CONTAINS(SHELL_OK(EXPORT "%s -o out && go tool pprof -comments out", arguments),
		       page);
	return page;
}

static void record(const char *trace)
{
	etm_begin((struct etm_setup){0});
	perf_exec(at(0, 10), "app");
	perf_mmap(at(0, 11), app());
	perf_mmap(at(0, 12), library());
	etm_write(at(0, 20), trace);
}

TEST(a_whole_profile_lacks_nothing_and_a_selection_is_named)
{
	record("sync on start/100 " ROUND);
	CHECK_TEXT(omissions(""), "");
	const char *options = "--pid 100 --tid 7,99-101 --comm app --cpu 0 --itrace i2ig4";
	const char *said = text("This shows only what was selected with %s.\n", options);
	CHECK_TEXT(omissions(options), said);
	SHELL_OK(EXPORT "%s -f counts -o stored", options);
	CHECK_TEXT(omissions("stored stored"), said);
}

TEST(losses_and_missing_binaries_are_named)
{
	record("sync on start/100 " ROUND " E helper E overflow on start/100 " ROUND);
	SHELL_OK("rm library && " EXPORT "-f counts -o stored && rm app");
	const char *said = omissions("stored");
	CHECK_CONTAINS(said, "The trace hardware overflowed (times: 1)");
	CHECK_CONTAINS(said, "Code is missing: /library");
	CHECK_CONTAINS(said, "100% of the profile lacks its binary");
}
