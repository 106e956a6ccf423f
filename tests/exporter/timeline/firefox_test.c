/* The timeline in the importer of Firefox's profiler, which comes from npm. */
#include "tests/decoder/calls/chase.h"

/* Its socket's path has to be short, wherever the test runs. */
#define PROFILER "PROFILER_CLI_SESSION_DIR=$(cat sessions) node_modules/.bin/profiler-cli "

static void install_profiler(void)
{
	if (shell("node -e 'process.exit(parseInt(process.versions.node) < 20 ? 1 : 0)'").status)
		skip_suite("Firefox's profiler needs Node 20 or later");
	if (shell("timeout 120 npm install --prefix . --ignore-scripts --no-audit --no-fund "
		  "@firefox-devtools/profiler-cli@0.10.0")
		    .status)
		skip_suite("npm cannot install Firefox's profiler");
}

/* `load` gives up after half a second, although its daemon goes on. */
static const char *query_once_loaded(const char *query)
{
	shell("mktemp -d /tmp/profiler.XXXXXX >sessions && " PROFILER "load out.json --session it");
	struct result result = {.status = 1};
	for (int tries = 0; result.status && tries < 200; tries++)
		result = shell(PROFILER "%s --session it || { sleep 1; false; }", query);
	shell(PROFILER "stop it; rm -r \"$(cat sessions)\"");
	return shell_output(result, __FILE__, __LINE__);
}

TEST(it_finds_the_thread_and_each_call_with_its_length)
{
	install_profiler();
	record_chase(TIMED);
	SHELL_OK("trace2prof export --symfs . -f timeline -o out.json");
	const char *markers = unpadded(query_once_loaded("thread markers"));
	CHECK_CONTAINS(markers, "t-0 (chase)");
	CHECK_TEXT(sorted_lines(captures(markers, "^(\\w+) (\\d) markers \\(interval")),
		   "chase 2\ncompute 2\nserve 1\nwait 2\n");
	CHECK_TEXT(capture(markers, "^chase 2 markers.*min=([\\d.]+).*max=([\\d.]+)"),
		   "400.00 1.952");
}
