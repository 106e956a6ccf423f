#include "recorder/perf/options.h"

#include "core/base/error.h"

bool pids_check(const char *text, GError **error)
{
	return g_regex_match_simple("\\A[1-9]\\d{0,8}(,[1-9]\\d{0,8})*\\z", text, G_REGEX_RAW, 0) ||
	       fail(error, ERROR_USAGE, "--pid takes process ids, as in 12 or 12,34; not \"%s\"",
		    text);
}

bool seconds_parse(double *seconds, const char *text, GError **error)
{
	*seconds = g_ascii_strtod(text, NULL);
	return (g_regex_match_simple("\\A\\d{0,9}(\\.\\d{1,6})?\\z", text, G_REGEX_RAW, 0) &&
		*seconds > 0) ||
	       fail(error, ERROR_USAGE,
		    "--duration takes a positive number of seconds, as in 30 or 0.5; not \"%s\"",
		    text);
}
