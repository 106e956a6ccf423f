/* The timeline's events. */
#include <jansson.h>

#include "tests/decoder/calls/chase.h"
#include "tests/decoder/calls/requests.h"

static const char *timeline(const char *options)
{
	return SHELL_OK("trace2prof export -f timeline -o - %s", options);
}

static const char *calls_in(const char *json)
{
	return captures(json, "\"X\",\"name\":\"(.*?)\".*\"ts\":([\\d.]+),\"dur\":([\\d.]+)");
}

/* As a reader does it, in floating point. The events of a track come in order of their start. */
static void check_nesting(const char *json)
{
	json_auto_t *root = json_loads(json, 0, NULL);
	const json_t *events = json_object_get(root, "traceEvents");
	double ends[256];
	size_t depth = 0, crossings = 0;
	json_int_t track = 0;
	for (size_t i = 0; i < json_array_size(events); i++) {
		double start, length;
		json_int_t tid;
		if (json_unpack(json_array_get(events, i), "{sF sF sI}", "ts", &start, "dur",
				&length, "tid", &tid))
			continue;
		while (depth && (tid != track || ends[depth - 1] <= start))
			depth--;
		crossings += depth && start + length > ends[depth - 1];
		REQUIRE(depth < G_N_ELEMENTS(ends));
		ends[depth++] = start + length;
		track = tid;
	}
	CU_ASSERT(depth);
	CHECK_EQUAL(crossings, 0);
}

TEST(the_axis_is_time_where_there_is_any)
{
	record_chase(TIMED);
	const char *json = timeline("--symfs . --time ,1ms");
	CHECK_TEXT(string_at(json, "otherData.axis"), "time");
	CHECK_TEXT(calls_in(json), "serve 1.000 0.423\ncompute 1.001 0.018\nchase 1.020 0.400\n"
				   "wait 1.421 0.001\n");
	json = timeline("--symfs . --timeless --time ,101i");
	CHECK_TEXT(string_at(json, "otherData.axis"), "instructions");
	CHECK_TEXT(calls_in(json), "serve 0 101\ncompute 1 90\nchase 92 5\nwait 98 2\n");
}

TEST(the_longest_calls_are_kept_and_the_rest_counted)
{
	record_chase(TIMED);
	struct result result = shell("trace2prof export --symfs . -f timeline -o - --max-calls 4");
	CHECK_TEXT(captures(calls_in(result.out), "^\\w+"), "serve\nwait\nchase\nwait\n");
	CHECK_TEXT(values_at(result.out, "otherData.calls otherData.calls_left_out"), "7 3");
	CHECK_CONTAINS(result.err, "only the 4 longest of 7 calls");
}

TEST(a_gap_ends_the_calls_and_is_marked)
{
	begin_chase((struct etm_setup){0});
	etm_write(at(0, 90), "sync on chased/100 E svc:woken overflow sync on waited/100 E");
	const char *json = timeline("--symfs .");
	CHECK_TEXT(captures(json, "\"name\":\"(\\w+)\".*\"partial\":\"(.*)\""),
		   "serve entry, gap\nwait gap\nserve entry, end\n");
	CHECK_TEXT(captures(json, "\"i\",\"name\":\"(.*?)\".*\"ts\":(\\d+)"), "[gap] 2\n");
}

TEST_ON(x86_64, a_real_program_s_calls_nest_on_named_tracks)
{
	build_requests();
	record_requests("turns");
	const char *json = timeline("-j 1");
	check_nesting(json);
	CU_ASSERT(g_str_equal(json, timeline("-j 2")));
	CHECK_EQUAL(count_matches(json, "\"thread_name\".*\"requests\""), 3);
	CHECK_EQUAL(count_matches(json, "\"name\":\"handle\""), 4);
	CHECK_EQUAL(count_matches(json, "@plt"), 0);

	record_requests("1");
	json = timeline("--within run_fiber");
	check_nesting(json);
	CHECK_EQUAL(count_matches(json, "\"red_request\".*\"switch\""), 2);
}
