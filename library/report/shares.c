/* The part of a report that says where the instructions or samples lie. */
#include "library/report/report.h"

#include "exporter/common/json.h"

/* An entry of a list, before the list is sorted. */
struct row {
	uint64_t count;
	json_t *object;
};

struct totals {
	uint64_t all;
	GArray *by_thread, *by_module; /* of uint64_t */
};

static GArray *zeros(size_t count)
{
	return g_array_set_size(ARRAY_OF(uint64_t), count);
}

static uint64_t *total_at(const GArray *totals, size_t index)
{
	return &g_array_index(totals, uint64_t, index);
}

static void add_up(struct totals *totals, const struct stacks *stacks)
{
	ARRAY_FOREACH(const struct sample, sample, stacks->samples) {
		uint64_t count = sample->values[VALUE_COUNT];
		location_t location = places_at(&stacks->places, sample->place)->location;
		totals->all += count;
		*total_at(totals->by_thread, stacks_caller(stacks, sample->caller)->thread) +=
			count;
		*total_at(totals->by_module, location_module(location)) += count;
	}
}

static void add_row(GArray *rows, uint64_t count, json_t *object)
{
	g_array_append_vals(rows, &(struct row){count, object}, 1);
}

static int compare_rows(const void *left, const void *right)
{
	return COMPARE(((const struct row *)right)->count, ((const struct row *)left)->count);
}

/* Takes the rows' objects. */
static json_t *rank(GArray *rows, uint64_t all)
{
	g_array_sort(rows, compare_rows);
	json_t *list = json_array();
	ARRAY_FOREACH(const struct row, row, rows) {
		json_object_set_new(row->object, "count", json_count(row->count));
		json_object_set_new(row->object, "share",
				    json_real(all ? (double)row->count / (double)all : 0));
		json_array_append_new(list, row->object);
	}
	return list;
}

static json_t *list_threads(const struct profile *profile, const struct totals *totals)
{
	g_autoptr(GArray) rows = ARRAY_OF(struct row);
	const struct thread *all = (const struct thread *)profile->threads->data;
	for (size_t i = 0; i < profile->threads->len; i++) {
		const struct thread *thread = &all[i];
		/* In a sum, a thread has an entry for each way in which it was counted. */
		if (!i || thread->pid != all[i - 1].pid || thread->tid != all[i - 1].tid ||
		    !g_str_equal(thread->name, all[i - 1].name))
			add_row(rows, 0,
				json_pack("{so so so}", "pid", json_id(thread->pid), "tid",
					  json_id(thread->tid), "name", json_text(thread->name)));
		g_array_index(rows, struct row, rows->len - 1).count +=
			thread->instructions ?: *total_at(totals->by_thread, i);
	}
	return rank(rows, totals->all);
}

static json_t *describe_binary(const struct module *module, struct binaries *binaries)
{
	struct binary *binary = module->index ? binaries_find(binaries, module) : NULL;
	g_autofree char *problem = NULL;
	if (binary)
		problem = binary_debug_problem(binary);
	else if (module->index)
		problem = g_strjoin(" ", module->path, binaries_problem(binaries, module), NULL);
	g_autofree char *id = build_id_text(&module->build_id);
	return json_pack("{so so sb so sb so so}", "path", json_text(module->path), "build_id",
			 json_text(*id ? id : NULL), "found", binary != NULL, "file",
			 json_text(binary ? binary_path(binary) : NULL), "debug_info",
			 binary && binary_elf(binary) && !problem, "problem", json_text(problem),
			 "missed", json_count(module->code_misses));
}

/* Where nothing was counted, any mapped file can be the one that is lacking. */
static json_t *list_binaries(const struct profile *profile, struct binaries *binaries,
			     const struct totals *totals)
{
	g_autoptr(GArray) rows = ARRAY_OF(struct row);
	for (uint32_t i = 0; i < profile->modules.list->len; i++) {
		const struct module *module = modules_at(&profile->modules, i);
		uint64_t count = *total_at(totals->by_module, i);
		if (count || module->code_misses || (i && !totals->all && !module->is_kernel))
			add_row(rows, count, describe_binary(module, binaries));
	}
	return rank(rows, totals->all);
}

void report_add_shares(json_t *report, const struct profile *profile, struct binaries *binaries)
{
	g_autoptr(Stacks) stacks =
		stacks_new(profile, binaries,
			   (struct stacks_style){DETAIL_FUNCTIONS, .by_thread = true}, NULL);
	struct totals totals = {0, zeros(profile->threads->len), zeros(profile->modules.list->len)};
	if (stacks)
		add_up(&totals, stacks);
	json_object_set_new(report, "unit", json_string(stacks_unit(profile)));
	json_object_set_new(report, "total", json_count(totals.all));
	json_object_set_new(report, "threads", list_threads(profile, &totals));
	json_object_set_new(report, "binaries", list_binaries(profile, binaries, &totals));
	report_add_functions(report, profile, stacks, totals.all);
	g_array_unref(totals.by_thread);
	g_array_unref(totals.by_module);
}
