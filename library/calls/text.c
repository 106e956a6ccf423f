/* The calls for people. It is made from the JSON alone, so the two cannot disagree. */
#include "core/base/text.h"
#include "library/calls/calls.h"
#include "library/report/grid.h"

enum {
	CALLERS_SHOWN = 4
};

static const char *const titles[MEASURES] = {"instructions", "cycles", "time (ns)", "elapsed (ns)"};

static json_int_t count_of(const json_t *object, const char *key)
{
	return json_integer_value(json_object_get(object, key));
}

static void append_count(GString *out, const json_t *calls, const char *key, const char *label)
{
	if (count_of(calls, key))
		g_string_append_printf(out, "%s: %" JSON_INTEGER_FORMAT "\n", label,
				       count_of(calls, key));
}

static void append_distributions(GString *out, const json_t *calls)
{
	json_auto_t *rows = json_array();
	for (int measure = 0; measure < MEASURES; measure++) {
		json_t *row = json_copy(json_object_get(calls, measure_names[measure].key));
		if (!row)
			continue;
		json_object_set_new(row, "title", json_string(titles[measure]));
		json_array_append_new(rows, row);
	}
	const struct grid_column columns[] = {{"", "title"},
					      {"least", "least"},
					      {"median", "median"},
					      {"99th percentile", "p99"},
					      {"largest", "largest"},
					      {"all calls", "total"},
					      {0}};
	grid_append(out, "Inclusive cost", columns, rows, SIZE_MAX);
}

static json_t *join(const json_t *texts, const char *between, size_t most)
{
	g_autoptr(GString) joined = g_string_new("");
	for (size_t i = 0; i < json_array_size(texts) && i <= most; i++)
		g_string_append_printf(joined, "%s%s", i ? between : "",
				       i < most ? json_string_value(json_array_get(texts, i))
						: "...");
	return json_string(joined->str);
}

static void append_slowest(GString *out, const json_t *calls)
{
	json_auto_t *rows = json_deep_copy(json_object_get(calls, "slowest"));
	bool names_differ = false;
	for (size_t i = 0; i < json_array_size(rows); i++) {
		json_t *row = json_array_get(rows, i);
		json_object_set_new(row, "cut_by",
				    join(json_object_get(row, "cut_by"), ", ", CUT_KINDS));
		json_object_set_new(row, "callers",
				    join(json_object_get(row, "callers"), " < ", CALLERS_SHOWN));
		names_differ |= !json_equal(json_object_get(row, "function"),
					    json_object_get(calls, "function"));
	}
	const struct grid_column columns[] = {
		{"call", "call"},
		{titles[MEASURE_INSTRUCTIONS], measure_names[MEASURE_INSTRUCTIONS].key},
		{titles[MEASURE_CYCLES], measure_names[MEASURE_CYCLES].key},
		{titles[MEASURE_TIME], measure_names[MEASURE_TIME].key},
		{titles[MEASURE_ELAPSED], measure_names[MEASURE_ELAPSED].key},
		{"partial", "cut_by"},
		{"tid", "tid"},
		{"thread", "thread"},
		{"function", names_differ ? "function" : ""},
		{"callers", "callers"},
		{0},
	};
	grid_append(out, "Slowest calls", columns, rows, SIZE_MAX);
}

void calls_write_text(const json_t *calls, GString *out)
{
	g_autofree char *name = printable(json_string_value(json_object_get(calls, "function")));
	g_string_append_printf(out, "Calls of %s: %" JSON_INTEGER_FORMAT "\n", name,
			       count_of(calls, "calls"));
	append_count(out, calls, "partial", "Of those partial, and left out of the distribution");
	append_count(out, calls, "with_untraced_code",
		     "Of those with untraced code, whose cost is not counted");
	append_count(out, calls, "found_running", "Further calls whose entry the trace lacks");
	append_distributions(out, calls);
	append_slowest(out, calls);
}
