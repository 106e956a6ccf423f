/* `trace2prof report`, as text and as JSON. */
#include "tests/programs/app.h"

#define REPORT "trace2prof report --symfs . "
#define WINDOW "sync on start/100 " ROUND " E helper E"

static const char *json(const char *arguments)
{
	return SHELL_OK(REPORT "--json %s", arguments);
}

/* With single spaces. A report has all its warnings within it. */
static const char *report(const char *arguments)
{
	struct result result = shell(REPORT "%s", arguments);
	CHECK_EQUAL(result.status, 0);
	CHECK_TEXT(result.err, "");
	return unpadded(result.out);
}

/* Thread 100 runs 7 instructions on CPU 0, and thread 101 runs 5 on CPU 2. */
static void record_two_threads(void)
{
	BEGIN_APP(.is_ete = true);
	perf_fork(at(0, 13), 100, 101);
	perf_rename((struct origin){100, 101, 0, 14}, "a\033[2J\n\xff");
	etm_write(at(0, 20), WINDOW);
	etm_write((struct origin){100, 101, 2, 30}, "#555555 sync on start/101 " ROUND " overflow");
}

TEST(a_trace_is_told_by_buffer_thread_binary_and_function)
{
	record_two_threads();
	const char *all = json("");
	CHECK_TEXT(rows_at(all, "inputs", "path source protocol mode.per_thread"),
		   "\"perf.data\" \"coresight\" \"ETE\" false\n");
	CHECK_TEXT(rows_at(all, "inputs.0.streams", "cpu lost_bytes loss.overflows"),
		   "0 0 0\n2 5 1\n");
	FOR_EACH(stream, split_lines(rows_at(all, "inputs.0.streams", ".")))
		CHECK_EQUAL(number_at(stream, "decoded_bytes") + number_at(stream, "lost_bytes"),
			    number_at(stream, "trace_bytes"));
	CHECK_TEXT(rows_at(all, "threads", "pid tid name count share"),
		   "100 100 \"app\" 7 0.583333\n100 101 \"a\\u001B[2J\\n\uFFFD\" 5 0.416667\n");
	CHECK_TEXT(rows_at(all, "binaries", "path found debug_info count"),
		   "\"/app\" true false 11\n\"/library\" true false 1\n");
	CHECK_TEXT(rows_at(all, "functions", "name binary count inclusive calls"),
		   "\"start\" \"/app\" 7 12 0\n\"leaf\" \"/app\" 4 4 2\n"
		   "\"helper\" \"/library\" 1 1 1\n");
	CHECK_TEXT(rows_at(all, "edges", "caller.name callee.name calls inclusive"),
		   "\"start\" \"leaf\" 2 4\n\"start\" \"helper\" 1 1\n");
	CHECK_TEXT(values_at(json("--tid 101"), "total threads.0.tid"), "5 101");

	const char *said = report("");
	CHECK_CONTAINS(said, "perf.data: CoreSight trace (ETE), per CPU");
	CHECK_CONTAINS(said, " 5 overflows 1, bad packets 1\n");
	CHECK_CONTAINS(said, "Bytes lost: 5.95% of the trace (overflows 2, bad packets 3)\n");
	CHECK_CONTAINS(said, "In all: 12 instructions from ");
	CHECK_CONTAINS(said, "\n58.33% 7 100 100 app\n41.67% 5 100 101 a?[2J?\uFFFD\n");
	CHECK_CONTAINS(said, "\n91.67% 11 yes no /app\n");
	CHECK_CONTAINS(said, "\n33.33% 4 33.33% 2 leaf /app\n");
	CHECK_CONTAINS(said, "app has no debug information");
}

TEST(its_statistics_are_those_of_export)
{
	record_two_threads();
	const char *keys = "trace_bytes instructions samples gaps errors loss lost_bytes "
			   "lost_share lost_bytes_by_cause";
	const char *stats = SHELL_OK("trace2prof export --symfs . -o out --stats -"),
		   *all = json("");
	const char *same = "";
	FOR_EACH(key, split_words(keys))
		same = text("%s,\"%s\":%s", same, key, values_at(all, key));
	CHECK_TEXT(values_at(stats, "."), text("{%s}", same + 1));

	const char *twice = json("perf.data - <perf.data");
	CHECK_EQUAL(number_at(twice, "total"), 24);
	CHECK_TEXT(strings_at(twice, "inputs", "path"), "perf.data\n-\n");
}

