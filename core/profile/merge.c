#include "core/profile/merge.h"

#include "core/base/error.h"
#include "core/profile/canonical.h"
#include "core/profile/kinds.h"

/* Readers of pprof and of JSON take amounts as signed. */
static bool accumulate(uint64_t *total, uint64_t amount, uint64_t weight)
{
	return g_uint64_checked_mul(&amount, amount, weight) &&
	       g_uint64_checked_add(total, *total, amount) && *total <= INT64_MAX;
}

static bool weigh_list(const struct list *list, struct profile *part, uint64_t weight,
		       uint64_t *totals)
{
	struct offsets amounts = columns_of_kind(list, COLUMN_AMOUNT);
	GArray *rows = *list_rows(list, part);
	size_t size = g_array_get_element_size(rows);
	for (size_t row = 0; row < rows->len; row++)
		for (size_t i = 0; i < amounts.count; i++) {
			uint64_t *amount =
				G_STRUCT_MEMBER_P(rows->data + row * size, amounts.of[i]);
			if (!accumulate(&totals[i], *amount, weight))
				return false;
			if (weight != 1)
				*amount *= weight;
		}
	return true;
}

static bool weigh_rows(struct merge *merge, struct profile *part, uint64_t weight)
{
	LISTS_FOREACH(list)
		if (!weigh_list(list, part, weight, merge->totals[list - lists]))
			return false;
	ARRAY_FOREACH(struct thread, thread, part->threads) {
		if (!accumulate(&merge->instructions, thread->instructions, weight))
			return false;
		thread->instructions *= weight;
	}
	return true;
}

static bool add_stats(struct stats *sum, const struct stats *more, uint64_t weight)
{
	for (const struct figure *figure = figures; figure->name; figure++)
		if (!accumulate(G_STRUCT_MEMBER_P(sum, figure->offset),
				G_STRUCT_MEMBER(uint64_t, more, figure->offset), weight))
			return false;
	return true;
}

static int compare_mappings(const struct module *a, const struct module *b)
{
	return COMPARE(!a->map_size, !b->map_size) ?: COMPARE(a->map_offset, b->map_offset) ?:
	       COMPARE(a->map_start, b->map_start) ?: COMPARE(a->map_size, b->map_size);
}

/* Where inputs differ about a module, the least value wins, so their order does not matter. */
static bool join_module(struct module *sum, const struct module *more, uint64_t weight)
{
	if (strcmp(more->path, sum->path) < 0) {
		g_free(sum->path);
		sum->path = g_strdup(more->path);
	}
	sum->build_id.size = MIN(sum->build_id.size, more->build_id.size);
	sum->code_digest = sum->code_digest ?: more->code_digest;
	sum->is_program |= more->is_program;
	sum->is_kernel |= more->is_kernel;
	sum->is_dump |= more->is_dump;
	if (compare_mappings(more, sum) < 0) {
		sum->map_start = more->map_start;
		sum->map_size = more->map_size;
		sum->map_offset = more->map_offset;
	}
	if (more->names)
		ARRAY_FOREACH(const struct name, name, more->names)
			names_add(sum, name->offset, name->size, name->text);
	sum->mismatches += more->mismatches;
	return accumulate(&sum->code_misses, more->code_misses, weight);
}

static bool check_fits(bool fits, GError **error)
{
	return fits ||
	       fail(error, ERROR_INPUT,
		    "with it, a total would pass 2^63; use smaller weights or fewer inputs");
}

static bool check_same_code(const struct module *sum, const struct module *more, GError **error)
{
	if (sum->code_digest && more->code_digest && sum->code_digest != more->code_digest)
		return fail(error, ERROR_INPUT,
			    "it counts another build of %s than an earlier input, and neither has "
			    "a build id; sum each build on its own, or link with -Wl,--build-id",
			    more->path);
	return paths_share_offsets(sum->path, more->path) ||
	       fail(error, ERROR_INPUT,
		    "it counts the kernel as %s and an earlier input as %s, whose offsets differ; "
		    "export each on its own",
		    more->path, sum->path);
}

