/* trace2prof branches and trace2prof inject */
#include <signal.h>
#include <unistd.h>

#include "core/base/error.h"
#include "exporter/branches/inject.h"
#include "exporter/branches/script.h"
#include "tools/cli/commands.h"
#include "tools/cli/input.h"
#include "tools/cli/outcome.h"

#define ITRACE_HELP                                                            \
	"SPEC is spelled as for perf, and is " DEFAULT_ITRACE " by default:\n" \
	"  iNi  a sample every N instructions of a thread\n"                   \
	"  b    a sample for every taken branch\n"                             \
	"  lN   with the last N taken branches (64)\n"                         \
	"  gN   with a call chain of N entries (16)\n"                         \
	"  sN   skip the first N samples\n"                                    \
	"  Z    ignore trace timestamps\n"

struct arguments {
	struct input_arguments input;
	char *itrace, *output;
	gboolean strip;
};

static bool check_unweighted(const struct input_options *options, GError **error)
{
	return options->weights[0] == 1 ||
	       fail(error, ERROR_USAGE, "a weight is only for inputs that are summed; drop it");
}

static bool choose_samples(const char *text, struct decode_options *options, GError **error)
{
	struct itrace *itrace = &options->itrace;
	bool parsed = itrace_parse(itrace, text ?: "", error) &&
		      (itrace_has_samples(itrace) || itrace_parse(itrace, DEFAULT_ITRACE, error));
	options->timeless |= itrace->timeless;
	return parsed;
}

static bool parse_arguments(struct arguments *arguments, GOptionContext *context, char **argv,
			    GError **error)
{
	const GOptionEntry entries[] = {
		{"itrace", 0, 0, G_OPTION_ARG_STRING, &arguments->itrace,
		 "Which samples to cut from the trace; see below", "SPEC"},
		{"input", 'i', 0, G_OPTION_ARG_FILENAME_ARRAY, &arguments->input.paths,
		 "Another way to name INPUT, as for perf", "INPUT"},
		G_OPTION_ENTRY_NULL,
	};
	g_option_context_add_main_entries(context, entries, NULL);
	g_option_context_set_description(context, ITRACE_HELP);
	/* The writers see that their reader has left, and end the work with status 0. */
	signal(SIGPIPE, SIG_IGN);
	return input_arguments_parse(&arguments->input, context, argv, error) &&
	       check_unweighted(&arguments->input.options, error) &&
	       choose_samples(arguments->itrace, &arguments->input.options.decoding, error);
}

static int conclude(struct arguments *arguments, const GPtrArray *warnings, const GError *error)
{
	input_arguments_clear(&arguments->input);
	g_free(arguments->itrace);
	g_free(arguments->output);
	return report_outcome(warnings, error);
}

int branches_main(G_GNUC_UNUSED int argc, char **argv)
{
	g_autoptr(GOptionContext) context = g_option_context_new("[INPUT] [--itrace SPEC]");
	g_option_context_set_summary(
		context, "Print last-branch records from a trace, as `perf script -F ip,brstack\n"
			 "--show-mmap-events` does. INPUT is perf.data by default.");
	struct arguments arguments = {0};
	g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GError) error = NULL;
	if (parse_arguments(&arguments, context, argv, &error)) {
		if (isatty(STDOUT_FILENO)) /* the lines would run into the bar */
			arguments.input.options.decoding.progress = NULL;
		script_print(&arguments.input.options, warnings, &error);
	}
	return conclude(&arguments, warnings, error);
}

static bool check_output(const char *output, GError **error)
{
	return output ||
	       fail(error, ERROR_USAGE, "no output is named; add -o FILE, or -o - for a pipe");
}

int inject_main(G_GNUC_UNUSED int argc, char **argv)
{
	struct arguments arguments = {0};
	const GOptionEntry entries[] = {
		{"output", 'o', 0, G_OPTION_ARG_FILENAME, &arguments.output,
		 "Where to write the samples; - is standard output", "OUT"},
		{"strip", 0, 0, G_OPTION_ARG_NONE, &arguments.strip,
		 "Taken for perf's sake: the trace is always left out", NULL},
		G_OPTION_ENTRY_NULL,
	};
	g_autoptr(GOptionContext) context = g_option_context_new("[INPUT] -o OUT [--itrace SPEC]");
	g_option_context_set_summary(
		context, "Turn a trace into a perf.data file of samples, as `perf inject --strip` "
			 "does.\nINPUT is perf.data by default.");
	g_option_context_add_main_entries(context, entries, NULL);
	g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GError) error = NULL;
	if (parse_arguments(&arguments, context, argv, &error) &&
	    check_output(arguments.output, &error))
		inject_write(&arguments.input.options, arguments.output, warnings, &error);
	return conclude(&arguments, warnings, error);
}
