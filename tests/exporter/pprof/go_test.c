/* Go's compiler, with the pprof of a trace. $GO may name a newer Go than the one on the PATH. */
#include "tests/support/shell.h"
#include "tests/support/text.h"

#define GO "GOCACHE=${GOCACHE:-$PWD/cache} \"${GO:-go}\" "

TEST(go_inlines_and_devirtualizes_the_hot_calls)
{
	if (decimal(capture(SHELL_OK(GO "version"), "go1\\.(\\d+)")) < 21)
		skip_suite("profiles need Go 1.21 or later; name one in $GO");
	SHELL_OK("cp '%s' .", source_path("tests/exporter/pprof/programs/hot.go"));
	CHECK_LACKS(SHELL_OK(GO "build -gcflags=-m hot.go 2>&1"), "inlining call to hot");
	SHELL_OK("trace2prof record --emulate -- ./hot && trace2prof export -o default.pgo");
	/* -pgo would give this flag to the runtime too, which takes long to compile. */
	const char *remarks =
		SHELL_OK(GO "build -gcflags='-m -pgoprofile=default.pgo' hot.go 2>&1");
	CHECK_CONTAINS(remarks, "inlining call to hot");
	CHECK_CONTAINS(remarks, "PGO devirtualizing");
	CHECK_LACKS(remarks, "inlining call to cold");
}
