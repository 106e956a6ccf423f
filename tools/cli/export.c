/* trace2prof export */
#include "exporter/export.h"

#include "core/base/error.h"
#include "exporter/gcc/version.h"
#include "tools/cli/commands.h"
#include "tools/cli/outcome.h"

enum {
	MAX_WORKERS = 1024
};

struct arguments {
	char **inputs, **binaries, **debug_dirs;
	char *output, *output_dir, *gcc_version, *format, *symfs, *decoder, *stats;
	int workers;
	gboolean context_sensitive, timeless, strict;
};

static void arguments_clear(struct arguments *arguments)
{
	g_strfreev(arguments->inputs);
	g_strfreev(arguments->binaries);
	g_strfreev(arguments->debug_dirs);
	g_free(arguments->output);
	g_free(arguments->output_dir);
	g_free(arguments->gcc_version);
	g_free(arguments->format);
	g_free(arguments->symfs);
	g_free(arguments->decoder);
	g_free(arguments->stats);
}

static char *describe_formats(void)
{
	GString *text = g_string_new("Formats:\n");
	for (const struct format *format = formats; format->name; format++)
		g_string_append_printf(text, "  %-11s %s\n", format->name, format->summary);
	return g_string_free(text, false);
}

/* People write -j8, as they do for make, and GOption knows only -j 8. */
static GStrv detach_job_counts(char **argv)
{
	g_autoptr(GStrvBuilder) words = g_strv_builder_new();
	for (; *argv; argv++) {
		if (g_str_has_prefix(*argv, "-j") && g_ascii_isdigit((*argv)[2]))
			g_strv_builder_add_many(words, "-j", *argv + 2, NULL);
		else
			g_strv_builder_add(words, *argv);
	}
	return g_strv_builder_end(words);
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
		{"symfs", 0, 0, G_OPTION_ARG_FILENAME, &arguments->symfs,
		 "The root under which recorded paths are looked up", "DIR"},
		{"binary", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &arguments->binaries,
		 "Supply a binary, and select it for the output; repeatable", "ELF"},
		{"debug-dir", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &arguments->debug_dirs,
		 "Look for debug files here before /usr/lib/debug; repeatable", "DIR"},
		{"decoder", 0, 0, G_OPTION_ARG_STRING, &arguments->decoder,
		 "auto (the default), native or reference", "ENGINE"},
		{"timeless", 0, 0, G_OPTION_ARG_NONE, &arguments->timeless,
		 "Ignore trace timestamps", NULL},
		{"jobs", 'j', 0, G_OPTION_ARG_INT, &arguments->workers,
		 "How many workers decode; by default one per core", "N"},
		{"stats", 0, 0, G_OPTION_ARG_FILENAME, &arguments->stats,
		 "Write what was decoded and lost, as JSON", "FILE"},
		{"strict", 0, 0, G_OPTION_ARG_NONE, &arguments->strict,
		 "Fail if any trace was damaged or lacked its code", NULL},
		{G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &arguments->inputs, NULL,
		 NULL},
		G_OPTION_ENTRY_NULL,
	};
	g_autoptr(GOptionContext) context = g_option_context_new("[INPUT...] -o OUT");
	g_option_context_set_summary(
		context,
		"Turn recordings into a profile. An INPUT is a perf.data file (the default), - "
		"for\nstandard input, or a CoreSight snapshot folder. Several are summed.");
	g_autofree char *description = describe_formats();
	g_option_context_set_description(context, description);
	g_option_context_add_main_entries(context, entries, NULL);
	g_auto(GStrv) words = detach_job_counts(argv);
	return g_option_context_parse_strv(context, &words, error);
}

static bool parse_engine(const char *name, enum engine *engine, GError **error)
{
	static const char *const names[] = {[ENGINE_AUTO] = "auto",
					    [ENGINE_NATIVE] = "native",
					    [ENGINE_REFERENCE] = "reference"};
	for (*engine = 0; *engine < G_N_ELEMENTS(names); ++*engine)
		if (g_str_equal(name, names[*engine]))
			return true;
	return fail(error, ERROR_USAGE,
		    "there is no decoder \"%s\"; choose auto, native or reference", name);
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
	if (arguments->workers < 1 || arguments->workers > MAX_WORKERS)
		return fail(error, ERROR_USAGE, "-j takes a number from 1 to %d", MAX_WORKERS);
	if (arguments->stats && arguments->output &&
	    is_same_path(arguments->stats, arguments->output))
		return fail(error, ERROR_USAGE, "-o and --stats name the same file; change one");
	return true;
}

static bool export(const struct arguments *arguments, GPtrArray *warnings, GError **error)
{
	static const char *const default_inputs[] = {"perf.data", NULL};
	struct export_options options = {
		.inputs = (const char *const *)arguments->inputs ?: default_inputs,
		.output = arguments->output,
		.output_dir = arguments->output_dir,
		.stats_output = arguments->stats,
		.format = format_named(arguments->format ?: formats[0].name, error),
		.search = {.symfs = arguments->symfs,
			   .given = (const char *const *)arguments->binaries,
			   .debug_dirs = (const char *const *)arguments->debug_dirs},
		.context_sensitive = arguments->context_sensitive,
		.timeless = arguments->timeless,
		.strict = arguments->strict,
		.workers = arguments->workers,
	};
	return options.format && check_contexts(&options, error) &&
	       parse_engine(arguments->decoder ?: "auto", &options.engine, error) &&
	       parse_gcc_version(arguments->gcc_version, &options, error) &&
	       check_output(&options, error) && check_arguments(arguments, error) &&
	       export_run(&options, warnings, error);
}

int export_main(G_GNUC_UNUSED int argc, char **argv)
{
	struct arguments arguments = {.workers = MIN(g_get_num_processors(), MAX_WORKERS)};
	g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GError) error = NULL;
	if (parse_arguments(&arguments, argv, &error))
		export(&arguments, warnings, &error);
	arguments_clear(&arguments);
	return report_outcome(warnings, error);
}
