#include "recorder/perf/buffers.h"

#include <inttypes.h>
#include <linux/capability.h>
#include <sys/resource.h>
#include <unistd.h>

#include "core/base/error.h"
#include "recorder/perf/sources.h"

enum {
	KIB = 1 << 10,
	MIB = 1 << 20,
	LARGEST_AUX = 64 * MIB,
	LARGEST_DATA = 8 * MIB,
	SMALLEST_DATA = 128 * KIB,
	SHARE_OF_MEMORY = 16, /* as a divisor */
	MOST_BITS = 40,	      /* in a size that the user gives */
};

static uint64_t page_size(void)
{
	return sysconf(_SC_PAGESIZE);
}

static bool parse_size(const char *text, uint64_t *size)
{
	if (!text || !*text)
		return true;
	char *unit;
	uint64_t number = g_ascii_strtoull(text, &unit, 10);
	const char *units = "BKMG", *found = *unit ? strchr(units, *unit) : NULL;
	if (!g_ascii_isdigit(*text) || (*unit && (!found || unit[1])))
		return false;
	uint64_t scale = found ? UINT64_C(1) << 10 * (found - units) : page_size();
	if (!number || number > (UINT64_C(1) << MOST_BITS) / scale)
		return false;
	for (*size = page_size(); *size < number * scale;)
		*size *= 2;
	return true;
}

bool buffers_parse(struct buffers *buffers, const char *text, GError **error)
{
	g_auto(GStrv) parts = g_strsplit(text, ",", 2);
	*buffers = (struct buffers){0};
	return (*text && parse_size(parts[0], &buffers->data) &&
		parse_size(parts[1], &buffers->aux) && (buffers->data || buffers->aux)) ||
	       fail(error, ERROR_USAGE,
		    "-m takes [DATA][,AUX], each in pages or with B, K, M or G, as in -m ,64M; not "
		    "\"%s\"",
		    text);
}

static bool may_lock_without_limit(void)
{
	g_autofree char *status = read_proc_file("self/status");
	const char *line = strstr(status, "CapEff:");
	uint64_t capabilities = line ? g_ascii_strtoull(line + strlen("CapEff:"), NULL, 16) : 0;
	return capabilities >> CAP_IPC_LOCK & 1 || kernel_setting("perf_event_paranoid") < 0;
}

/* A user may lock perf_event_mlock_kb for each CPU, and a process RLIMIT_MEMLOCK beyond that. */
uint64_t buffers_allowance(void)
{
	uint64_t cpus = sysconf(_SC_NPROCESSORS_ONLN);
	uint64_t spare = sysconf(_SC_PHYS_PAGES) / SHARE_OF_MEMORY / cpus * page_size();
	struct rlimit limit = {0};
	getrlimit(RLIMIT_MEMLOCK, &limit);
	if (may_lock_without_limit() || limit.rlim_cur == RLIM_INFINITY)
		return spare;
	uint64_t pages = (uint64_t)kernel_setting("perf_event_mlock_kb") * KIB / page_size() +
			 limit.rlim_cur / page_size() / cpus;
	return MIN(spare, pages * page_size());
}

/* The largest power of two up to `most` that fits beside `taken`, or else 0. */
static uint64_t fit(uint64_t most, uint64_t allowance, uint64_t taken)
{
	taken += page_size(); /* the buffers' header */
	while (most >= page_size() && taken + most > allowance)
		most /= 2;
	return most >= page_size() ? most : 0;
}

struct buffers buffers_choose(struct buffers wanted, bool has_aux, uint64_t allowance)
{
	struct buffers chosen = {0};
	if (has_aux)
		chosen.aux =
			wanted.aux ?: fit(LARGEST_AUX, allowance, wanted.data ?: SMALLEST_DATA);
	chosen.data = wanted.data ?: fit(LARGEST_DATA, allowance, chosen.aux);
	return chosen;
}

static void append_size(GString *text, uint64_t size)
{
	if (size >= MIB)
		g_string_append_printf(text, "%" PRIu64 "M", size / MIB);
	else if (size)
		g_string_append_printf(text, "%" PRIu64 "K", size / KIB);
}

char *buffers_text(struct buffers buffers)
{
	GString *text = g_string_new(NULL);
	append_size(text, buffers.data);
	if (buffers.aux)
		g_string_append_c(text, ',');
	append_size(text, buffers.aux);
	return g_string_free(text, false);
}
