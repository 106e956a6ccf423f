#include "library/diff/diff.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "exporter/common/json.h"
#include "library/report/grid.h"
#include "library/report/report.h"

enum {
	LARGEST_SHOWN = 15
};

/* A report's totals, in the unit that both sides share. */
struct side_totals {
	json_t *shares;
	double scale; /* runs can have different periods, so samples are compared as events */
};

static struct side_totals totals_of(const struct diff_side *side)
{
	struct side_totals totals = {json_object(), 1};
	report_add_shares(totals.shares, side->profile, side->binaries);
	json_int_t total = json_integer_value(json_object_get(totals.shares, "total"));
	if (side->profile->event && side->profile->periods && total)
		totals.scale = (double)side->profile->periods / (double)total;
	return totals;
}

static json_int_t scaled(json_int_t amount, double scale)
{
	return scale == 1 ? amount : (json_int_t)((double)amount * scale + 0.5);
}

static json_int_t amount_of(const json_t *object, const char *key, double scale)
{
	return scaled(json_integer_value(json_object_get(object, key)), scale);
}

/* Threads know how much they ran, even where a function's cost is estimated without its binary. */
static json_int_t total_of(const struct side_totals *totals)
{
	const json_t *threads = json_object_get(totals->shares, "threads");
	json_int_t total = 0;
	for (size_t i = 0; i < json_array_size(threads); i++)
		total += amount_of(json_array_get(threads, i), "count", 1);
	return scaled(total, totals->scale);
}

/*
 * Functions are paired by as much as they still share. A binary can be renamed, a name depends on
 * the others in its profile, and a symbol changes with the parameters.
 */
enum likeness {
	SAME_BINARY_SYMBOL_AND_NAME,
	SAME_SYMBOL_AND_NAME,
	SAME_SYMBOL,
	SAME_NAME,
	LIKENESSES
};

static char *key_of(const json_t *function, enum likeness likeness)
{
	g_autofree char *binary = g_path_get_basename(text_of(function, "binary"));
	return g_strjoin("\n", likeness == SAME_BINARY_SYMBOL_AND_NAME ? binary : "",
			 likeness == SAME_NAME ? "" : text_of(function, "symbol"),
			 likeness == SAME_SYMBOL ? "" : text_of(function, "name"), NULL);
}

/* `partners` leads from each function that has a partner to it, in both directions. */
static void pair_functions(const json_t *old, const json_t *new, enum likeness likeness,
			   GHashTable *partners)
{
	g_autoptr(GHashTable) waiting =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	for (size_t i = json_array_size(old); i--;) { /* so that the largest of a key stays */
		json_t *function = json_array_get(old, i);
		if (!g_hash_table_contains(partners, function))
			g_hash_table_insert(waiting, key_of(function, likeness), function);
	}
	for (size_t i = 0; i < json_array_size(new); i++) {
		json_t *function = json_array_get(new, i);
		g_autofree char *key = key_of(function, likeness);
		json_t *partner = g_hash_table_lookup(waiting, key);
		if (!partner || g_hash_table_contains(partners, function))
			continue;
		g_hash_table_insert(partners, function, partner);
		g_hash_table_insert(partners, partner, function);
		g_hash_table_remove(waiting, key);
	}
}

static json_t *describe_change(json_int_t old, json_int_t new)
{
	return json_pack("{sI sI sI}", "old", old, "new", new, "change", new - old);
}

static json_int_t change_of(const json_t *function, const char *measure)
{
	return amount_of(json_object_get(function, measure), "change", 1);
}

/* One of the two functions may be NULL. */
static void add_function(GPtrArray *changed, const struct side_totals totals[2], const json_t *old,
			 const json_t *new)
{
	const json_t *named = new ?: old;
	json_t *function = json_pack(
		"{sO sO sO so so so}", "name", json_object_get(named, "name"), "symbol",
		json_object_get(named, "symbol"), "binary", json_object_get(named, "binary"), "own",
		describe_change(amount_of(old, "count", totals[0].scale),
				amount_of(new, "count", totals[1].scale)),
		"inclusive",
		describe_change(amount_of(old, "inclusive", totals[0].scale),
				amount_of(new, "inclusive", totals[1].scale)),
		"calls",
		json_is_null(json_object_get(named, "calls"))
			? json_null()
			: describe_change(amount_of(old, "calls", 1), amount_of(new, "calls", 1)));
	if (change_of(function, "own") || change_of(function, "inclusive") ||
	    change_of(function, "calls"))
		g_ptr_array_add(changed, function);
	else
		json_decref(function);
}

