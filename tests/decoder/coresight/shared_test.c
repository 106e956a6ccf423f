/* CoreSight recordings and snapshots that others made, against their known answers. */
#include "tests/support/labels.h"
#include "tests/support/reference.h"

static const char *const engines[] = {"native", "reference"};

static const char *snapshot(const char *name)
{
	return shared_path(text("recordings/public/snapshots/%s", name));
}

static const char *export_command(void)
{
	return text("trace2prof export --strict --stats stats.json --symfs '%s'",
		    emulated("sysroot"));
}

static void check_total(const char *name)
{
	CHECK_EQUAL(statistic("instructions"), true_total(name));
}

/* Compares ./ranges and ./stats.json. */
static void check_truth(const char *name)
{
	SHELL_OK("'%s' '%s.truth' ranges", shared_path("bin/compare-counts"), emulated(name));
	check_total(name);
}

/* Both engines and any number of workers must write the same bytes, to the file named `format`. */
static void export_every_way(const char *arguments, const char *format)
{
	const char *command = text("%s %s -f %s", export_command(), arguments, format);
	SHELL_OK("%s --decoder native -j 1 -o %s", command, format);
	SHELL_OK("%s --decoder native -j 2 -o - | cmp - %s", command, format);
	SHELL_OK("%s --decoder reference -j 2 -o - | cmp - %s", command, format);
}

static void check_recording(const char *name, const char *options)
{
	const char *arguments = text("%s '%s.data'", options, emulated(name));
	export_every_way(arguments, "ranges");
	check_truth(name);
}

TEST(every_recording_gives_its_truth)
{
	char **names = recordings_named("et[me]-");
	CU_ASSERT(g_strv_length(names) >= 17);
	FOR_EACH(name, names)
		check_recording(name, "");
}

TEST(stacks_do_not_depend_on_the_engine_or_the_workers)
{
	const char *names[] = {"etm-cpu-shared-sink", "etm-cpu-exec", "etm-filter",
			       "etm-return-stack"};
	for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
		export_every_way(text("'%s.data'", emulated(names[i])), "pprof");
		check_total(names[i]);
	}
}

TEST(timestamps_can_be_ignored)
{
	check_recording("etm-cpu", "--timeless");
}

TEST(a_pipe_can_be_standard_input)
{
	SHELL_OK("cat '%s' | %s - -f ranges -o ranges", emulated("etm-pipe.data"),
		 export_command());
	check_truth("etm-pipe");
}

TEST(the_benchmark_gives_its_truth)
{
	SHELL_OK("zstd -q -d --long=27 '%s' -o perf.data", emulated("bench-etm.data.zst"));
	SHELL_OK("%s --decoder native -f ranges -j 1 -o ranges", export_command());
	check_truth("bench-etm");
	SHELL_OK("%s --decoder native -f ranges -j 2 -o - | cmp - ranges", export_command());
}

static const struct {
	const char *name;
	uint64_t instructions;
	bool is_native;
} snapshots[] = {
	{"bugfix-exact-match", 7581461, true},
	{"juno_r1_1", 40246, true},
	{"juno-uname-002", 31566, true},
	{"tc2-ptm-rstk-t32", 192073, false},
	{"TC2", 26171, false},
	{"ete_ip", 15742, false},
	{"src_addr", 12625, true},
	{"ete_spec_1", 254, false},
	{"maxspec78_commopt0", 6286, false},
};

TEST(snapshots_give_their_totals_on_each_engine_that_takes_them)
{
	for (size_t i = 0; i < G_N_ELEMENTS(snapshots); i++) {
		const char *command = text("trace2prof export '%s' -f ranges --stats stats.json",
					   snapshot(snapshots[i].name));
		SHELL_OK("%s -o auto", command);
		CHECK_EQUAL(statistic("instructions"), snapshots[i].instructions);
		for (size_t engine = !snapshots[i].is_native; engine < G_N_ELEMENTS(engines);
		     engine++)
			SHELL_OK("%s --decoder %s -o - | cmp - auto", command, engines[engine]);
		if (!snapshots[i].is_native)
			CHECK_CONTAINS(shell("%s --decoder native -o -", command).err,
				       "does not take");
	}
}

TEST(a_snapshot_without_instruction_trace_says_so)
{
	struct result result = shell("trace2prof export '%s' -o out", snapshot("stm_only"));
	CHECK_EQUAL(result.status, 1);
	CHECK_CONTAINS(result.err, "holds no instruction trace");
}
