/* The shared library, through its public header alone. */
#include "library/trace2prof.h"

#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#include "tests/programs/scenarios.h"
#include "tests/support/outputs.h"

#define INPUT(...) \
	(&(struct trace2prof_input){.size = sizeof(struct trace2prof_input), __VA_ARGS__})
#define OUTPUT(...) \
	(&(struct trace2prof_output){.size = sizeof(struct trace2prof_output), __VA_ARGS__})
#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})

typedef struct trace2prof_session Session;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Session, trace2prof_session_free)

static void record(const char *arguments)
{
	build_scenarios("-g -static");
	SHELL_OK(RECORD "%s", arguments);
}

/* Returns the message. */
static const char *check_export(const void *input, const void *output,
				enum trace2prof_status status)
{
	g_autoptr(Session) session = trace2prof_session_new();
	CHECK_EQUAL(trace2prof_export(session, input, output), status);
	CHECK_EQUAL(!trace2prof_error(session), status == TRACE2PROF_OK);
	return text("%s", trace2prof_error(session) ?: "");
}

static void note_progress(void *data, uint64_t done, uint64_t total)
{
	*(bool *)data = total && done == total;
}

TEST_ON(aarch64, every_format_is_what_the_command_writes)
{
	record("calls 300");
	size_t count = 0;
	for (const char *format; (format = trace2prof_format_name(count)); count++) {
		bool finished = false;
		check_export(INPUT(.progress = note_progress, .progress_data = &finished),
			     OUTPUT(.path = "ours", .format = format), TRACE2PROF_OK);
		CU_ASSERT(finished);
		CU_ASSERT(*trace2prof_format_summary(count));
		SHELL_OK("trace2prof export -f %s -o - | cmp - ours && rm ours", format);
	}
	CU_ASSERT(count >= 9);
	CU_ASSERT(!trace2prof_format_name(SIZE_MAX) && !trace2prof_format_summary(count));
	CHECK_TEXT(text("trace2prof %s\n", trace2prof_version()), SHELL_OK("trace2prof --version"));
}

TEST_ON(x86_64, each_kind_of_failure_has_its_status)
{
	record("calls 300");
	write_file("junk", "no recording");
	const struct trace2prof_output *counts = OUTPUT(.path = "counts", .format = "counts");
	const char *const none[] = {NULL};
	check_export(INPUT(.binaries = none, .weights = none), counts, TRACE2PROF_OK);
	check_export(INPUT(.paths = none), counts, TRACE2PROF_ERROR_USAGE);
	check_export(INPUT(.jobs = -1), counts, TRACE2PROF_ERROR_USAGE);
	check_export(INPUT(), OUTPUT(), TRACE2PROF_ERROR_USAGE);
	check_export(INPUT(.paths = LIST("junk")), counts, TRACE2PROF_ERROR_INPUT);
	check_export(INPUT(.paths = LIST("counts"), .itrace = "i1i"), OUTPUT(.path = "out"),
		     TRACE2PROF_ERROR_UNSUPPORTED);
	check_export(INPUT(.comms = "nobody"), counts, TRACE2PROF_ERROR_EMPTY);
	check_export(INPUT(), OUTPUT(.path = "no/folder"), TRACE2PROF_ERROR_OUTPUT);

	int ends[2];
	REQUIRE(!pipe(ends));
	close(ends[0]);
	signal(SIGPIPE, SIG_DFL);
	int own_output = dup(STDOUT_FILENO);
	fflush(stdout);
	dup2(ends[1], STDOUT_FILENO);
	g_autoptr(Session) session = trace2prof_session_new();
	enum trace2prof_status status = trace2prof_export(session, INPUT(), OUTPUT(.path = "-"));
	dup2(own_output, STDOUT_FILENO);
	close(own_output);
	close(ends[1]);
	CHECK_EQUAL(status, TRACE2PROF_ERROR_OUTPUT);
	CHECK_CONTAINS(trace2prof_error(session), "cannot write standard output: Broken pipe");
}

TEST_ON(aarch64, a_session_holds_the_messages_of_its_latest_call)
{
	record("calls 3000");
	SHELL_OK("head -c -3000 perf.data > cut");
	g_autoptr(Session) session = trace2prof_session_new();
	CHECK_EQUAL(trace2prof_export(session, INPUT(.paths = LIST("cut")),
				      OUTPUT(.path = "out", .strict = true)),
		    TRACE2PROF_ERROR_INPUT);
	CHECK_CONTAINS(trace2prof_error(session), "--strict");
	CU_ASSERT(trace2prof_warning(session, 0) && !trace2prof_warning(session, 100));
	CHECK_EQUAL(trace2prof_export(session, INPUT(), OUTPUT(.path = "out")), TRACE2PROF_OK);
	CU_ASSERT(!trace2prof_error(session) && !trace2prof_warning(session, 0));
}

