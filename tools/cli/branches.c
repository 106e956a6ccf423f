/* trace2prof branches and trace2prof inject */
#include <signal.h>
#include <unistd.h>

#include "core/base/error.h"
#include "library/branches/inject.h"
#include "library/branches/script.h"
#include "library/reading.h"
#include "tools/cli/arguments.h"
#include "tools/cli/commands.h"
#include "tools/cli/outcome.h"

#define ITRACE_HELP                                                            \
	"SPEC is spelled as for perf, and is " DEFAULT_ITRACE " by default:\n" \
	"  iNi  a sample every N instructions of a thread\n"                   \
	"  b    a sample for every taken branch\n"                             \
	"  lN   with the last N taken branches (64)\n"                         \
	"  gN   with a call chain of N entries (16)\n"                         \
	"  sN   skip the first N samples\n"                                    \
	"  Z    ignore trace timestamps\n"

static GOptionEntry itrace_entry(struct trace2prof_input *input)
{
	return (GOptionEntry){"itrace",
			      0,
			      0,
			      G_OPTION_ARG_STRING,
			      &input->itrace,
			      "Which samples to cut from the trace; see below",
			      "SPEC"};
}

static GOptionEntry input_entry(struct trace2prof_input *input)
{
	return (GOptionEntry){"input",
			      'i',
			      0,
			      G_OPTION_ARG_FILENAME_ARRAY,
			      &input->paths,
			      "Another way to name INPUT, as for perf",
			      "INPUT"};
}

static bool prepare(struct reading *reading, const struct trace2prof_input *input, GError **error)
{
	/* The writers see that their reader has left, and end the work with status 0. */
	signal(SIGPIPE, SIG_IGN);
	return reading_parse_for_samples(reading, input, error);
}

static int print_branches(struct trace2prof_input *input)
{
	if (isatty(STDOUT_FILENO)) /* the lines would run into the bar */
		input->progress = NULL;
	g_auto(Reading) reading = {0};
	g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GError) error = NULL;
	if (prepare(&reading, input, &error))
		script_print(&reading.options, warnings, &error);
	return report_outcome(warnings, error);
}

int branches_main(G_GNUC_UNUSED int argc, char **argv)
{
	static const struct help help = {
		"[INPUT] [--itrace SPEC]",
		"Print last-branch records from a trace, as `perf script -F ip,brstack\n"
		"--show-mmap-events` does. INPUT is perf.data by default.",
		ITRACE_HELP, .has_one_input = true};
	struct arguments arguments = {0};
	const GOptionEntry entries[] = {itrace_entry(&arguments.input),
					input_entry(&arguments.input), G_OPTION_ENTRY_NULL};
	int status = arguments_parse(&arguments, &help, entries, argv)
			     ? print_branches(&arguments.input)
			     : EXIT_USAGE;
	arguments_clear(&arguments);
	return status;
}

static bool check_output(const char *output, GError **error)
{
	if (!g_strcmp0(output, "-") && isatty(STDOUT_FILENO))
		return fail(error, ERROR_USAGE,
			    "samples are not text, and standard output is a terminal; add a pipe, "
			    "or name a file with -o");
	return output ||
	       fail(error, ERROR_USAGE, "no output is named; add -o FILE, or -o - for a pipe");
}

static int inject(const struct trace2prof_input *input, const char *output)
{
	g_auto(Reading) reading = {0};
	g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GError) error = NULL;
	if (prepare(&reading, input, &error) && check_output(output, &error))
		inject_write(&reading.options, output, warnings, &error);
	return report_outcome(warnings, error);
}

int inject_main(G_GNUC_UNUSED int argc, char **argv)
{
	static const struct help help = {
		"[INPUT] -o OUT [--itrace SPEC]",
		"Turn a trace into a perf.data file of samples, as `perf inject --strip` does.\n"
		"INPUT is perf.data by default.",
		ITRACE_HELP, .has_one_input = true};
	struct arguments arguments = {0};
	char *output = NULL;
	gboolean strip = false;
	const GOptionEntry entries[] = {
		{"output", 'o', 0, G_OPTION_ARG_FILENAME, &output,
		 "Where to write the samples; - is standard output", "OUT"},
		{"strip", 0, 0, G_OPTION_ARG_NONE, &strip,
		 "Taken for perf's sake: the trace is always left out", NULL},
		itrace_entry(&arguments.input),
		input_entry(&arguments.input),
		G_OPTION_ENTRY_NULL,
	};
	int status = arguments_parse(&arguments, &help, entries, argv)
			     ? inject(&arguments.input, output)
			     : EXIT_USAGE;
	arguments_clear(&arguments);
	return status;
}