/* Appends each one's index in the sum to `new_index`. */
static bool add_modules(struct profile *sum, struct profile *part, uint64_t weight,
			GArray *new_index, GError **error)
{
	for (uint32_t i = 0; i < part->modules.list->len; i++) {
		const struct module *more = modules_at(&part->modules, i);
		struct module *module = modules_intern(&sum->modules, more->path, &more->build_id);
		if (i && !module->index)
			return fail(error, ERROR_UNSUPPORTED,
				    "with it, there would be over %d binaries; sum fewer inputs",
				    MAX_MODULES - 1);
		if (!check_same_code(module, more, error) ||
		    !check_fits(join_module(module, more, weight), error))
			return false;
		g_array_append_val(new_index, module->index);
	}
	return true;
}

static size_t count_rows(const struct profile *profile)
{
	size_t count = 0;
	LISTS_FOREACH(list)
		count += (*list_rows(list, profile))->len;
	for (uint32_t i = 0; i < profile->modules.list->len; i++) {
		const GArray *names = modules_at(&profile->modules, i)->names;
		count += names ? names->len : 0;
	}
	return count;
}

static void join_event(struct profile *sum, const char *event)
{
	if (!event || (sum->event && strcmp(sum->event, event) <= 0))
		return;
	g_free(sum->event);
	sum->event = g_strdup(event);
}

/* Gives the part the indexes that it will have in the sum. Those of a lone input stay. */
static void renumber(const struct profile *sum, struct profile *part, const uint32_t *modules)
{
	bool moves = sum->contexts->len;
	for (uint32_t i = 0; i < part->modules.list->len; i++)
		moves |= modules[i] != i;
	if (!moves)
		return;
	g_autofree uint32_t *contexts = g_new(uint32_t, part->contexts->len);
	for (uint32_t i = 0; i < part->contexts->len; i++)
		contexts[i] = sum->contexts->len + i;
	LISTS_FOREACH(list)
		columns_renumber(list, part, modules, contexts);
}

static void add_threads(struct profile *sum, struct profile *part)
{
	ARRAY_FOREACH(struct context, context, part->contexts)
		context->thread += sum->threads->len;
	g_array_append_vals(sum->threads, part->threads->data, part->threads->len);
	ARRAY_FOREACH(struct thread, thread, part->threads)
		thread->name = NULL;
}

static void move_rows(GArray **to, GArray **from)
{
	/* A lone input, however large, is not copied. */
	if (!(*to)->len) {
		GArray *empty = *to;
		*to = *from;
		*from = empty;
	}
	g_array_append_vals(*to, (*from)->data, (*from)->len);
}

bool merge_add(struct merge *merge, struct profile *part, uint64_t weight, GError **error)
{
	struct profile *sum = merge->sum;
	/* Joining equal rows whenever their number has doubled keeps memory near the result's. */
	if (count_rows(sum) > 2 * merge->rows_when_canonical)
		merge_finish(merge);
	g_autoptr(GArray) modules = ARRAY_OF(uint32_t);
	if (!add_modules(sum, part, weight, modules, error) ||
	    !check_fits(weigh_rows(merge, part, weight) &&
				accumulate(&sum->periods, part->periods, weight) &&
				add_stats(&sum->stats, &part->stats, weight),
			error))
		return false;
	join_event(sum, part->event);
	for (size_t i = 0; i < part->selections->len; i++)
		profile_add_selection(sum, g_ptr_array_index(part->selections, i));
	renumber(sum, part, (const uint32_t *)modules->data);
	add_threads(sum, part);
	LISTS_FOREACH(list)
		move_rows(list_rows(list, sum), list_rows(list, part));
	sum->cycles_collapsed |= part->cycles_collapsed;
	sum->recursion_folded |= part->recursion_folded;
	sum->is_whole = part->is_whole && (sum->is_whole || !merge->parts);
	merge->parts = merge->parts || weight > 1 ? 2 : 1;
	return true;
}

void merge_finish(struct merge *merge)
{
	profile_make_canonical(merge->sum, merge->parts > 1);
	merge->rows_when_canonical = count_rows(merge->sum);
}