TEST_ON(aarch64, older_and_newer_structs_work_or_are_refused_by_name)
{
	record("calls 300");
	struct trace2prof_output older = {.size = offsetof(struct trace2prof_output, format),
					  .path = "older",
					  .format = "beyond its size"};
	check_export(&(size_t){sizeof(size_t)}, &older, TRACE2PROF_OK);

	struct {
		struct trace2prof_input known;
		uint64_t added;
	} newer = {.known.size = sizeof(newer)};
	check_export(&newer, OUTPUT(.path = "newer"), TRACE2PROF_OK);
	SHELL_OK("trace2prof export -o pprof && cmp pprof older && cmp pprof newer");

	newer.added = 1;
	CHECK_CONTAINS(check_export(&newer, &older, TRACE2PROF_ERROR_USAGE),
		       text("trace2prof_input has a field at byte %zu", sizeof(newer.known)));
	older.size = 0;
	CHECK_CONTAINS(check_export(INPUT(), &older, TRACE2PROF_ERROR_USAGE),
		       "trace2prof_output.size is 0");
	CHECK_CONTAINS(check_export(NULL, &older, TRACE2PROF_ERROR_USAGE),
		       "trace2prof_input is NULL");
}

/* Programs that are already built depend on these, and a field may never go where padding was. */
TEST(the_structs_keep_their_layout)
{
	CHECK_EQUAL(offsetof(struct trace2prof_input, cpus), 112);
	CHECK_EQUAL(offsetof(struct trace2prof_input, progress_data), 136);
	CHECK_EQUAL(offsetof(struct trace2prof_output, strict), 60);
	CHECK_EQUAL(offsetof(struct trace2prof_sample, space), 80);
	CHECK_EQUAL(sizeof(struct trace2prof_branch), 24);
	const char *warnings = SHELL_OK("cc -Wpadded -fsyntax-only -xc '%s' 2>&1",
					source_path("library/trace2prof.h"));
	CHECK_EQUAL(count_matches(warnings, "warning: padding"), 1); /* that of a branch */
}

/* As `trace2prof branches` does with call chains, but for the spaces. */
static bool print_sample(void *out, const struct trace2prof_sample *sample)
{
	static const char *const kinds[] = {"",	    "COND",	"UNCOND", "IND",
					    "CALL", "IND_CALL", "RET",	  "ERET"};
	g_string_append_printf(out, "%" PRIx64 "\n", sample->address);
	for (size_t i = 0; i < sample->caller_count; i++)
		g_string_append_printf(out, "%" PRIx64 "\n", sample->callers[i]);
	for (size_t i = 0; i < sample->branch_count; i++)
		g_string_append_printf(out, "0x%" PRIx64 "/0x%" PRIx64 "/-/-/-/0/%s\n",
				       sample->branches[i].from, sample->branches[i].to,
				       kinds[sample->branches[i].kind]);
	return true;
}

TEST_ON_BOTH(the_samples_are_those_that_the_command_prints)
{
	record("calls 300");
	g_autoptr(Session) session = trace2prof_session_new();
	g_autoptr(GString) samples = g_string_new("");
	CHECK_EQUAL(
		trace2prof_read_samples(session, INPUT(.itrace = "i97il8g"), print_sample, samples),
		TRACE2PROF_OK);
	CHECK_CONTAINS(samples->str, "/RET\n");
	const char *printed = SHELL_OK("trace2prof branches --itrace=i97il8g");
	CHECK_TEXT(samples->str, captures(lines_without(printed, "^PERF"), "\\S+"));
	CHECK_EQUAL(trace2prof_read_samples(session, INPUT(.itrace = "x"), print_sample, samples),
		    TRACE2PROF_ERROR_USAGE);
	CHECK_EQUAL(trace2prof_read_samples(session, INPUT(), NULL, NULL), TRACE2PROF_ERROR_USAGE);
}

struct search {
	const char *build_id;
	uint64_t offset; /* of a function in that file */
	unsigned calls, enough;
};

static bool count_calls(void *data, const struct trace2prof_sample *sample)
{
	struct search *search = data;
	uint64_t offset;
	const struct trace2prof_module *module =
		trace2prof_locate(sample->space, sample->branches[0].to, &offset);
	if (!module || offset != search->offset || !g_str_equal(module->build_id, search->build_id))
		return true;
	CU_ASSERT(g_str_has_suffix(module->path, "/scenarios"));
	CU_ASSERT(sample->kind == TRACE2PROF_SAMPLE_BRANCH && sample->size == sizeof(*sample));
	CU_ASSERT(g_str_equal(sample->comm, "scenarios") && sample->pid > 0 &&
		  sample->tid == sample->pid);
	CU_ASSERT(!trace2prof_locate(sample->space, 8, &offset) && !offset);
	return ++search->calls != search->enough;
}

