/* trace2prof_report: checks the options, and writes the report. */
#include "library/report/report.h"

#include "core/base/error.h"
#include "core/output/output.h"
#include "exporter/common/json.h"
#include "library/options.h"
#include "library/session.h"

static bool write_report(const struct trace2prof_input *input, const char *path, bool as_json,
			 GError **error)
{
	if (!path)
		return fail(error, ERROR_USAGE, "the report's path is NULL; pass one, or \"-\"");
	g_auto(ParsedInput) parsed = {0};
	if (!input_parse(&parsed, input, error) ||
	    !input_is_spared(&parsed.options, path, OUTPUT_DERIVED, error) ||
	    !output_check_writable(path, error))
		return false;
	json_auto_t *report = report_make(&parsed.options, error);
	if (!report)
		return false;
	g_autoptr(GString) text = g_string_new("");
	if (as_json)
		json_append_document(report, text);
	else
		report_write_text(report, text);
	return output_write(path, text, error);
}

enum trace2prof_status trace2prof_report(struct trace2prof_session *session,
					 const struct trace2prof_input *input, const char *path,
					 bool as_json)
{
	session_begin_writing(session);
	write_report(input, path, as_json, &session->error);
	return session_end(session);
}
