/* trace2prof calls */
#include "tools/cli/command.h"

struct calls_request {
	struct trace2prof_calls_query query;
	gboolean as_json;
};

static enum trace2prof_status list_calls(struct trace2prof_session *session,
					 struct trace2prof_input *input, void *data)
{
	const struct calls_request *request = data;
	return trace2prof_calls(session, input, &request->query, "-", request->as_json);
}

int calls_main(G_GNUC_UNUSED int argc, char **argv)
{
	struct trace2prof_input input;
	struct calls_request request = {.query.size = sizeof(request.query)};
	const GOptionEntry entries[] = {
		{"function", 0, 0, G_OPTION_ARG_FILENAME, &request.query.function,
		 "The function whose calls to measure", "NAME"},
		{"slowest", 0, 0, G_OPTION_ARG_STRING, &request.query.slowest,
		 "How many calls to list; by default 10", "N"},
		{"sort", 0, 0, G_OPTION_ARG_STRING, &request.query.sort,
		 "instructions (the default), cycles, time or elapsed", "COST"},
		{"json", 0, 0, G_OPTION_ARG_NONE, &request.as_json, "Print the answer as JSON",
		 NULL},
		G_OPTION_ENTRY_NULL,
	};
	struct command command = {
		"[INPUT] --function NAME",
		"Say what the calls of a function cost, and which were the slowest. INPUT is a "
		"trace;\nthe default is perf.data.",
		.has_one_input = true,
		.takes_excerpt = true,
		.entries = entries,
		.call = list_calls,
		.data = &request};
	return command_run(&command, &input, argv);
}
