#include "recorder/command/strobe.h"

#include "core/base/error.h"

#define MAX_PERIOD UINT32_MAX

bool strobing_parse(struct strobing *strobing, const char *text, GError **error)
{
	g_auto(GStrv) parts = g_strsplit(text, "/", 2);
	return (g_strv_length(parts) == 2 &&
		g_ascii_string_to_unsigned(parts[1], 10, 2, MAX_PERIOD, &strobing->period, NULL) &&
		g_ascii_string_to_unsigned(parts[0], 10, 1, strobing->period - 1, &strobing->window,
					   NULL)) ||
	       fail(error, ERROR_USAGE,
		    "--strobe takes WINDOW/PERIOD, two numbers of instructions that rise from 1 to "
		    "at most %u, such as 10000/1000000, and not \"%s\"",
		    MAX_PERIOD, text);
}

/* A linear congruential generator: GRand would take 2.5 KB per thread. */
static uint64_t random_below(struct strobe *strobe, uint64_t limit)
{
	strobe->random = strobe->random * 6364136223846793005 + 1442695040888963407;
	return (strobe->random >> 16) % limit;
}

struct strobe strobe_for_thread(struct strobing strobing, uint64_t number)
{
	struct strobe strobe = {.strobing = strobing, .random = number};
	strobe.left = strobing.period ? (int64_t)strobing.window : INT64_MAX;
	/* Otherwise short threads would be traced whole, and outweigh long ones. */
	if (strobing.period && number) {
		uint64_t phase = random_below(&strobe, strobing.period);
		strobe.is_off = phase >= strobing.window;
		strobe.left = (strobe.is_off ? strobing.period : strobing.window) - phase;
	}
	return strobe;
}

/* Gaps vary by half their length either way, so that windows cannot keep step with a loop. */
bool strobe_is_on(struct strobe *strobe)
{
	uint64_t gap = strobe->strobing.period - strobe->strobing.window;
	if (strobe->left <= 0) {
		strobe->is_off = !strobe->is_off;
		strobe->left = strobe->is_off ? gap / 2 + random_below(strobe, gap + 1)
					      : strobe->strobing.window;
	}
	return !strobe->is_off;
}
