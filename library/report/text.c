/* The report for people. It is made from the JSON alone, so the two cannot disagree. */
#include "core/base/text.h"
#include "exporter/common/diagnosis.h"
#include "library/report/grid.h"
#include "library/report/report.h"

enum {
	HOTTEST = 20,
	MAX_ROWS = 256,
};

static json_int_t count_of(const json_t *object, const char *key)
{
	return json_integer_value(json_object_get(object, key));
}

static void append_message(GString *out, const char *message)
{
	g_autofree char *safe = printable_message(message);
	g_autoptr(GString) indented = g_string_new(safe);
	g_string_replace(indented, "\n", "\n  ", 0);
	g_string_append_printf(out, "  - %s\n", indented->str);
}

static void append_messages(GString *out, const char *heading, const json_t *messages)
{
	if (json_array_size(messages))
		g_string_append_printf(out, "\n%s\n", heading);
	for (size_t i = 0; i < json_array_size(messages); i++)
		append_message(out, json_string_value(json_array_get(messages, i)));
}

static const char *source_in_words(const char *source)
{
	static const char *const words[][2] = {
		{"coresight", "CoreSight trace"},
		{"intel_pt", "Intel PT trace"},
		{"arm_spe", "Arm SPE samples"},
		{"branch_samples", "samples with branch stacks"},
		{"counts", "stored counts"},
		{"ranges", "ranges and branches as text"},
		{"none", "nothing to make a profile of"},
	};
	for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
		if (g_str_equal(source, words[i][0]))
			return words[i][1];
	return source;
}

static void append_source(GString *out, const json_t *input)
{
	g_autofree char *path = printable(text_of(input, "path"));
	const char *source = source_in_words(text_of(input, "source"));
	const char *protocol = text_of(input, "protocol");
	g_string_append_printf(out, "%s%s: %s", out->len ? "\n" : "", path, source);
	if (protocol && !g_str_has_prefix(source, protocol))
		g_string_append_printf(out, " (%s)", protocol);

	json_t *mode = json_object_get(input, "mode");
	if (json_is_false(json_object_get(mode, "per_thread")))
		g_string_append(out, ", per CPU");
	const char *key;
	const json_t *value;
	json_object_foreach(mode, key, value)
	{
		g_autofree char *words = g_strdelimit(g_strdup(key), "_", ' ');
		if (json_is_true(value))
			g_string_append_printf(out, ", %s", words);
	}
	g_string_append_c(out, '\n');
}

static void append_input(GString *out, const json_t *report, const json_t *input)
{
	append_source(out, input);
	if (text_of(input, "problem"))
		append_message(out, text_of(input, "problem"));

	const struct grid_column events[] = {
		{"samples", "samples"}, {"used", "used"}, {"event", "name"}, {0}};
	const char *unit = text_of(report, "event") ? "samples" : "instructions";
	const struct grid_column traced[] = {{"CPU", "cpu"},
					     {"thread", "tid"},
					     {unit, unit},
					     {"bytes decoded", "decoded_bytes"},
					     {"bytes lost", "lost_bytes"},
					     {"losses", "loss"},
					     {0}};
	const struct grid_column sampled[] = {{"CPU", "cpu"}, {unit, unit}, {0}};
	const json_t *streams = json_object_get(input, "streams");
	grid_append(out, "Events", events, json_object_get(input, "events"), MAX_ROWS);
	if (count_of(report, "trace_bytes") || !count_of(report, "samples"))
		grid_append(out, "Buffers", traced, streams, MAX_ROWS);
	else if (json_is_false(json_object_get(json_object_get(input, "mode"), "per_thread")))
		grid_append(out, "CPUs", sampled, streams, MAX_ROWS);
}

