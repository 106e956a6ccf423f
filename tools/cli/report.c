/* trace2prof report */
#include "exporter/report/report.h"

#include "exporter/json.h"
#include "exporter/output.h"
#include "tools/cli/commands.h"
#include "tools/cli/input.h"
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

int report_main(G_GNUC_UNUSED int argc, char **argv)
{
	gboolean as_json = false;
	const GOptionEntry entries[] = {
		{"json", 0, 0, G_OPTION_ARG_NONE, &as_json, "Print the report as JSON", NULL},
		G_OPTION_ENTRY_NULL,
	};
	g_autoptr(GOptionContext) context = g_option_context_new("[INPUT...]");
	g_option_context_set_summary(
		context,
		"Say what inputs hold, what was lost and how to record better. An INPUT is "
		"any that\nexport takes; the default is perf.data.");
	g_option_context_add_main_entries(context, entries, NULL);

	struct input_arguments arguments = {0};
	g_autoptr(GError) error = NULL;
	if (input_arguments_parse(&arguments, context, argv, &error))
		print_report(&arguments.options, as_json, &error);
	input_arguments_clear(&arguments);
	return report_outcome(NULL, error);
}
