/* trace2prof diff */
#include <math.h>
#include <stdlib.h>

#include "tools/cli/command.h"
#include "tools/cli/terminal.h"

enum {
	EXIT_GROWN = 3
};

struct diff {
	struct trace2prof_output output;
	gboolean as_json;
	double most, percent;
};

static enum trace2prof_status compare(struct trace2prof_session *session,
				      struct trace2prof_input *input, void *data)
{
	struct diff *diff = data;
	struct trace2prof_output output = diff->output;
	output.format = output.format ?: diff->as_json ? "json" : NULL;
	output.strict = !isnan(diff->most);
	return trace2prof_diff(session, input, &output, &diff->percent);
}

int diff_main(G_GNUC_UNUSED int argc, char **argv)
{
	struct trace2prof_input input;
	struct diff diff = {.output.size = sizeof(diff.output), .most = NAN};
	const GOptionEntry entries[] = {
		{"fail-above", 0, 0, G_OPTION_ARG_DOUBLE, &diff.most,
		 "Exit with 3 if the total grew by more than this", "PERCENT"},
		{"json", 0, 0, G_OPTION_ARG_NONE, &diff.as_json, "Short for -f json", NULL},
		{"format", 'f', 0, G_OPTION_ARG_STRING, &diff.output.format, "See below", "FORMAT"},
		{"output", 'o', 0, G_OPTION_ARG_FILENAME, &diff.output.path,
		 "Where to write, instead of standard output", "OUT"},
		G_OPTION_ENTRY_NULL,
	};
	struct command command = {
		"OLD NEW",
		"Show what changed between two runs, which may be of different builds. OLD "
		"and\nNEW are any input that export takes.",
		"Formats:\n  text        the totals and the largest changes (the default)\n  json  "
		"      every change\n  flamegraph  a differential flame graph, as one HTML file\n",
		.has_one_input = true,
		.takes_excerpt = true,
		.entries = entries,
		.call = compare,
		.data = &diff};
	int status = command_run(&command, &input, argv);
	if (status != EXIT_SUCCESS || !(diff.percent > diff.most))
		return status;
	g_autofree char *message = g_strdup_printf(
		"the total grew by %.4g%%, and --fail-above allows %g%%", diff.percent, diff.most);
	print_note(message);
	return EXIT_GROWN;
}
