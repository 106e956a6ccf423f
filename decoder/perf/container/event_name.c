#include "decoder/perf/container/event_name.h"

#include <glib.h>
#include <inttypes.h>
#include <stdbool.h>

#define NAME_AT(names, index) ((index) < G_N_ELEMENTS(names) ? (names)[index] : NULL)

static const char *const hardware_names[] = {
	[PERF_COUNT_HW_CPU_CYCLES] = "cycles",
	[PERF_COUNT_HW_INSTRUCTIONS] = "instructions",
	[PERF_COUNT_HW_CACHE_REFERENCES] = "cache-references",
	[PERF_COUNT_HW_CACHE_MISSES] = "cache-misses",
	[PERF_COUNT_HW_BRANCH_INSTRUCTIONS] = "branches",
	[PERF_COUNT_HW_BRANCH_MISSES] = "branch-misses",
	[PERF_COUNT_HW_BUS_CYCLES] = "bus-cycles",
	[PERF_COUNT_HW_STALLED_CYCLES_FRONTEND] = "stalled-cycles-frontend",
	[PERF_COUNT_HW_STALLED_CYCLES_BACKEND] = "stalled-cycles-backend",
	[PERF_COUNT_HW_REF_CPU_CYCLES] = "ref-cycles",
};

static const char *const software_names[] = {
	[PERF_COUNT_SW_CPU_CLOCK] = "cpu-clock",
	[PERF_COUNT_SW_TASK_CLOCK] = "task-clock",
	[PERF_COUNT_SW_PAGE_FAULTS] = "page-faults",
	[PERF_COUNT_SW_CONTEXT_SWITCHES] = "context-switches",
	[PERF_COUNT_SW_CPU_MIGRATIONS] = "cpu-migrations",
	[PERF_COUNT_SW_PAGE_FAULTS_MIN] = "minor-faults",
	[PERF_COUNT_SW_PAGE_FAULTS_MAJ] = "major-faults",
	[PERF_COUNT_SW_ALIGNMENT_FAULTS] = "alignment-faults",
	[PERF_COUNT_SW_EMULATION_FAULTS] = "emulation-faults",
	[PERF_COUNT_SW_DUMMY] = "dummy",
};

static void append_counter(GString *name, uint32_t type, uint64_t config)
{
	/* On a hybrid processor, the high half of a hardware event names the kind of core. */
	const char *known = type == PERF_TYPE_HARDWARE	 ? NAME_AT(hardware_names, (uint32_t)config)
			    : type == PERF_TYPE_SOFTWARE ? NAME_AT(software_names, config)
							 : NULL;
	if (known)
		g_string_append(name, known);
	else if (type == PERF_TYPE_RAW)
		g_string_append_printf(name, "r%" PRIx64, config);
	else if (type == PERF_TYPE_TRACEPOINT)
		g_string_append_printf(name, "tracepoint/config=%" PRIu64 "/", config);
	else
		g_string_append_printf(name, UNNAMED_UNIT "%u/config=0x%" PRIx64 "/", type, config);
}

char *perf_event_name(const struct perf_event_attr *attr, const char *counter)
{
	GString *name = g_string_new(counter);
	if (!name->len)
		append_counter(name, attr->type, attr->config);
	const char *level = attr->exclude_kernel ? "u" : attr->exclude_user ? "k" : "";
	if (*level || attr->precise_ip)
		g_string_append_printf(name, "%s%s%.*s",
				       g_str_has_suffix(name->str, "/") ? "" : ":", level,
				       (int)attr->precise_ip, "ppp");
	return g_string_free(name, false);
}
