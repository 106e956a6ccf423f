#include "decoder/samples/event.h"

#include "core/base/error.h"

/* The terms that say how to sample, and not what to count. */
#define SAMPLING_TERM "(period|freq|call-graph|stack-size|max-stack|branch_type|time)=[^,/]*"
#define MODIFIERS "[ukhIGHpPSDWebR]+"

static char *bare_name(const char *name)
{
	g_autoptr(GRegex) extras =
		g_regex_new("^cpu(_\\w+)?/|,?\\b" SAMPLING_TERM ",?|(:|(?<=/))" MODIFIERS "$",
			    G_REGEX_RAW, 0, NULL);
	char *bare = g_regex_replace_literal(extras, name, -1, 0, "", 0, NULL);
	for (size_t length = strlen(bare); length && bare[length - 1] == '/';)
		bare[--length] = 0;
	return bare;
}

bool event_names_agree(const char *a, const char *b)
{
	g_autofree char *bare_a = bare_name(a), *bare_b = bare_name(b);
	return g_str_equal(bare_a, bare_b);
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
