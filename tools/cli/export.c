/* trace2prof export. Of the library, it uses only the public header. */
#include <signal.h>
#include <stdlib.h>

#include "library/trace2prof.h"
#include "tools/cli/arguments.h"
#include "tools/cli/commands.h"
#include "tools/cli/messages.h"

static char *describe_formats(void)
{
	GString *text = g_string_new("Formats:\n");
	for (size_t i = 0; trace2prof_format_name(i); i++)
		g_string_append_printf(text, "  %-11s %s\n", trace2prof_format_name(i),
				       trace2prof_format_summary(i));
	return g_string_free(text, false);
}

static bool parse(struct arguments *arguments, struct trace2prof_output *output, char **argv)
{
	const GOptionEntry entries[] = {
		{"output", 'o', 0, G_OPTION_ARG_FILENAME, &output->path,
		 "Where to write the profile; - is standard output", "OUT"},
		{"output-dir", 0, 0, G_OPTION_ARG_FILENAME, &output->directory,
		 "Instead of -o, write a profile of each binary that ran", "DIR"},
		{"format", 'f', 0, G_OPTION_ARG_STRING, &output->format, "See below", "FORMAT"},
		{"gcc-version", 0, 0, G_OPTION_ARG_STRING, &output->gcc_version,
		 "The GCC that will read the profile; by default the one that built the binary",
		 "N"},
		{"context-sensitive", 0, 0, G_OPTION_ARG_NONE, &output->context_sensitive,
		 "With llvm or llvm-text, count each function by its callers", NULL},
		{"itrace", 0, 0, G_OPTION_ARG_STRING, &arguments->input.itrace,
		 "Count samples cut from the trace, such as i1000il64, and not all of it", "SPEC"},
		{"max-stacks", 0, 0, G_OPTION_ARG_STRING, &output->max_stacks,
		 "Above this many call stacks, write a fair sample of them; by default 100000",
		 "N"},
		{"stats", 0, 0, G_OPTION_ARG_FILENAME, &output->stats,
		 "Write what was decoded and lost, as JSON", "FILE"},
		{"depfile", 0, 0, G_OPTION_ARG_FILENAME, &output->depfile,
		 "Write the files that were read, as a rule for Make or Ninja", "FILE"},
		{"strict", 0, 0, G_OPTION_ARG_NONE, &output->strict,
		 "Fail if any trace was damaged, lacked its code or is another build's", NULL},
		G_OPTION_ENTRY_NULL,
	};
	g_autofree char *formats = describe_formats();
	struct help help = {
		"[INPUT...] -o OUT",
		"Turn recordings into a profile. An INPUT is a perf.data file (the default), - "
		"for\nstandard input, a CoreSight snapshot folder, counts, ranges, a folder of "
		"those, or\n@FILE for a list of them. Several are summed.",
		formats, .has_one_input = false};
	return arguments_parse(arguments, &help, entries, argv);
}

static int export(const struct trace2prof_input *input, const struct trace2prof_output *output)
{
	/* The library leaves a blocked SIGPIPE pending, so `| head` ends us like any filter. */
	sigset_t broken_pipe, blocked;
	sigemptyset(&broken_pipe);
	sigaddset(&broken_pipe, SIGPIPE);
	sigprocmask(SIG_BLOCK, &broken_pipe, &blocked);
	struct trace2prof_session *session = trace2prof_session_new();
	enum trace2prof_status status = trace2prof_export(session, input, output);
	sigprocmask(SIG_SETMASK, &blocked, NULL);

	for (size_t i = 0; trace2prof_warning(session, i); i++)
		print_warning(trace2prof_warning(session, i));
	int exit_status = status == TRACE2PROF_OK ? EXIT_SUCCESS
						  : print_failure(trace2prof_error(session),
								  status == TRACE2PROF_ERROR_USAGE);
	trace2prof_session_free(session);
	return exit_status;
}

int export_main(G_GNUC_UNUSED int argc, char **argv)
{
	struct arguments arguments = {0};
	struct trace2prof_output output = {.size = sizeof(output)};
	int status =
		parse(&arguments, &output, argv) ? export(&arguments.input, &output) : EXIT_USAGE;
	arguments_clear(&arguments);
	return status;
}
