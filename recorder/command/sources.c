/* $SYSFS_PATH and $PROC_PATH stand for /sys and /proc, as they do for perf. */
#include "recorder/command/sources.h"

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

static struct offer find_coresight(void)
{
	if (!has("cs_etm"))
		return lacking("the kernel has no cs_etm event");
	if (!has("cs_etm/cpu[0-9]*"))
		return lacking("no CPU has a trace unit; load the module coresight-etm4x");
	if (!has("cs_etm/sinks/*"))
		return lacking("the trace has no sink; load coresight-tmc or coresight-trbe");
	return (struct offer){.title = "CoreSight trace", .flags = {"-e cs_etm//u"}};
}

static struct offer find_intel_pt(void)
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
static struct offer find_branch_records(void)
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

static struct offer find_spe(void)
{
	if (!has("arm_spe_*"))
		return lacking("the kernel has no arm_spe event");
	return (struct offer){.title = "Arm SPE samples",
			      .flags = {"-e arm_spe/jitter=1/u -c 100003"}};
}

/* The period is in nanoseconds. Some kernels give an unprivileged user only user call chains. */
static struct offer find_timer(void)
{
	return (struct offer){
		.title = "timer samples",
		.flags = {"-e cpu-clock:u -c 250000 --call-graph fp --user-callchains"}};
}

const struct perf_source perf_sources[] = {
	{"coresight", "CoreSight", find_coresight},
	{"intel-pt", "Intel PT", find_intel_pt},
	{"branches", "branch sampling", find_branch_records},
	{"spe", "Arm SPE", find_spe},
	{"timer", "timer sampling", find_timer},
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

/* Watching for BPF programs would add a second to every run. */
GStrv perf_command(const char *flags, const char *build_ids, const char *output,
		   char *const *command)
{
	g_auto(GStrv) words = g_strsplit(flags, " ", 0);
	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
	g_strv_builder_add_many(builder, "perf", "record", NULL);
	g_strv_builder_addv(builder, (const char **)words);
	g_strv_builder_add_many(builder, "--no-bpf-event", build_ids, "-o", output, "--", NULL);
	g_strv_builder_addv(builder, (const char **)command);
	return g_strv_builder_end(builder);
}

int perf_event_paranoid(void)
{
	g_autofree char *path = g_build_filename(g_getenv("PROC_PATH") ?: "/proc",
						 "sys/kernel/perf_event_paranoid", NULL);
	g_autofree char *level = NULL;
	return g_file_get_contents(path, &level, NULL, NULL) ? g_ascii_strtoll(level, NULL, 10) : 0;
}
