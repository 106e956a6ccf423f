/* trace2prof report */
#include "tools/cli/command.h"

static enum trace2prof_status report(struct trace2prof_session *session,
				     struct trace2prof_input *input, void *as_json)
{
	return trace2prof_report(session, input, "-", *(gboolean *)as_json);
}

int report_main(G_GNUC_UNUSED int argc, char **argv)
{
	struct trace2prof_input input;
	gboolean as_json = false;
	const GOptionEntry entries[] = {
		{"json", 0, 0, G_OPTION_ARG_NONE, &as_json, "Print the report as JSON", NULL},
		G_OPTION_ENTRY_NULL,
	};
	struct command command = {
		"[INPUT...]",
		"Say what inputs hold, what was lost and how to record better. An INPUT "
		"is any that\nexport takes; the default is perf.data.",
		.takes_excerpt = true,
		.entries = entries,
		.call = report,
		.data = &as_json};
	return command_run(&command, &input, argv);
}
