/* Recordings that perf makes of a program on this machine, against what perf reads from them. */
#include "tests/support/labels.h"

#define RECORD "perf record -q -N --no-bpf-event -o perf.data -c 500000 "

static void build(const char *flags)
{
	if (shell(RECORD "-B -e cpu-clock:u true").status)
		skip_suite("perf cannot record here");
	SHELL_OK("gcc -O1 %s -o busy '%s'", flags,
		 source_path("tests/decoder/samples/programs/busy.c"));
}

/* Functions elsewhere go by other names in perf, which sees no inlining, so they count as one. */
static const char *sums_by_function(const char *lines)
{
	return sums_by_key(replaced(
		lines, "^(spin|compare|sort|repeat|main) .*?(\\d+)$|^.* (\\d+)$", "\\1 \\2\\3"));
}

static void check_totals(const char *options, const char *event)
{
	const char *ours = sums_by_function(
		own_totals(SHELL_OK("trace2prof export %s -f folded -o -", options)));
	const char *report = SHELL_OK(
		"perf report -i perf.data --stdio --no-children --no-inline -g none -F sample,sym");
	const char *table =
		capture(report, text("^# Samples.*'%s.*\n(?:(?!# Samples).*\n)*", event));
	const char *theirs = sums_by_function(
		replaced(lines_with(table, "^ +\\d"), "^ +(\\d+) +\\S+ (\\S+).*", "\\2 \\1"));
	CHECK_CONTAINS(ours, "spin ");
	CHECK_CONTAINS(ours, "compare ");
	CHECK_TEXT(ours, theirs);
}

static const char *folded(void)
{
	return SHELL_OK("trace2prof export -f folded -o -");
}

TEST(totals_equal_perfs_in_every_container)
{
	static const char *const ways[] = {"./busy 15", "-z ./busy 15", "-o - ./busy 15 >perf.data",
					   "--threads ./busy 15"};
	build("");
	for (size_t i = 0; i < G_N_ELEMENTS(ways); i++) {
		SHELL_OK("rm -rf perf.data && " RECORD "-e cpu-clock:u %s", ways[i]);
		check_totals("", "cpu-clock");
	}
}

TEST(totals_equal_perfs_for_either_of_two_events)
{
	build("");
	SHELL_OK(RECORD "-e cpu-clock:u -e task-clock/period=300000/u ./busy 15");
	check_totals("", "cpu-clock");
	check_totals("--event task-clock", "task-clock");
}

TEST(in_frequency_mode_each_binary_has_the_events_that_perf_gives_it)
{
	build("");
	SHELL_OK("perf record -q -N --no-bpf-event -o perf.data -e page-faults:u -F 1000 ./busy 1");
	const char *ours = SHELL_OK("trace2prof report --json");
	const char *theirs = SHELL_OK("perf report --stdio -F period,dso");
	CHECK_TEXT(string_at(ours, "unit"), "events");
	CHECK_TEXT(values_at(ours, "total"), capture(theirs, "^# Event count.* (\\d+)$"));
	CHECK_TEXT(sorted_lines(rows_at(ours, "binaries", "count")),
		   sorted_lines(captures(theirs, "^ +(\\d+)")));
}

TEST(frame_pointers_give_callers)
{
	build("-O0");
	SHELL_OK(RECORD "-e cpu-clock:u -g ./busy 15");
	check_totals("", "cpu-clock");
	CHECK_CONTAINS(folded(), ";worker;repeat;spin ");
}

TEST(a_copy_of_the_stack_gives_callers_through_the_c_library_and_a_signal)
{
	build("-fomit-frame-pointer");
	/* So few samples fit perf's buffer, however late that is emptied. */
	SHELL_OK(RECORD "-e cpu-clock:u -c 1000000 --call-graph dwarf ./busy 15");
	check_totals("", "cpu-clock");
	const char *stacks = bare_stacks(lines_with(folded(), "(spin|compare) "));
	const char *own = replaced(
		stacks, "(?:^|;)(_start|main|worker|handler|repeat|sort|spin|compare)\\b", " \\1");
	CHECK_TEXT(distinct_lines(replaced(own, "(^|;)[^ \n]*", "")),
		   " _start main handler repeat spin\n"
		   " _start main repeat sort compare\n"
		   " worker repeat spin\n");
}

/* The samples that lie whole in the data section, by walking the records' headers. */
static uint64_t count_whole_samples(const char *path)
{
	g_autofree char *bytes = NULL;
	size_t size;
	REQUIRE(g_file_get_contents(path, &bytes, &size, NULL) && size > 48);
	uint64_t at, samples = 0;
	memcpy(&at, bytes + 40, sizeof(at));
	for (struct perf_event_header header; at + sizeof(header) <= size; at += header.size) {
		memcpy(&header, bytes + at, sizeof(header));
		REQUIRE(header.size);
		samples += header.type == PERF_RECORD_SAMPLE && at + header.size <= size;
	}
	return samples;
}

TEST(a_killed_perf_leaves_samples_that_all_count)
{
	build("");
	/* The workload kills its parent, which is perf, once that has written enough. */
	shell(RECORD "-e cpu-clock:u -m 1 -g -- sh -c "
		     "'for try in $(seq 50); do ./busy 10; "
		     "[ $(wc -c <perf.data) -gt 15000 ] && break; done; kill -9 $PPID'");
	SHELL_OK("head -c -13 perf.data >torn.data");
	static const char *const files[] = {"perf.data", "torn.data"};
	for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
		CHECK_CONTAINS(SHELL_OK("trace2prof export %s -f folded --stats stats.json -o -",
					files[i]),
			       "spin ");
		CHECK_EQUAL(statistic("samples"), count_whole_samples(files[i]));
		CHECK_EQUAL(statistic("cut_files"), 1);
	}
}
