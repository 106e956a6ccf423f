/*
 * The sum is a sorted part and an unsorted tail. A new row is added to its equal in the sorted
 * part, or else joins the tail. Stored counts come in the same order, so that equal is mostly the
 * next row.
 */
#include "core/profile/merge.h"

#include "core/base/error.h"
#include "core/base/table.h"
#include "core/profile/canonical.h"
#include "core/profile/columns.h"
#include "core/profile/kinds.h"

DEFINE_TABLE2(context_index, uint64_t, parent_key, location_t, site, uint32_t index);

struct merged_list {
	uint64_t totals[MAX_COLUMNS]; /* of the amounts, which bound each of them */
	size_t sorted;		      /* rows before the tail */
	size_t next;		      /* the row after the last that was found */
};

struct merge {
	struct profile *sum;
	struct merged_list lists[LIST_COUNT];
	uint64_t instructions; /* the total of the threads */
	unsigned parts;	       /* 0, 1, or 2 for more */
	size_t rows_when_sorted, sorted_threads;
	struct context_index sorted_contexts;

	/* Of the latest part: its weight, and the index in the sum of each module and context. */
	uint64_t weight;
	uint32_t *modules, *contexts;
};

/* Readers of pprof and of JSON take amounts as signed. */
static bool accumulate(uint64_t *total, uint64_t amount, uint64_t weight)
{
	return g_uint64_checked_mul(&amount, amount, weight) &&
	       g_uint64_checked_add(total, *total, amount) && *total <= INT64_MAX;
}

static bool weigh_rows(const struct row_shape *shape, GArray *rows, uint64_t weight,
		       uint64_t *totals)
{
	char *first = rows->data;
	size_t size = shape->size, end = rows->len * size;
	for (size_t i = 0; i < shape->amounts.count; i++) {
		size_t start = shape->amounts.of[i];
		unsigned __int128 total = 0;
		for (size_t at = start; at < end; at += size)
			total += ROW_U64(first, at);
		if (total > INT64_MAX || !accumulate(&totals[i], total, weight))
			return false;
		for (size_t at = start; weight != 1 && at < end; at += size)
			ROW_U64(first, at) *= weight;
	}
	return true;
}