static void append_totals(GString *out, const json_t *report)
{
	g_string_append_printf(out, "\nIn all: %" JSON_INTEGER_FORMAT " %s",
			       count_of(report, "total"), text_of(report, "unit"));
	if (text_of(report, "event")) {
		g_autofree char *event = printable(text_of(report, "event"));
		g_string_append_printf(out, " of %s", event);
	}
	if (g_str_equal(text_of(report, "unit"), "events"))
		g_string_append_printf(out, " in %" JSON_INTEGER_FORMAT " samples",
				       count_of(report, "samples"));
	if (count_of(report, "trace_bytes"))
		g_string_append_printf(out, " from %" JSON_INTEGER_FORMAT " bytes of trace",
				       count_of(report, "trace_bytes"));
	g_autofree char *losses = counts_in_words(json_object_get(report, "loss"));
	g_string_append_printf(out, "\nLosses: %s\n", *losses ? losses : "none");
	g_autofree char *costs = counts_in_words(json_object_get(report, "lost_bytes_by_cause"));
	if (*costs)
		g_string_append_printf(out, "Bytes lost: %.2f%% of the trace (%s)\n",
				       100 * json_real_value(json_object_get(report, "lost_share")),
				       costs);
	if (count_of(report, "gaps"))
		g_string_append_printf(out, "Gaps in threads: %" JSON_INTEGER_FORMAT "\n",
				       count_of(report, "gaps"));
	if (text_of(report, "problem"))
		append_message(out, text_of(report, "problem"));
}

static void append_shares(GString *out, const json_t *report)
{
	const struct grid_column share = {"share", "share"},
				 count = {text_of(report, "unit"), "count"};
	const struct grid_column threads[] = {
		share, count, {"pid", "pid"}, {"tid", "tid"}, {"name", "name"}, {0}};
	const struct grid_column binaries[] = {
		share, count, {"found", "found"}, {"debug info", "debug_info"}, {"path", "path"},
		{0}};
	const struct grid_column functions[] = {{"own", "share"},
						count,
						{"inclusive", "inclusive_share"},
						{"calls", "calls"},
						{"function", "name"},
						{"binary", "binary"},
						{0}};
	grid_append(out, "Threads", threads, json_object_get(report, "threads"), HOTTEST);
	grid_append(out, "Binaries", binaries, json_object_get(report, "binaries"), MAX_ROWS);
	grid_append(out, "Hottest functions", functions, json_object_get(report, "functions"),
		    HOTTEST);
}

static int compare_counts(const void *left, const void *right, void *key)
{
	return COMPARE(count_of(*(json_t *const *)right, key),
		       count_of(*(json_t *const *)left, key));
}

/* A function with few instructions can take most of the time. */
static void append_durations(GString *out, const json_t *report)
{
	const char *key = count_of(report, "nanoseconds") ? "nanoseconds" : "cycles";
	const json_t *functions = json_object_get(report, "functions");
	g_autoptr(GPtrArray) sorted = g_ptr_array_new();
	for (size_t i = 0; i < json_array_size(functions); i++)
		if (count_of(json_array_get(functions, i), key))
			g_ptr_array_add(sorted, json_array_get(functions, i));
	g_ptr_array_sort_with_data(sorted, compare_counts, (void *)key);
	json_auto_t *rows = json_array();
	for (size_t i = 0; i < sorted->len; i++)
		json_array_append(rows, sorted->pdata[i]);
	const struct grid_column columns[] = {{"time", "time_share"},
					      {"nanoseconds", "nanoseconds"},
					      {"cycles", "cycles_share"},
					      {"instructions", "share"},
					      {"function", "name"},
					      {"binary", "binary"},
					      {0}};
	grid_append(out, "Slowest functions, by their own code", columns, rows, HOTTEST);
}

/* Code that a trace missed has a warning already. */
static json_t *list_warnings(const json_t *report)
{
	json_t *warnings = json_copy(json_object_get(report, "warnings"));
	const json_t *binaries = json_object_get(report, "binaries");
	for (size_t i = 0; i < json_array_size(binaries); i++) {
		const json_t *binary = json_array_get(binaries, i);
		if (text_of(binary, "problem") &&
		    100 * json_real_value(json_object_get(binary, "share")) >= NOTABLE_PERCENT)
			json_array_append(warnings, json_object_get(binary, "problem"));
	}
	return warnings;
}

void report_write_text(const json_t *report, GString *out)
{
	const json_t *inputs = json_object_get(report, "inputs");
	for (size_t i = 0; i < json_array_size(inputs); i++)
		append_input(out, report, json_array_get(inputs, i));
	append_totals(out, report);
	append_shares(out, report);
	append_durations(out, report);
	json_auto_t *warnings = list_warnings(report);
	append_messages(out, "Warnings", warnings);
	append_messages(out, "To change in the recording command",
			json_object_get(report, "advice"));
}