TEST_ON(x86_64, reports_branches_and_samples_are_what_the_commands_write)
{
	build_scenarios("-static");
	SHELL_OK(RECORD "calls 300");
	struct trace2prof_session *session = trace2prof_session_new();
	struct trace2prof_input input = {.size = sizeof(input)};
	CHECK_EQUAL(trace2prof_report(session, &input, "report", true), TRACE2PROF_OK);
	CHECK_TEXT(read_file("report"), SHELL_OK("trace2prof report --json"));
	CHECK_EQUAL(trace2prof_report(session, &input, "perf.data", false), TRACE2PROF_ERROR_USAGE);

	input.itrace = "i997il";
	FILE *stream = fopen("script", "w");
	REQUIRE(stream);
	CHECK_EQUAL(trace2prof_write_branches(session, &input, stream), TRACE2PROF_OK);
	fclose(stream);
	CHECK_TEXT(read_file("script"), SHELL_OK("trace2prof branches --itrace=i997il"));
	CHECK_EQUAL(trace2prof_inject(session, &input, "ours.data"), TRACE2PROF_OK);
	SHELL_OK("trace2prof inject --itrace=i997il -o theirs.data && cmp ours.data theirs.data");
	trace2prof_session_free(session);
}

TEST_ON_BOTH(addresses_are_located_in_their_files_and_the_reader_can_stop)
{
	build_scenarios("-pie");
	SHELL_OK(RECORD "calls 300");
	const char *listing = SHELL_OK("%s-linux-gnu-objdump -dF scenarios", machine->name);
	struct search search = {
		.build_id = build_id_of("scenarios"),
		.offset = hex(capture(listing, "<counted> \\(File Offset: (\\w+)\\):"))};
	g_autoptr(Session) session = trace2prof_session_new();
	const struct trace2prof_input *input = INPUT(.itrace = "b");
	CHECK_EQUAL(trace2prof_read_samples(session, input, count_calls, &search), TRACE2PROF_OK);
	CHECK_EQUAL(search.calls, 300);

	search.calls = 0;
	search.enough = 7;
	CHECK_EQUAL(trace2prof_read_samples(session, input, count_calls, &search), TRACE2PROF_OK);
	CHECK_EQUAL(search.calls, 7);
}

/* Returns all that it made of a recording, or the error. */
static void *use_everything(void *path)
{
	g_autoptr(Session) session = trace2prof_session_new();
	GString *made = g_string_new("");
	struct trace2prof_input *input = INPUT(.paths = LIST(path), .jobs = 2);
	for (size_t i = 0; trace2prof_format_name(i); i++) {
		g_autofree char *name = g_strdup_printf("%p.%zu", (void *)g_thread_self(), i);
		input->decoder = i % 2 ? "native" : "reference";
		g_autofree char *contents = NULL;
		size_t size;
		if (trace2prof_export(session, input,
				      OUTPUT(.path = name, .format = trace2prof_format_name(i))) ||
		    !g_file_get_contents(name, &contents, &size, NULL))
			return g_string_assign(made, "failed");
		g_string_append_len(made, contents, size);
	}
	input->itrace = "i97il8g";
	return trace2prof_read_samples(session, input, print_sample, made)
		       ? g_string_assign(made, "failed")
		       : made;
}

TEST(sessions_in_several_threads_give_what_each_gives_alone)
{
	const struct machine *machines[] = {&aarch64, &x86_64};
	for (size_t i = 0; i < 2; i++) {
		machine = machines[i];
		SHELL_OK("mkdir %1$s && cd %1$s && %1$s-linux-gnu-gcc -O1 -g -static -o scenarios "
			 "'%2$s' && " RECORD "calls 3000",
			 machine->name, source_path("tests/programs/scenarios.c"));
	}
	char *paths[] = {"aarch64/perf.data", "x86_64/perf.data"};
	GThread *threads[4];
	for (size_t i = 0; i < 4; i++)
		threads[i] = g_thread_new("session", use_everything, paths[i % 2]);
	GString *made[4];
	for (size_t i = 0; i < 4; i++)
		made[i] = g_thread_join(threads[i]);
	for (size_t i = 0; i < 2; i++) {
		g_autoptr(GString) alone = use_everything(paths[i]), first = made[i],
				   second = made[i + 2];
		CU_ASSERT(alone->len > 100000 && g_string_equal(first, alone) &&
			  g_string_equal(second, alone));
	}
}

TEST_ON(aarch64, a_call_that_cannot_start_threads_does_the_work_itself)
{
	record("calls 300");
	pthread_attr_t usual, impossible;
	pthread_getattr_default_np(&usual);
	pthread_attr_init(&impossible);
	pthread_attr_setstacksize(&impossible, (size_t)1 << 60);
	REQUIRE(!pthread_setattr_default_np(&impossible));
	check_export(INPUT(.jobs = 4), OUTPUT(.path = "ours"), TRACE2PROF_OK);
	pthread_setattr_default_np(&usual);
	SHELL_OK("trace2prof export -o - | cmp - ours");
}
