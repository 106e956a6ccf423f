#include "decoder/samples/event_names.h"

#include "core/base/error.h"

/* The terms that say how to sample, and not what to count. */
#define SAMPLING_TERM "(period|freq|call-graph|stack-size|max-stack|branch_type|time)=[^,/]*"
#define MODIFIERS "(:|(?<=/))[ukhIGHpPSDWebR]+/?$"
/* The unit that counts for one kind of core: Intel's, Arm's and Apple's. */
#define CORE "^(cpu(_\\w+)?|armv\\d+_\\w+|apple_\\w+_pmu)/"

char *event_counter(const char *name)
{
	g_autoptr(GRegex) extras =
		g_regex_new(CORE "|,?\\b" SAMPLING_TERM ",?|" MODIFIERS, G_REGEX_RAW, 0, NULL);
	g_autofree char *rest = g_regex_replace_literal(extras, name, -1, 0, "", 0, NULL);
	size_t length = strlen(rest);
	while (length && rest[length - 1] == '/')
		length--;
	return g_strndup(rest, length);
}

bool event_names_agree(const char *a, const char *b)
{
	g_autofree char *counter_a = event_counter(a), *counter_b = event_counter(b);
	return g_str_equal(counter_a, counter_b);
}

/* "" if the name has no such part. */
static char *find_part(const char *pattern, const char *name)
{
	g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
	g_autoptr(GMatchInfo) match = NULL;
	return g_regex_match(regex, name, 0, &match) ? g_match_info_fetch(match, 0) : g_strdup("");
}

bool event_cores_differ(const char *a, const char *b)
{
	g_autofree char *core_a = find_part(CORE, a), *core_b = find_part(CORE, b);
	return *core_a && *core_b && !g_str_equal(core_a, core_b);
}

/* A bit each for user and kernel code, if the name asks for them. */
static unsigned levels_of(const char *name)
{
	g_autofree char *modifiers = find_part(MODIFIERS, name);
	return (strchr(modifiers, 'u') ? 1 : 0) | (strchr(modifiers, 'k') ? 2 : 0);
}

bool event_name_selects(const char *wanted, const char *name)
{
	unsigned wanted_levels = levels_of(wanted), levels = levels_of(name);
	return event_names_agree(wanted, name) && !event_cores_differ(wanted, name) &&
	       (!wanted_levels || !levels || wanted_levels & levels);
}

static char *describe(const char *event)
{
	return event ? g_strdup_printf("samples of %s", event) : g_strdup("a whole trace");
}

bool event_check_summable(const struct profile *profile, const char *event, GError **error)
{
	const char *earlier = profile->event;
	if (earlier ? event && event_names_agree(earlier, event)
		    : !event || !(profile->ranges->len || profile->context_ranges->len))
		return true;
	g_autofree char *these = describe(event), *those = describe(earlier);
	return fail(error, ERROR_INPUT,
		    "it holds %s and an earlier input %s, which cannot be summed; export each "
		    "kind on its own",
		    these, those);
}
