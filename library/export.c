/* trace2prof_export: checks the options, and runs the pipeline. */
#include "library/export/export.h"

#include "core/base/error.h"
#include "core/output/output.h"
#include "exporter/gcc/version.h"
#include "library/options.h"
#include "library/session.h"

enum {
	MOST_STACKS = 1 << 26,	    /* their rows still have 32-bit indexes */
	DEFAULT_MAX_CALLS = 200000, /* about 25 MB, which a browser opens in seconds */
	MOST_CALLS = 1 << 24,
};

static const struct format *format_at(size_t index)
{
	const struct format *format = formats;
	while (format->name && index--)
		format++;
	return format;
}

const char *trace2prof_format_name(size_t index)
{
	return format_at(index)->name;
}

const char *trace2prof_format_summary(size_t index)
{
	return format_at(index)->summary;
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

static bool parse_max_stacks(const char *text, struct export_options *options, GError **error)
{
	guint64 number = DEFAULT_MAX_STACKS;
	if (text && !options->format->has_stacks && !options->context_sensitive)
		return fail(error, ERROR_USAGE,
			    "--max-stacks is only for formats with call stacks; drop it");
	bool is_number =
		!text || g_ascii_string_to_unsigned(text, 10, 1, G_MAXUINT64, &number, NULL);
	options->input.decoding.max_stacks = MIN(number, MOST_STACKS);
	return is_number || fail(error, ERROR_USAGE,
				 "--max-stacks takes a number of 1 or more, and not \"%s\"", text);
}

static bool parse_max_calls(const char *text, struct export_options *options, GError **error)
{
	guint64 number = DEFAULT_MAX_CALLS;
	if (text && !options->format->is_timeline)
		return fail(error, ERROR_USAGE,
			    "--max-calls is only for a timeline; add -f timeline");
	if (text && !g_ascii_string_to_unsigned(text, 10, 1, MOST_CALLS, &number, NULL))
		return fail(error, ERROR_USAGE,
			    "--max-calls takes a number from 1 to %d, and not \"%s\"", MOST_CALLS,
			    text);
	options->max_calls = number;
	return true;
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

static bool check_contexts(const struct export_options *options, GError **error)
{
	writer_fn *write = options->format->write;
	return !options->context_sensitive || write == write_llvm || write == write_llvm_text ||
	       fail(error, ERROR_USAGE,
		    "--context-sensitive is only for LLVM's profiles; add -f llvm or -f llvm-text");
}

static bool check_stats(const struct export_options *options, GError **error)
{
	return !outputs_collide(options->stats_output, options->output) ||
	       fail(error, ERROR_USAGE, "-o and --stats name the same file; change one");
}

static bool parse_itrace(const char *text, struct export_options *options, GError **error)
{
	struct decode_options *decoding = &options->input.decoding;
	if (!itrace_parse_for_profile(&decoding->itrace, text, error))
		return false;
	decoding->timeless |= decoding->itrace.timeless;
	return !options->context_sensitive || !itrace_has_samples(&decoding->itrace) ||
	       fail(error, ERROR_USAGE, "--context-sensitive needs the whole trace; drop --itrace");
}

static bool export(const struct trace2prof_input *input, const struct trace2prof_output *given,
		   GPtrArray *warnings, GError **error)
{
	g_auto(ParsedInput) parsed = {0};
	struct trace2prof_output output = {0};
	if (!input_parse(&parsed, input, error) ||
	    !sized_copy(&output, sizeof(output), given, "trace2prof_output", error))
		return false;
	struct export_options options = {
		.input = parsed.options,
		.output = output.path,
		.output_dir = output.directory,
		.stats_output = output.stats,
		.depfile = output.depfile,
		.format = format_named(output.format ?: formats[0].name, error),
		.context_sensitive = output.context_sensitive,
		.strict = output.strict,
	};
	return options.format && check_contexts(&options, error) &&
	       parse_gcc_version(output.gcc_version, &options, error) &&
	       parse_max_stacks(output.max_stacks, &options, error) &&
	       parse_max_calls(output.max_calls, &options, error) &&
	       parse_itrace(parsed.itrace, &options, error) && check_output(&options, error) &&
	       check_stats(&options, error) && export_run(&options, warnings, error);
}

enum trace2prof_status trace2prof_export(struct trace2prof_session *session,
					 const struct trace2prof_input *input,
					 const struct trace2prof_output *output)
{
	session_begin_writing(session);
	export(input, output, session->warnings, &session->error);
	return session_end(session);
}
