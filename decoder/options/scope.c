#include "decoder/options/scope.h"

#include "core/base/array.h"
#include "core/base/error.h"

static bool parse_id(char *text, int32_t *id)
{
	guint64 number = 0;
	bool parsed = g_ascii_string_to_unsigned(g_strstrip(text), 10, 0, INT32_MAX, &number, NULL);
	*id = number;
	return parsed;
}

static bool parse_range(const char *text, struct id_range *range)
{
	g_auto(GStrv) ends = g_strsplit(text, "-", 2);
	return ends[0] && parse_id(ends[0], &range->first) &&
	       parse_id(ends[1] ?: ends[0], &range->last) && range->first <= range->last;
}

static bool parse_ids(const char *option, const char *text, GArray **ranges, GError **error)
{
	if (!text)
		return true;
	*ranges = ARRAY_OF(struct id_range);
	g_auto(GStrv) items = g_strsplit(text, ",", 0);
	size_t count = 0;
	for (struct id_range range; items[count] && parse_range(items[count], &range); count++)
		g_array_append_val(*ranges, range);
	return (count && !items[count]) ||
	       fail(error, ERROR_USAGE, "%s takes numbers such as 7 or 0-3,8, and not \"%s\"",
		    option, text);
}

bool scope_parse(struct scope *zeroed, const char *pids, const char *tids, const char *names,
		 const char *cpus, GError **error)
{
	if (names)
		zeroed->names = g_strsplit(names, ",", 0);
	return parse_ids("--pid", pids, &zeroed->pids, error) &&
	       parse_ids("--tid", tids, &zeroed->tids, error) &&
	       parse_ids("--cpu", cpus, &zeroed->cpus, error);
}

void scope_clear(struct scope *scope)
{
	g_clear_pointer(&scope->pids, g_array_unref);
	g_clear_pointer(&scope->tids, g_array_unref);
	g_clear_pointer(&scope->cpus, g_array_unref);
	g_clear_pointer(&scope->names, g_strfreev);
}

bool scope_takes_all(const struct scope *scope)
{
	return !scope->pids && !scope->tids && !scope->cpus && !scope->names;
}

static bool takes_id(const GArray *ranges, int32_t id)
{
	if (!ranges)
		return true;
	ARRAY_FOREACH(struct id_range, range, ranges)
		if (range->first <= id && id <= range->last)
			return true;
	return false;
}

static bool takes_task(const struct scope *scope, const struct task *task)
{
	return takes_id(scope->pids, task->pid) && takes_id(scope->tids, task->tid) &&
	       (!scope->names || g_strv_contains((const char *const *)scope->names, task->name));
}

bool scope_takes(const struct scope *scope, const struct task *task, int32_t cpu)
{
	return takes_task(scope, task) && takes_id(scope->cpus, cpu);
}

GHashTable *scope_processes(const struct scope *scope, const struct machine *machine)
{
	GHashTable *processes = g_hash_table_new(NULL, NULL);
	for (size_t i = 0; i < machine->tasks->len; i++) {
		const struct task *task = g_ptr_array_index(machine->tasks, i);
		if (takes_task(scope, task))
			g_hash_table_add(processes, task->spaces);
	}
	return processes;
}
