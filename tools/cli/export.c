/* trace2prof export */
#include "exporter/export.h"

#include "core/base/error.h"
#include "exporter/gcc/version.h"
#include "tools/cli/commands.h"
#include "tools/cli/input.h"
#include "tools/cli/outcome.h"

struct arguments {
	struct input_arguments input;
	char *output, *output_dir, *gcc_version, *format, *stats, *depfile, *itrace;
	gboolean context_sensitive, strict;
};

static void arguments_clear(struct arguments *arguments)
{
	input_arguments_clear(&arguments->input);
	g_free(arguments->output);
	g_free(arguments->output_dir);
	g_free(arguments->gcc_version);
	g_free(arguments->format);
	g_free(arguments->stats);
	g_free(arguments->depfile);
	g_free(arguments->itrace);
}

static char *describe_formats(void)
{
	GString *text = g_string_new("Formats:\n");
	for (const struct format *format = formats; format->name; format++)
		g_string_append_printf(text, "  %-11s %s\n", format->name, format->summary);
	return g_string_free(text, false);
}

static bool parse_arguments(struct arguments *arguments, char **argv, GError **error)
{
	const GOptionEntry entries[] = {
		{"output", 'o', 0, G_OPTION_ARG_FILENAME, &arguments->output,
		 "Where to write the profile; - is standard output", "OUT"},
		{"output-dir", 0, 0, G_OPTION_ARG_FILENAME, &arguments->output_dir,
		 "Instead of -o, write a profile of each binary that ran", "DIR"},
		{"format", 'f', 0, G_OPTION_ARG_STRING, &arguments->format, "See below", "FORMAT"},
		{"gcc-version", 0, 0, G_OPTION_ARG_STRING, &arguments->gcc_version,
		 "The GCC that will read the profile; by default the one that built the binary",
		 "N"},
		{"context-sensitive", 0, 0, G_OPTION_ARG_NONE, &arguments->context_sensitive,
		 "With llvm or llvm-text, count each function by its callers", NULL},
		{"itrace", 0, 0, G_OPTION_ARG_STRING, &arguments->itrace,
		 "Count samples cut from the trace, such as i1000il64, and not all of it", "SPEC"},
		{"stats", 0, 0, G_OPTION_ARG_FILENAME, &arguments->stats,
		 "Write what was decoded and lost, as JSON", "FILE"},
		{"depfile", 0, 0, G_OPTION_ARG_FILENAME, &arguments->depfile,
		 "Write the files that were read, as a rule for Make or Ninja", "FILE"},
		{"strict", 0, 0, G_OPTION_ARG_NONE, &arguments->strict,
		 "Fail if any trace was damaged or lacked its code", NULL},
		G_OPTION_ENTRY_NULL,
	};
	g_autoptr(GOptionContext) context = g_option_context_new("[INPUT...] -o OUT");
	g_option_context_set_summary(
		context,
		"Turn recordings into a profile. An INPUT is a perf.data file (the default), - "
		"for\nstandard input, a CoreSight snapshot folder, counts, ranges, a folder of "
		"those, or\n@FILE for a list of them. Several are summed.");
	g_autofree char *description = describe_formats();
	g_option_context_set_description(context, description);
	g_option_context_add_main_entries(context, entries, NULL);
	return input_arguments_parse(&arguments->input, context, argv, error);
}

/* Takes what `gcc -dumpversion` prints, which is 12 or 12.2.0. */
static bool parse_gcc_version(const char *text, struct export_options *options, GError **error)
{
	if (!text)
		return true;
	if (options->format->write != write_gcc)
		return fail(error, ERROR_USAGE,
			    "--gcc-version is only for GCC's profiles; add -f gcc");
	bool is_version = g_regex_match_simple("^\\d\\d?(\\.\\d+)*\\z", text, 0, 0);
	options->gcc_version = is_version ? g_ascii_strtoull(text, NULL, 10) : 0;
	return options->gcc_version >= GCC_WITH_AUTOFDO ||
	       fail(error, ERROR_USAGE,
		    "--gcc-version takes a release of GCC, %d or later, and not \"%s\"; give what "
		    "gcc -dumpversion prints",
		    GCC_WITH_AUTOFDO, text);
}

static bool check_output(const struct export_options *options, GError **error)
{
	if (!options->output_dir)
		return options->output ||
		       fail(error, ERROR_USAGE, "no output is named; add -o FILE");
	if (options->output)
		return fail(error, ERROR_USAGE, "-o and --output-dir exclude each other; drop one");
	return options->format->is_per_binary || fail(error, ERROR_USAGE,
						      "%s holds all binaries in one file; use -o, "
						      "or choose a format of one binary with -f",
						      options->format->name);
}

static bool is_same_path(const char *a, const char *b)
{
	g_autofree char *full_a = g_canonicalize_filename(a, NULL);
	g_autofree char *full_b = g_canonicalize_filename(b, NULL);
	return g_str_equal(full_a, full_b);
}

static bool check_contexts(const struct export_options *options, GError **error)
{
	writer_fn *write = options->format->write;
	return !options->context_sensitive || write == write_llvm || write == write_llvm_text ||
	       fail(error, ERROR_USAGE,
		    "--context-sensitive is only for LLVM's profiles; add -f llvm or -f llvm-text");
}

static bool check_arguments(const struct arguments *arguments, GError **error)
{
	if (arguments->stats && arguments->output &&
	    is_same_path(arguments->stats, arguments->output))
		return fail(error, ERROR_USAGE, "-o and --stats name the same file; change one");
	return true;
}

static bool parse_itrace(const char *text, struct export_options *options, GError **error)
{
	struct decode_options *decoding = &options->input.decoding;
	if (!itrace_parse_for_profile(&decoding->itrace, text ?: "", error))
		return false;
	decoding->timeless |= decoding->itrace.timeless;
	return !options->context_sensitive || !itrace_has_samples(&decoding->itrace) ||
	       fail(error, ERROR_USAGE, "--context-sensitive needs the whole trace; drop --itrace");
}

static bool export(const struct arguments *arguments, GPtrArray *warnings, GError **error)
{
	struct export_options options = {
		.input = arguments->input.options,
		.output = arguments->output,
		.output_dir = arguments->output_dir,
		.stats_output = arguments->stats,
		.depfile = arguments->depfile,
		.format = format_named(arguments->format ?: formats[0].name, error),
		.context_sensitive = arguments->context_sensitive,
		.strict = arguments->strict,
	};
	return options.format && check_contexts(&options, error) &&
	       parse_gcc_version(arguments->gcc_version, &options, error) &&
	       parse_itrace(arguments->itrace, &options, error) && check_output(&options, error) &&
	       check_arguments(arguments, error) && export_run(&options, warnings, error);
}

int export_main(G_GNUC_UNUSED int argc, char **argv)
{
	struct arguments arguments = {0};
	g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GError) error = NULL;
	if (parse_arguments(&arguments, argv, &error))
		export(&arguments, warnings, &error);
	arguments_clear(&arguments);
	return report_outcome(warnings, error);
}
