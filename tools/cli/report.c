/* trace2prof report */
#include "library/report/report.h"

#include "core/output/output.h"
#include "exporter/common/json.h"
#include "library/reading.h"
#include "tools/cli/arguments.h"
#include "tools/cli/commands.h"
#include "tools/cli/outcome.h"
#include "tools/cli/progress.h"

static bool print_report(const struct input_options *options, bool as_json, GError **error)
{
	json_auto_t *report = report_make(options, error);
	if (!report)
		return false;
	g_autoptr(GString) text = g_string_new("");
	if (as_json)
		json_append_document(report, text);
	else
		report_write_text(report, text);
	progress_hide();
	return output_write("-", text, error);
}

static int report(const struct trace2prof_input *input, bool as_json)
{
	g_auto(Reading) reading = {0};
	g_autoptr(GError) error = NULL;
	if (reading_parse(&reading, input, &error) && output_check_writable("-", &error))
		print_report(&reading.options, as_json, &error);
	return report_outcome(NULL, error);
}

int report_main(G_GNUC_UNUSED int argc, char **argv)
{
	static const struct help help = {
		.usage = "[INPUT...]",
		.summary = "Say what inputs hold, what was lost and how to record better. An INPUT "
			   "is any that\nexport takes; the default is perf.data."};
	gboolean as_json = false;
	const GOptionEntry entries[] = {
		{"json", 0, 0, G_OPTION_ARG_NONE, &as_json, "Print the report as JSON", NULL},
		G_OPTION_ENTRY_NULL,
	};
	struct arguments arguments = {0};
	int status = arguments_parse(&arguments, &help, entries, argv)
			     ? report(&arguments.input, as_json)
			     : EXIT_USAGE;
	arguments_clear(&arguments);
	return status;
}