static int compare_changes(const void *left, const void *right, void *measure)
{
	const json_t *a = *(json_t *const *)left, *b = *(json_t *const *)right;
	return COMPARE(ABS(change_of(b, measure)), ABS(change_of(a, measure)));
}

static json_t *list_changes(const struct side_totals totals[2])
{
	const json_t *old = json_object_get(totals[0].shares, "functions"),
		     *new = json_object_get(totals[1].shares, "functions");
	g_autoptr(GHashTable) partners = g_hash_table_new(NULL, NULL);
	for (enum likeness likeness = 0; likeness < LIKENESSES; likeness++)
		pair_functions(old, new, likeness, partners);
	g_autoptr(GPtrArray) changed = g_ptr_array_new();
	for (size_t i = 0; i < json_array_size(new); i++)
		add_function(changed, totals, g_hash_table_lookup(partners, json_array_get(new, i)),
			     json_array_get(new, i));
	for (size_t i = 0; i < json_array_size(old); i++)
		if (!g_hash_table_contains(partners, json_array_get(old, i)))
			add_function(changed, totals, json_array_get(old, i), NULL);
	g_ptr_array_sort_with_data(changed, compare_changes, "own");
	json_t *list = json_array();
	for (size_t i = 0; i < changed->len; i++)
		json_array_append_new(list, g_ptr_array_index(changed, i));
	return list;
}

json_t *diff_make(const struct diff_side *old, const struct diff_side *new, GError **error)
{
	const char *event = new->profile->event;
	if (g_strcmp0(old->profile->event, event)) {
		(void)fail(
			error, ERROR_UNSUPPORTED,
			"the old profile counts %s and the new one %s; record both in the same way",
			old->profile->event ?: "traced instructions",
			event ?: "traced instructions");
		return NULL;
	}
	const struct side_totals totals[] = {totals_of(old), totals_of(new)};
	json_int_t before = total_of(&totals[0]), after = total_of(&totals[1]);
	json_t *diff = json_pack("{so so so so sf so}", "old", json_text(old->path), "new",
				 json_text(new->path), "unit", json_text(event ?: "instructions"),
				 "total", describe_change(before, after), "percent",
				 100 * (double)(after - before) / (double)MAX(before, 1),
				 "functions", list_changes(totals));
	json_decref(totals[0].shares);
	json_decref(totals[1].shares);
	return diff;
}

static void append_largest(GString *out, const json_t *functions, const char *measure,
			   const char *heading)
{
	g_autoptr(GPtrArray) changed = g_ptr_array_new();
	for (size_t i = 0; i < json_array_size(functions); i++)
		if (change_of(json_array_get(functions, i), measure))
			g_ptr_array_add(changed, json_array_get(functions, i));
	g_ptr_array_sort_with_data(changed, compare_changes, (void *)measure);
	json_auto_t *rows = json_array();
	for (size_t i = 0; i < changed->len; i++) {
		json_t *function = g_ptr_array_index(changed, i), *row = json_copy(function);
		json_object_update(row, json_object_get(function, measure));
		json_array_append_new(rows, row);
	}
	const struct grid_column columns[] = {{"change", "change"}, {"old", "old"},
					      {"new", "new"},	    {"function", "name"},
					      {"binary", "binary"}, {0}};
	grid_append(out, heading, columns, rows, LARGEST_SHOWN);
}

void diff_write_text(const json_t *diff, GString *out)
{
	const json_t *total = json_object_get(diff, "total"),
		     *functions = json_object_get(diff, "functions");
	g_autofree char *unit = printable(text_of(diff, "unit"));
	const char *const sides[][2] = {{"Old", "old"}, {"New", "new"}};
	for (size_t i = 0; i < G_N_ELEMENTS(sides); i++) {
		g_autofree char *path = printable(text_of(diff, sides[i][1]));
		g_string_append_printf(out, "%s: %" JSON_INTEGER_FORMAT " %s in %s\n", sides[i][0],
				       amount_of(total, sides[i][1], 1), unit, path);
	}
	g_string_append_printf(out, "Change: %+" JSON_INTEGER_FORMAT " (%+.2f%%)\n",
			       amount_of(total, "change", 1),
			       json_real_value(json_object_get(diff, "percent")));
	append_largest(out, functions, "own", "Own cost");
	append_largest(out, functions, "inclusive", "Inclusive cost");
	append_largest(out, functions, "calls", "Calls");
}
