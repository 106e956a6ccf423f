/* trace2prof export */
#include "tools/cli/command.h"

static char *describe_formats(void)
{
	GString *text = g_string_new("Formats:\n");
	for (size_t i = 0; trace2prof_format_name(i); i++)
		g_string_append_printf(text, "  %-11s %s\n", trace2prof_format_name(i),
				       trace2prof_format_summary(i));
	return g_string_free(text, false);
}

static enum trace2prof_status export(struct trace2prof_session *session,
				     struct trace2prof_input *input, void *output) {
	return trace2prof_export(session, input, output);
}

int export_main(G_GNUC_UNUSED int argc, char **argv)
{
	struct trace2prof_input input;
	struct trace2prof_output output = {.size = sizeof(output)};
	const GOptionEntry entries[] = {
		{"output", 'o', 0, G_OPTION_ARG_FILENAME, &output.path,
		 "Where to write the profile; - is standard output", "OUT"},
		{"output-dir", 0, 0, G_OPTION_ARG_FILENAME, &output.directory,
		 "Instead of -o, write a profile of each binary that ran", "DIR"},
		{"format", 'f', 0, G_OPTION_ARG_STRING, &output.format, "See below", "FORMAT"},
		{"gcc-version", 0, 0, G_OPTION_ARG_STRING, &output.gcc_version,
		 "The GCC that will read the profile; by default the one that built the binary",
		 "N"},
		{"context-sensitive", 0, 0, G_OPTION_ARG_NONE, &output.context_sensitive,
		 "With llvm or llvm-text, count each function by its callers", NULL},
		{"itrace", 0, 0, G_OPTION_ARG_STRING, &input.itrace,
		 "Count samples cut from the trace, such as i1000il64, and not all of it", "SPEC"},
		{"max-stacks", 0, 0, G_OPTION_ARG_STRING, &output.max_stacks,
		 "Above this many call stacks, write a fair sample of them; by default 100000",
		 "N"},
		{"max-calls", 0, 0, G_OPTION_ARG_STRING, &output.max_calls,
		 "In a timeline, keep this many of the longest calls; by default 200000", "N"},
		{"stats", 0, 0, G_OPTION_ARG_FILENAME, &output.stats,
		 "Write what was decoded and lost, as JSON", "FILE"},
		{"depfile", 0, 0, G_OPTION_ARG_FILENAME, &output.depfile,
		 "Write the files that were read, as a rule for Make or Ninja", "FILE"},
		{"strict", 0, 0, G_OPTION_ARG_NONE, &output.strict,
		 "Fail if any trace was damaged, lacked its code or is another build's", NULL},
		G_OPTION_ENTRY_NULL,
	};
	g_autofree char *formats = describe_formats();
	struct command command = {
		"[INPUT...] -o OUT",
		"Turn recordings into a profile. An INPUT is a perf.data file (the default), - "
		"for\nstandard input, a CoreSight snapshot folder, counts, ranges, a folder of "
		"those, or\n@FILE for a list of them. Several are summed.",
		formats,
		.takes_excerpt = true,
		.entries = entries,
		.call = export,
		.data = &output};
	return command_run(&command, &input, argv);
}
