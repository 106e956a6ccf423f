#include "decoder/options/itrace.h"

#include <inttypes.h>

#include "core/base/error.h"

/* As in perf. */
enum {
	DEFAULT_PERIOD = 100000,
	DEFAULT_BRANCH_DEPTH = 64,
	DEFAULT_STACK_DEPTH = 16,
};

#define SUPPORTED "use only iNi, lN, gN, b, sN and Z, as in " DEFAULT_ITRACE

static const char *const meanings[] = {
	['a'] = "remote accesses",
	['c'] = "calls only",
	['d'] = "a debug log",
	['e'] = "error events",
	['f'] = "first-level cache events",
	['m'] = "last-level cache events",
	['o'] = "aux-output events",
	['p'] = "power events",
	['q'] = "quicker decoding",
	['r'] = "returns only",
	['t'] = "TLB events",
	['w'] = "ptwrite events",
	['x'] = "transactions",
	['y'] = "cycles",
	['A'] = "approximate IPC",
	['G'] = "call chains on existing samples",
	['I'] = "interrupt events",
	['L'] = "last branches on existing samples",
	['M'] = "memory events",
	['T'] = "trace timestamps as kernel time",
};

static bool refuse_letter(unsigned char letter, GError **error)
{
	if (letter < G_N_ELEMENTS(meanings) && meanings[letter])
		return fail(error, ERROR_USAGE, "perf's '%c' (%s) is not supported; " SUPPORTED,
			    letter, meanings[letter]);
	return fail(error, ERROR_USAGE, "there is no option '%c'; " SUPPORTED,
		    g_ascii_isgraph(letter) ? letter : '?');
}

static void skip_separators(const char **at)
{
	*at += strspn(*at, " ,");
}

/* Leaves `number` as it is if no digits follow. */
static bool parse_number(const char **at, char letter, uint64_t least, uint64_t most,
			 uint64_t *number, GError **error)
{
	g_autofree char *digits = g_strndup(*at, strspn(*at, "0123456789"));
	*at += strlen(digits);
	return !*digits || g_ascii_string_to_unsigned(digits, 10, least, most, number, NULL) ||
	       fail(error, ERROR_USAGE, "'%c' takes a number from %" PRIu64 " to %" PRIu64, letter,
		    least, most);
}

static const char *time_unit_at(const char *at)
{
	static const char *const units[] = {"t", "ms", "us", "ns", NULL};
	const char *const *unit = units;
	while (*unit && !g_str_has_prefix(at, *unit))
		unit++;
	return *unit;
}

static bool parse_period(const char **at, uint64_t *period, GError **error)
{
	*period = DEFAULT_PERIOD;
	if (!g_ascii_isdigit(**at))
		return true;
	if (!parse_number(at, 'i', 0, INT64_MAX, period, error))
		return false;
	*period = MAX(*period, 1);
	skip_separators(at);
	if (**at == 'i') {
		++*at;
		return true;
	}
	if (time_unit_at(*at))
		return fail(error, ERROR_USAGE,
			    "a period in '%s', a unit of time, is not supported; count "
			    "instructions, with the unit i, as in " DEFAULT_ITRACE,
			    time_unit_at(*at));
	return fail(error, ERROR_USAGE,
		    "perf takes a period without a unit for nanoseconds, which is not supported; "
		    "add the unit i for instructions, as in i%" PRIu64 "i",
		    *period);
}

static bool parse_depth(const char **at, char letter, uint64_t usual, size_t *depth, GError **error)
{
	bool parsed = parse_number(at, letter, 1, MAX_ITRACE_DEPTH, &usual, error);
	*depth = usual;
	return parsed;
}

static bool parse_option(const char **at, struct itrace *itrace, GError **error)
{
	char letter = *(*at)++;
	skip_separators(at);
	switch (letter) {
	case 'i':
		return parse_period(at, &itrace->period, error);
	case 'l':
		return parse_depth(at, letter, DEFAULT_BRANCH_DEPTH, &itrace->branch_depth, error);
	case 'g':
		return parse_depth(at, letter, DEFAULT_STACK_DEPTH, &itrace->stack_depth, error);
	case 's':
		if (!g_ascii_isdigit(**at))
			return fail(error, ERROR_USAGE,
				    "'s' lacks the number of samples to skip; write s1000, say");
		return parse_number(at, letter, 0, INT64_MAX, &itrace->skip, error);
	case 'b':
		return itrace->every_branch = true;
	case 'Z':
		return itrace->timeless = true;
	default:
		return refuse_letter(letter, error);
	}
}

bool itrace_parse(struct itrace *itrace, const char *text, GError **error)
{
	const char *at = text;
	for (skip_separators(&at); *at; skip_separators(&at)) {
		if (!parse_option(&at, itrace, error)) {
			g_prefix_error(error, "--itrace=%s: ", text);
			return false;
		}
	}
	if (!itrace_has_samples(itrace) &&
	    (itrace->branch_depth || itrace->stack_depth || itrace->skip))
		itrace->period = DEFAULT_PERIOD;
	return true;
}

bool itrace_parse_for_profile(struct itrace *itrace, const char *text, GError **error)
{
	if (!itrace_parse(itrace, text, error))
		return false;
	if (itrace->every_branch && (itrace->period || itrace->skip))
		return fail(
			error, ERROR_USAGE,
			"--itrace=%s: in a profile 'b' stands for the whole trace, which i and s "
			"would cut; drop them, or drop b",
			text);
	itrace->every_branch = false;
	return true;
}
