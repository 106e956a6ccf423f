/*
 * An example of libtrace2prof: writes a trace's pprof profile, and prints its first calls.
 *
 *     cc example.c $(pkg-config --cflags --libs trace2prof) -o example
 *     ./example perf.data profile.pb.gz
 */
#include <inttypes.h>
#include <stdio.h>
#include <trace2prof.h>

static void print_place(struct trace2prof_space *space, uint64_t address, const char *end)
{
	uint64_t offset;
	const struct trace2prof_module *module = trace2prof_locate(space, address, &offset);
	printf("%s+%#" PRIx64 "%s", module ? module->path : "[unknown]", offset, end);
}

static bool print_call(void *data, const struct trace2prof_sample *sample)
{
	int *calls_left = data;
	const struct trace2prof_branch *branch = &sample->branches[0];
	if (branch->kind != TRACE2PROF_BRANCH_CALL &&
	    branch->kind != TRACE2PROF_BRANCH_INDIRECT_CALL)
		return true;
	print_place(sample->space, branch->from, " calls ");
	print_place(sample->space, branch->to, "\n");
	return --*calls_left > 0;
}

static bool succeeded(const struct trace2prof_session *session, enum trace2prof_status status)
{
	for (size_t i = 0; trace2prof_warning(session, i); i++)
		fprintf(stderr, "warning: %s\n", trace2prof_warning(session, i));
	if (status != TRACE2PROF_OK)
		fprintf(stderr, "%s\n", trace2prof_error(session));
	return status == TRACE2PROF_OK;
}

int main(int argc, char **argv)
{
	if (argc != 3) {
		fprintf(stderr, "Usage: %s RECORDING PROFILE\n", argv[0]);
		return 2;
	}
	const char *paths[] = {argv[1], NULL};
	struct trace2prof_input input = {.size = sizeof(input), .paths = paths};
	struct trace2prof_output output = {.size = sizeof(output), .path = argv[2]};
	struct trace2prof_session *session = trace2prof_session_new();
	bool ok = succeeded(session, trace2prof_export(session, &input, &output));

	int calls = 10;
	input.itrace = "b"; /* a sample for every taken branch */
	ok = ok && succeeded(session, trace2prof_read_samples(session, &input, print_call, &calls));
	trace2prof_session_free(session);
	return ok ? 0 : 1;
}
