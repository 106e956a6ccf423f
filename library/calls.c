/* trace2prof_calls: checks the options, follows the trace, and writes the answer. */
#include "library/calls/calls.h"

#include "core/base/error.h"
#include "core/output/output.h"
#include "exporter/common/json.h"
#include "library/options.h"
#include "library/session.h"

enum {
	DEFAULT_SLOWEST = 10,
	MOST_SLOWEST = 1000000,
};

static bool parse_order(const char *text, enum measure *order, GError **error)
{
	for (*order = 0; *order < MEASURES; ++*order)
		if (!text || g_str_equal(text, measure_names[*order].option))
			return true;
	return fail(
		error, ERROR_USAGE,
		"calls cannot be sorted by \"%s\"; choose instructions, cycles, time or elapsed",
		text);
}

static struct call_log *make_log(const struct trace2prof_calls_query *query, GError **error)
{
	guint64 slowest = DEFAULT_SLOWEST;
	enum measure order;
	if (!query->function || !*query->function)
		(void)fail(error, ERROR_USAGE, "no function is named; add --function NAME");
	else if (query->slowest &&
		 !g_ascii_string_to_unsigned(query->slowest, 10, 0, MOST_SLOWEST, &slowest, NULL))
		(void)fail(error, ERROR_USAGE, "--slowest takes a number up to %d, and not \"%s\"",
			   MOST_SLOWEST, query->slowest);
	else if (parse_order(query->sort, &order, error))
		return call_log_new(false, slowest, order);
	return NULL;
}

static bool check_log(const struct call_log *log, const char *function, GError **error)
{
	if (!log->call_count && !log->unentered_count)
		return fail(error, ERROR_EMPTY,
			    "no instruction of %s is in what was traced and selected; widen the "
			    "selection or the recording's filter",
			    function);
	return log_has_measure(log, log->order) ||
	       fail(error, ERROR_UNSUPPORTED, "the trace has no %s; drop --sort, or record %s",
		    log->order == MEASURE_CYCLES ? "cycle counts" : "measured time",
		    log->order == MEASURE_CYCLES ? "with cyc or cycacc"
						 : "on hardware with timestamps");
}

static bool write_calls(const struct trace2prof_input *input,
			const struct trace2prof_calls_query *given, const char *path, bool as_json,
			struct trace2prof_session *session)
{
	GError **error = &session->error;
	if (!path)
		return fail(error, ERROR_USAGE, "the path is NULL; pass one, or \"-\"");
	g_auto(ParsedInput) parsed = {0};
	struct trace2prof_calls_query query = {0};
	struct input_options *options = &parsed.options;
	if (!input_parse(&parsed, input, error) ||
	    !sized_copy(&query, sizeof(query), given, "trace2prof_calls_query", error) ||
	    !itrace_parse_for_profile(&options->decoding.itrace, parsed.itrace, error))
		return false;
	g_autoptr(CallLog) log = options->decoding.log = make_log(&query, error);
	options->function = query.function;
	options->decoding.flat = true;
	options->decoding.timeless |= options->decoding.itrace.timeless;
	if (!log || !input_is_spared(options, path, OUTPUT_DERIVED, error) ||
	    !output_check_writable(path, error))
		return false;

	g_autoptr(Binaries) binaries = binaries_new(&options->search, error);
	g_autoptr(Profile) profile = profile_new();
	if (!binaries ||
	    !input_decode(options, binaries, profile, NULL, session->warnings, error) ||
	    !input_check_not_empty(options, profile, error) ||
	    !check_log(log, query.function, error))
		return false;
	json_auto_t *calls = calls_describe(log, query.function, profile, binaries);
	g_autoptr(GString) text = g_string_new("");
	(as_json ? json_append_document : calls_write_text)(calls, text);
	return binaries_check_unchanged(binaries, error) && output_write(path, text, error);
}

enum trace2prof_status trace2prof_calls(struct trace2prof_session *session,
					const struct trace2prof_input *input,
					const struct trace2prof_calls_query *query,
					const char *path, bool as_json)
{
	session_begin_writing(session);
	write_calls(input, query, path, as_json, session);
	return session_end(session);
}
