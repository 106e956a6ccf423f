/* The Intel PT recordings with known answers. */
#include "tests/support/labels.h"

static const char *emulated(const char *name)
{
	return shared_path(text("recordings/emulated/%s", name));
}

static void check_recording(const char *name, const char *path, const char *engine)
{
	const char *export = text("trace2prof export '%s' --symfs '%s' --decoder %s --strict", path,
				  emulated("sysroot"), engine);
	SHELL_OK("%s -f ranges -j 1 -o %s --stats stats.json", export, engine);
	CHECK_CONTAINS(SHELL_OK("python3 '%s' '%s.truth' %s", shared_path("bin/compare-counts"),
				emulated(name), engine),
		       "0 differences");
	CHECK_CONTAINS(read_file(emulated("instructions.tsv")),
		       text("\n%s\t%" G_GUINT64_FORMAT "\n", name, statistic("instructions")));
	SHELL_OK("%s -f ranges -j 2 -o - | cmp - %s", export, engine);
}

TEST(both_engines_give_the_truth)
{
	const char *names[] = {"pt-thread",   "pt-noretcomp", "pt-filter",
			       "pt-snapshot", "pt-pipe",      "pt-cpu"};
	for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
		const char *path = emulated(text("%s.data", names[i]));
		check_recording(names[i], path, "native");
		check_recording(names[i], path, "reference");
		SHELL_OK("cmp native reference");
	}
}

TEST(the_native_engine_gives_the_truth_of_the_benchmark)
{
	SHELL_OK("zstd -d --long=27 '%s' -o bench.data", emulated("bench-pt.data.zst"));
	check_recording("bench-pt", "bench.data", "native");

	/* Stacks hold though both processes keep changing CPU. */
	CHECK_TEXT(
		SHELL_OK("trace2prof export bench.data --symfs '%s' -f folded -o - | awk "
			 "'{all += $NF} /;main[; ]/ {main += $NF} END {print (main > 0.99 * all)}'",
			 emulated("sysroot")),
		"1\n");
}

TEST(hardware_recordings_parse_and_name_their_binaries)
{
	const char *names[] = {"perf.data.intel_pt-4.14", "perf.data.piped.intel_pt-4.14"};
	for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
		struct result result = shell("trace2prof export '%s/%s' --symfs . -o out",
					     shared_path("recordings/public/containers"), names[i]);
		CHECK_EQUAL(result.status, 1);
		CHECK_CONTAINS(result.err, "/usr/bin/coreutils");
		CHECK_CONTAINS(result.err, "/lib64/libc-2.23.so");
		CHECK_CONTAINS(result.err, "[kernel.kallsyms]");
		CHECK_LACKS(result.err, "damaged");
	}
}
