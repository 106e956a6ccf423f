/* $SYSFS_PATH and $PROC_PATH stand for /sys and /proc, as they do for perf. */
#include "recorder/perf/sources.h"

#include <glob.h>

#include "core/base/error.h"

/* Periods in branches and operations are prime, so that they keep step with no loop. */
#define BRANCH_FLAGS " -j any,u -c 100003"

/* `pattern` is a glob below the kernel's folder of event sources. */
static bool has(const char *pattern)
{
	GString *root = g_string_new(NULL);
	for (const char *at = g_getenv("SYSFS_PATH") ?: "/sys"; *at; at++)
		g_string_append_printf(root, *at == '/' ? "%c" : "\\%c", *at);
	g_string_append_printf(root, "/bus/event_source/devices/%s", pattern);
	g_autofree char *whole = g_string_free(root, false);

	glob_t matches;
	bool found = !glob(whole, GLOB_NOSORT, NULL, &matches);
	globfree(&matches);
	return found;
}

static struct offer lacking(const char *obstacle)
{
	return (struct offer){.obstacle = obstacle};
}

/*
 * TRBE interrupts when it is full. Any other sink wraps, and its driver drains it only when the
 * thread leaves the CPU. An ETR or SMB is in main memory; the rest hold a few KiB on the chip.
 * Nothing tells how much was overwritten, so a counter measures the whole run.
 */
static struct offer find_coresight(bool for_snapshots)
{
	if (!has("cs_etm"))
		return lacking("the kernel has no cs_etm event");
	if (!has("cs_etm/cpu[0-9]*"))
		return lacking("no CPU has a trace unit; load the module coresight-etm4x");
	if (!has("cs_etm/sinks/*"))
		return lacking("the trace has no sink; load coresight-tmc or coresight-trbe");
	if (for_snapshots || has("cs_etm/sinks/trbe*"))
		return (struct offer){.title = "CoreSight trace", .flags = {"-e cs_etm//u"}};
	bool is_in_memory = has("cs_etm/sinks/*etr*") || has("cs_etm/sinks/*smb*");
	return (struct offer){
		.title = "CoreSight trace",
		.flags = {"-e cs_etm//u -e instructions/period=1000003/u", "-e cs_etm//u"},
		.drawback = "its sink keeps only the last bufferful of each turn on a CPU",
		.yields_to = is_in_memory ? "spe" : "timer",
	};
}

static struct offer find_intel_pt(G_GNUC_UNUSED bool for_snapshots)
{
	if (!has("intel_pt"))
		return lacking("the kernel has no intel_pt event");
	return (struct offer){.title = "Intel PT trace", .flags = {"-e intel_pt//u"}};
}

/*
 * The kernel shows caps/branches only where there are branch records. Sampling on taken branches
 * favours no path. Intel's number for those varies, so it takes a perf that knows the CPU; AMD's is
 * c4, whose name branch-brs a perf before 6.5 cannot parse.
 */
static struct offer find_branch_records(G_GNUC_UNUSED bool for_snapshots)
{
	if (has("armv*/caps/branches"))
		return (struct offer){.title = "branch samples (Arm BRBE)",
				      .flags = {"-e branches:u" BRANCH_FLAGS}};
	if (!has("cpu*/caps/branches"))
		return lacking(has("cpu*") || has("armv*")
				       ? "the CPU's counters have no branch records"
				       : "there are no CPU counters, as in most virtual machines");
	if (has("cpu*/caps/pmu_name"))
		return (struct offer){.title = "branch samples (Intel LBR)",
				      .flags = {"-e br_inst_retired.near_taken:uP" BRANCH_FLAGS,
						"-e branches:u" BRANCH_FLAGS}};
	return (struct offer){.title = has("cpu/events/branch-brs")
					       ? "branch samples (AMD BRS)"
					       : "branch samples (AMD LbrExtV2)",
			      .flags = {"-e rc4:u" BRANCH_FLAGS}};
}

static struct offer find_spe(G_GNUC_UNUSED bool for_snapshots)
{
	if (!has("arm_spe_*"))
		return lacking("the kernel has no arm_spe event");
	return (struct offer){.title = "Arm SPE samples",
			      .flags = {"-e arm_spe/jitter=1/u -c 100003"}};
}

/*
 * The period is in nanoseconds. Each sample copies the stack, so that code needs no frame pointers.
 * Compression leaves about a thirtieth of that; a perf without it has to copy less, and less often.
 */
static struct offer find_timer(G_GNUC_UNUSED bool for_snapshots)
{
	return (struct offer){
		.title = "timer samples",
		.flags = {"-e cpu-clock:u -c 1000003 --call-graph dwarf,32768 --user-callchains -z",
			  "-e cpu-clock:u -c 4000037 --call-graph dwarf,8192 --user-callchains"}};
}

const struct perf_source perf_sources[] = {
	{"coresight", "CoreSight", find_coresight, true},
	{"intel-pt", "Intel PT", find_intel_pt, true},
	{"branches", "branch sampling", find_branch_records, false},
	{"spe", "Arm SPE", find_spe, true},
	{"timer", "timer sampling", find_timer, false},
	{0},
};

const struct perf_source *perf_source_named(const char *key, GError **error)
{
	g_autoptr(GString) keys = g_string_new(NULL);
	for (const struct perf_source *source = perf_sources; source->key; source++) {
		if (g_str_equal(source->key, key))
			return source;
		g_string_append_printf(keys, "%s%s", keys->len ? ", " : "", source->key);
	}
	g_set_error(error, ERROR_DOMAIN, ERROR_USAGE, "there is no source \"%s\"; choose from %s",
		    key, keys->str);
	return NULL;
}

char *read_proc_file(const char *name)
{
	g_autofree char *path = g_build_filename(g_getenv("PROC_PATH") ?: "/proc", name, NULL);
	char *text;
	return g_file_get_contents(path, &text, NULL, NULL) ? text : g_strdup("");
}

int kernel_setting(const char *name)
{
	g_autofree char *path = g_strconcat("sys/kernel/", name, NULL);
	g_autofree char *value = read_proc_file(path);
	return g_ascii_strtoll(value, NULL, 10);
}
