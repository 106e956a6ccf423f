/* The stream of all taken branches in the reference recordings, against the truth and perf. */
#include "core/base/array.h"
#include "core/base/table.h"
#include "library/trace2prof.h"
#include "tests/support/reference.h"

#include <inttypes.h>
#include <stdio.h>

static void read_branches(const char *name, trace2prof_sample_fn *take, void *data)
{
	struct trace2prof_input input = {
		.size = sizeof(input),
		.paths = (const char *[]){emulated(text("%s.data", name)), NULL},
		.symfs = emulated("sysroot"),
		.itrace = "b",
	};
	struct trace2prof_session *session = trace2prof_session_new();
	CHECK_EQUAL(trace2prof_read_samples(session, &input, take, data), TRACE2PROF_OK);
	CHECK_TEXT(trace2prof_warning(session, 0) ?: "", "");
	trace2prof_session_free(session);
}

/* Counts by module and both offsets, and keeps the path. */
DEFINE_TABLE2(branch_table, const void *, module, uint64_t, ends, uint64_t count, path);

static bool count_branch(void *data, const struct trace2prof_sample *sample)
{
	uint64_t from, to;
	const struct trace2prof_module *module =
		trace2prof_locate(sample->space, sample->branches->from, &from);
	if (trace2prof_locate(sample->space, sample->branches->to, &to) != module)
		to = 0;
	struct branch_table_entry *slot = branch_table_get(data, module, from << 32 | to);
	if (!slot->count++)
		slot->path = g_quark_from_string(module ? module->path : "nowhere");
	return true;
}

DEFINE_TABLE(last_sources, uint32_t, cpu, uint64_t source);
DEFINE_TABLE(trace_ends, uint64_t, address, uint64_t count, lacking);

static void check_sums(const char *name)
{
	struct branch_table counts;
	branch_table_init(&counts);
	read_branches(name, count_branch, &counts);
	g_autoptr(GString) ours = g_string_new("");
	TABLE_FOREACH(slot, &counts)
		g_string_append_printf(ours, "%s %" PRIx64 "->%" PRIx32 ":%" PRIu64 "\n",
				       g_quark_to_string(slot->path), slot->ends >> 32,
				       (uint32_t)slot->ends, slot->count);
	branch_table_clear(&counts);
	g_autoptr(GString) truth = g_string_new("");
	FOR_EACH(path, split_lines(captures(true_ranges(name, "->"), "^// ([/[].*)"))) {
		const char *ranges = true_ranges(name, text("^// \\Q%s\\E$", path));
		FOR_EACH(branch, split_lines(lines_with(ranges, "->")))
			g_string_append_printf(truth, "%s %s\n", path, branch);
	}
	CHECK_TEXT(text("%s\n%s", name, sorted_lines(ours->str)),
		   text("%s\n%s", name, sorted_lines(truth->str)));
}

TEST(every_stream_sums_to_its_truth)
{
	char **names = recordings_named("etm-|ete-|pt-");
	CU_ASSERT(g_strv_length(names) >= 23);
	FOR_EACH(name, names)
		check_sums(name);
}

struct thread {
	GArray *branches; /* of struct trace2prof_branch */
	size_t matched;
};

struct comparison {
	GHashTable *threads;	  /* by tid */
	struct last_sources last; /* the source of each CPU's last branch */
	struct trace_ends ends; /* by address: how often perf ends the trace, and  lacks a branch */
};

static void thread_free(void *pointer)
{
	struct thread *thread = pointer;
	g_array_unref(thread->branches);
	g_free(thread);
}

static bool list_branch(void *data, const struct trace2prof_sample *sample)
{
	struct comparison *comparison = data;
	struct thread *thread =
		g_hash_table_lookup(comparison->threads, GINT_TO_POINTER(sample->tid));
	if (!thread) {
		thread = g_new(struct thread, 1);
		*thread = (struct thread){ARRAY_OF(struct trace2prof_branch), 0};
		g_hash_table_insert(comparison->threads, GINT_TO_POINTER(sample->tid), thread);
	}
	g_array_append_vals(thread->branches, sample->branches, 1);
	last_sources_get(&comparison->last, sample->cpu)->source = sample->address;
	return true;
}

/* Takes a thread's branches up to this one, and notes those on the way as lacking in perf. */
static bool match_branch(struct comparison *comparison, struct thread *thread, uint64_t from,
			 uint64_t to)
{
	while (thread->matched < thread->branches->len) {
		const struct trace2prof_branch *ours = &g_array_index(
			thread->branches, struct trace2prof_branch, thread->matched++);
		if (ours->from == from && ours->to == to)
			return true;
		trace_ends_get(&comparison->ends, ours->from)->lacking++;
	}
	return false;
}

/* A line is "TID FLAGS FROM => TO". */
static bool match_line(struct comparison *comparison, const char *line)
{
	const char *arrow = strstr(line, " => ");
	struct thread *thread =
		g_hash_table_lookup(comparison->threads, GINT_TO_POINTER(strtol(line, NULL, 10)));
	if (!arrow || !thread)
		return false;
	uint64_t from = strtoull(arrow - 16, NULL, 16), to = strtoull(arrow + 4, NULL, 16);
	if (!strstr(line, " tr "))
		return match_branch(comparison, thread, from, to);
	if (strstr(line, " tr end"))
		trace_ends_get(&comparison->ends, from)->count++;
	return true;
}

static void match_script(struct comparison *comparison, const char *path)
{
	FILE *script = fopen(path, "re");
	REQUIRE(script);
	const char *mismatch = NULL;
	for (char line[256]; !mismatch && fgets(line, sizeof(line), script);)
		if (!match_line(comparison, line))
			mismatch = text("%s", line);
	(void)fclose(script);
	CHECK_TEXT(mismatch ?: "", "");
	g_autoptr(GList) all = g_hash_table_get_values(comparison->threads);
	for (const GList *each = all; each; each = each->next)
		match_branch(comparison, each->data, 0, 0);
}

/*
 * perf calls the last branch before an interrupt the end of the trace. It prints that when the
 * CPU's trace resumes: for whichever thread runs then, and for a CPU's last branch, never.
 */
static uint64_t count_unexplained(struct comparison *comparison)
{
	TABLE_FOREACH(last, &comparison->last)
		trace_ends_get(&comparison->ends, last->source)->count++;
	uint64_t unexplained = 0;
	TABLE_FOREACH(end, &comparison->ends)
		unexplained += end->lacking - MIN(end->lacking, end->count);
	return unexplained;
}

static void check_order(const char *name)
{
	g_autoptr(GHashTable) threads = g_hash_table_new_full(NULL, NULL, NULL, thread_free);
	struct comparison comparison = {.threads = threads};
	last_sources_init(&comparison.last);
	trace_ends_init(&comparison.ends);
	read_branches(name, list_branch, &comparison);
	SHELL_OK("HOME=$PWD perf script -i '%s.data' --symfs '%s' --itrace=b -F tid,flags,ip,addr "
		 ">perf.txt",
		 emulated(name), emulated("sysroot"));
	match_script(&comparison, "perf.txt");
	CHECK_EQUAL(count_unexplained(&comparison), 0);
	last_sources_clear(&comparison.last);
	trace_ends_clear(&comparison.ends);
}

/* perf takes seconds for each recording, so these two stand for all. */
TEST(each_thread_has_the_order_that_perf_gives)
{
	check_order("etm-cpu");
	check_order("pt-cpu");
}