TEST(advice_comes_only_with_a_loss_and_fits_it)
{
	BEGIN_APP(.config = CONFIG_CYCLES);
	etm_write(at(0, 20), WINDOW);
	CHECK_TEXT(values_at(json(""), "advice"), "[]");
	CHECK_CONTAINS(report(""), "Losses: none\n");

	SHELL_OK("head -c -20 perf.data >cut");
	CU_ASSERT(number_at(json("cut"), "loss.missing_bytes") > 0);
	CHECK_TEXT(values_at(json("cut"), "advice"), "[]");

	etm_write_bytes(at(0, 30), etm_sink_bytes(0, WINDOW), PERF_AUX_FLAG_TRUNCATED);
	const char *advice = strstr(report(""), "To change in the recording command\n");
	REQUIRE(advice);
	CHECK_CONTAINS(advice, "-m ,128M");
	CHECK_CONTAINS(advice, "--filter");
	CHECK_CONTAINS(advice, "drop the event's term cycacc");

	record_two_threads();
	advice = values_at(json(""), "advice");
	CHECK_CONTAINS(advice, "a larger buffer does not help");
	CHECK_LACKS(advice, "cycacc");
}

TEST(it_explains_a_trace_without_its_binaries)
{
	record_two_threads();
	SHELL_OK("rm app library");
	const char *all = json("");
	CHECK_TEXT(values_at(all, "total functions"), "0 []");
	CHECK_TEXT(rows_at(all, "binaries", "path found"), "\"/app\" false\n\"/library\" false\n");
	CU_ASSERT(number_at(all, "binaries.0.missed") && number_at(all, "binaries.1.missed"));
	CHECK_CONTAINS(report(""), "- nothing could be decoded, because the traced binaries were");
	CHECK_CONTAINS(report(""), "- code is missing: /app was not found");
}

TEST(it_explains_a_recording_without_trace_and_reads_on)
{
	BEGIN_APP();
	perf_save("idle");
	CHECK_CONTAINS(report("idle"), "- tracing was set up, but the recording holds no trace");
	etm_write(at(0, 20), WINDOW);
	const char *both = json("idle perf.data");
	CU_ASSERT(*string_at(both, "inputs.0.problem"));
	CHECK_TEXT(values_at(both, "total inputs.1.problem"), "7 null");
	SHELL_OK("head -c 400 perf.data >cut");
	CHECK_TEXT(values_at(json("cut"), "inputs.0.source loss.cut_files"), "\"none\" 1");
}

TEST(it_reads_samples_counts_and_ranges)
{
	record_two_threads();
	SHELL_OK("for format in counts ranges; do trace2prof export --symfs . -f $format -o "
		 "$format; "
		 "done; trace2prof inject --symfs . --itrace=i1il -o samples");
	const char *paths = "inputs.0.source unit total functions.0.name";
	CHECK_TEXT(values_at(json("counts"), paths), "\"counts\" \"instructions\" 12 \"start\"");
	CHECK_TEXT(values_at(json("ranges"), paths), "\"ranges\" \"instructions\" 12 \"start\"");
	CHECK_TEXT(values_at(json("samples"), paths),
		   "\"branch_samples\" \"samples\" 12 \"start\"");
	const char *one_thread = json("samples --tid 101");
	CHECK_EQUAL(number_at(one_thread, "total"), 5);
	CHECK_TEXT(rows_at(one_thread, "inputs.0.events", "samples"), "12\n");
	CHECK_CONTAINS(report("samples"), "Events\nsamples used event\n12 yes instructions");
	CHECK_CONTAINS(report("samples"), "CPU samples\n0 7\n2 5\n");
	CHECK_CONTAINS(report("ranges"), "ranges: ranges and branches as text\n");
	SHELL_OK("head -c 400 perf.data >cut; rm app");
	CHECK_TEXT(values_at(json("samples cut"), "total binaries.0.found"), "12 false");
	CHECK_CONTAINS(report("samples"), "Warnings\n- /app was not found");
}

TEST(it_fails_only_for_what_it_cannot_read_or_write)
{
	write_file("letter", "Dear reader,\n");
	struct result result = shell(REPORT "--json letter");
	CHECK_EQUAL(result.status, 1);
	CHECK_TEXT(result.out, "");
	CHECK_CONTAINS(result.err, "letter: this is not a perf.data file");
	CHECK_EQUAL(shell(REPORT "--jsonp").status, 2);
	record_two_threads();
	CHECK_EQUAL(shell(REPORT ">/dev/full").status, 1);
}
