#include "decoder/options/excerpt.h"

#include <inttypes.h>

#include "core/base/error.h"

static const struct unit {
	const char *suffix;
	enum bound_kind kind;
	size_t decimals; /* of a number in this unit, down to a nanosecond or an instruction */
} units[] = {
	{"", BOUND_CLOCK, 9},	  {"s", BOUND_ELAPSED, 9},  {"ms", BOUND_ELAPSED, 6},
	{"us", BOUND_ELAPSED, 3}, {"ns", BOUND_ELAPSED, 0}, {"i", BOUND_INSTRUCTIONS, 0},
};

/* A double would lose the nanoseconds of a clock that has run for months. */
static bool parse_decimal(const char *text, size_t length, size_t decimals, uint64_t *value)
{
	size_t whole = MIN(strcspn(text, "."), length), point = whole < length;
	g_autoptr(GString) digits = g_string_new_len(text, whole);
	g_string_append_len(digits, text + whole + point, length - whole - point);
	if (!digits->len || strchr(digits->str, '.'))
		return false;
	while (digits->len < whole + decimals)
		g_string_append_c(digits, '0');
	g_string_prepend_c(g_string_truncate(digits, whole + decimals), '0');
	guint64 number = 0;
	bool is_number = g_ascii_string_to_unsigned(digits->str, 10, 0, INT64_MAX, &number, NULL);
	*value = number;
	return is_number;
}

static bool parse_bound(char *text, struct bound *bound)
{
	size_t length = strspn(g_strstrip(text), "0123456789.");
	for (const struct unit *unit = units; *text && unit < units + G_N_ELEMENTS(units); unit++) {
		if (g_str_equal(text + length, unit->suffix)) {
			bound->kind = unit->kind;
			return parse_decimal(text, length, unit->decimals, &bound->value);
		}
	}
	return !*text;
}

static bool parse_time(struct excerpt *excerpt, GError **error)
{
	g_auto(GStrv) ends = g_strsplit(excerpt->time, ",", 0);
	struct bound *from = &excerpt->from, *to = &excerpt->to;
	if (g_strv_length(ends) != 2 || !parse_bound(ends[0], from) || !parse_bound(ends[1], to) ||
	    (!from->kind && !to->kind))
		return fail(
			error, ERROR_USAGE,
			"--time takes FROM,TO, and not \"%s\"; give seconds as perf prints them, "
			"or count from the trace's start in s, ms, us, ns or i for "
			"instructions, as in 5ms,1.5s",
			excerpt->time);
	if (from->kind == to->kind && from->value >= to->value)
		return fail(error, ERROR_USAGE, "--time %s selects nothing; put the earlier first",
			    excerpt->time);
	if (!from->value) /* the start, in any unit */
		from->kind = BOUND_NONE;
	return true;
}

bool excerpt_parse(struct excerpt *zeroed, const char *within, const char *call, const char *time,
		   GError **error)
{
	guint64 number = 0;
	if (within && !*within)
		return fail(error, ERROR_USAGE, "--within is empty; name a function");
	if (call && !within)
		return fail(error, ERROR_USAGE, "--call needs a function; add --within NAME");
	if (call && !g_ascii_string_to_unsigned(call, 10, 1, G_MAXUINT64, &number, NULL))
		return fail(error, ERROR_USAGE,
			    "--call takes a number of 1 or more, as `trace2prof calls` prints, and "
			    "not \"%s\"",
			    call);
	*zeroed = (struct excerpt){.within = within, .call = number, .time = time};
	return !time || parse_time(zeroed, error);
}

void excerpt_describe(const struct excerpt *excerpt, GString *text)
{
	if (excerpt->within)
		g_string_append_printf(text, " --within %s", excerpt->within);
	if (excerpt->call)
		g_string_append_printf(text, " --call %" PRIu64, excerpt->call);
	if (excerpt->time)
		g_string_append_printf(text, " --time %s", excerpt->time);
}