static bool weigh_threads(struct merge *merge, struct profile *part)
{
	ARRAY_FOREACH(struct thread, thread, part->threads) {
		if (!accumulate(&merge->instructions, thread->instructions, merge->weight))
			return false;
		thread->instructions *= merge->weight;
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

/* Fills in each one's index in the sum. */
static bool add_modules(struct profile *sum, struct profile *part, uint64_t weight,
			uint32_t *new_index, GError **error)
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
		new_index[i] = module->index;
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

static struct thread *find_thread(const struct merge *merge, const struct thread *wanted)
{
	struct thread *all = (struct thread *)merge->sum->threads->data;
	size_t count = merge->sorted_threads;
	size_t index = ARRAY_PARTITION(i, count, threads_compare(&all[i], wanted) < 0);
	return index < count && !threads_compare(&all[index], wanted) ? &all[index] : NULL;
}

/* Returns its index in the sum. A thread that has lost its ids takes in all others of its name. */
static uint32_t add_thread(struct merge *merge, struct thread *thread)
{
	GArray *threads = merge->sum->threads;
	struct thread without_ids = *thread;
	without_ids.pid = without_ids.tid = -1;
	struct thread *same = find_thread(merge, &without_ids) ?: find_thread(merge, thread);
	if (same) {
		same->instructions += thread->instructions;
		return same - (struct thread *)threads->data;
	}
	g_array_append_val(threads, *thread);
	thread->name = NULL;
	return threads->len - 1;
}

static uint64_t parent_key(const struct context *context)
{
	uint32_t above = context->kind == CONTEXT_THREAD ? context->thread : context->parent;
	return (uint64_t)context->kind << 32 | above;
}

/* Returns its index in the sum, whose indexes it already holds. */
static uint32_t add_context(struct merge *merge, struct context context)
{
	GArray *contexts = merge->sum->contexts;
	const struct context_index_entry *same =
		context_index_find(&merge->sorted_contexts, parent_key(&context), context.site);
	if (same)
		return same->index;
	if (context.kind == CONTEXT_THREAD)
		context.parent = contexts->len;
	g_array_append_val(contexts, context);
	return contexts->len - 1;
}

static void add_contexts(struct merge *merge, struct profile *part)
{
	g_autofree uint32_t *threads = g_new(uint32_t, part->threads->len);
	for (uint32_t i = 0; i < part->threads->len; i++)
		threads[i] = add_thread(merge, &g_array_index(part->threads, struct thread, i));
	columns_renumber(&lists[LIST_OF_CONTEXTS], part, merge->modules, NULL);
	merge->contexts = g_renew(uint32_t, merge->contexts, part->contexts->len);
	for (uint32_t i = 0; i < part->contexts->len; i++) {
		struct context context = *profile_context(part, i);
		context.thread = threads[context.thread];
		if (context.kind != CONTEXT_THREAD)
			context.parent = merge->contexts[context.parent];
		merge->contexts[i] = add_context(merge, context);
	}
}

/*
 * The first of `count` sorted rows that is not before `wanted`. The search widens from `near`, so
 * its time depends only on how far off that is.
 */
static size_t search_from(const struct row_shape *shape, const char *rows, size_t count,
			  size_t near, const char *wanted)
{
#define IS_BEFORE(index) (rows_compare(shape, rows + (index) * shape->size, wanted) < 0)
	size_t low = near, high = near;
	for (size_t step = 1; high < count && IS_BEFORE(high); step *= 2) {
		low = high + 1;
		high = MIN(high + step, count);
	}
	for (size_t step = 1; low && low <= near && !IS_BEFORE(low - 1); step *= 2) {
		high = low - 1;
		low -= MIN(step, low);
	}
	return low + ARRAY_PARTITION(i, high - low, IS_BEFORE(low + i));
#undef IS_BEFORE
}

/* Adds each of `rows` to its equal among the sorted rows of `sum`, and keeps those that have none.
 */
static void add_to_equals(struct row_shape shape, struct merged_list *merged, char *sum,
			  GArray *rows)
{
	size_t count = merged->sorted, next = merged->next, kept = 0;
	for (size_t at = 0, end = rows->len * shape.size; at < end; at += shape.size) {
		const char *row = rows->data + at;
		if (next == count || rows_compare(&shape, sum + next * shape.size, row)) {
			next = search_from(&shape, sum, count, next, row);
			if (next == count || rows_compare(&shape, sum + next * shape.size, row)) {
				memmove(rows->data + kept++ * shape.size, row, shape.size);
				continue;
			}
		}
		char *equal = sum + next++ * shape.size;
		for (size_t i = 0; i < shape.amounts.count; i++)
			ROW_U64(equal, shape.amounts.of[i]) += ROW_U64(row, shape.amounts.of[i]);
	}
	merged->next = next;
	g_array_set_size(rows, kept);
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
	g_array_set_size(*from, 0);
}

bool merge_add_rows(struct merge *merge, struct profile *part, GError **error)
{
	LISTS_FOREACH(list) {
		GArray **rows = list_rows(list, part), **sum = list_rows(list, merge->sum);
		if (list == &lists[LIST_OF_CONTEXTS] || !(*rows)->len)
			continue;
		struct merged_list *merged = &merge->lists[list - lists];
		struct row_shape shape = row_shape_of(list, part);
		if (!check_fits(weigh_rows(&shape, *rows, merge->weight, merged->totals), error))
			return false;
		columns_renumber(list, part, merge->modules, merge->contexts);
		if (merged->sorted)
			add_to_equals(shape, merged, (*sum)->data, *rows);
		move_rows(sum, rows);
	}
	return true;
}

/* Sorts the sum, so that the rows of later parts find their equals in it. */
static void settle(struct merge *merge)
{
	struct profile *sum = merge->sum;
	merge_finish(merge);
	merge->rows_when_sorted = count_rows(sum);
	merge->sorted_threads = sum->threads->len;
	LISTS_FOREACH(list) {
		merge->lists[list - lists].sorted = (*list_rows(list, sum))->len;
		merge->lists[list - lists].next = 0;
	}
	context_index_empty(&merge->sorted_contexts);
	context_index_reserve(&merge->sorted_contexts, sum->contexts->len);
	for (uint32_t i = 0; i < sum->contexts->len; i++) {
		const struct context *context = profile_context(sum, i);
		context_index_add(&merge->sorted_contexts, parent_key(context), context->site)
			->index = i;
	}
}

bool merge_add(struct merge *merge, struct profile *part, uint64_t weight, GError **error)
{
	struct profile *sum = merge->sum;
	/* Joining equal rows whenever their number has doubled keeps memory near the result's. */
	if (count_rows(sum) > 2 * merge->rows_when_sorted)
		settle(merge);
	merge->weight = weight;
	merge->modules = g_renew(uint32_t, merge->modules, part->modules.list->len);
	if (!add_modules(sum, part, weight, merge->modules, error) ||
	    !check_fits(weigh_threads(merge, part) &&
				accumulate(&sum->periods, part->periods, weight) &&
				add_stats(&sum->stats, &part->stats, weight),
			error))
		return false;
	join_event(sum, part->event);
	for (size_t i = 0; i < part->selections->len; i++)
		profile_add_selection(sum, g_ptr_array_index(part->selections, i));
	add_contexts(merge, part);
	sum->cycles_collapsed |= part->cycles_collapsed;
	sum->recursion_folded |= part->recursion_folded;
	sum->is_whole = part->is_whole && (sum->is_whole || !merge->parts);
	merge->parts = merge->parts || weight > 1 ? 2 : 1;
	return merge_add_rows(merge, part, error);
}

void merge_finish(struct merge *merge)
{
	profile_make_canonical(merge->sum, merge->parts > 1);
}

struct merge *merge_new(struct profile *empty)
{
	struct merge *merge = g_new0(struct merge, 1);
	merge->sum = empty;
	context_index_init(&merge->sorted_contexts);
	return merge;
}

void merge_free(struct merge *merge)
{
	context_index_clear(&merge->sorted_contexts);
	g_free(merge->modules);
	g_free(merge->contexts);
	g_free(merge);
}
