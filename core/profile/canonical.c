#include "core/profile/canonical.h"

#include <stdlib.h>

#include "core/profile/columns.h"
#include "core/profile/names.h"

static int compare_modules(const void *left, const void *right)
{
	const struct module *a = *(struct module *const *)left, *b = *(struct module *const *)right;
	return COMPARE(a->index > 0, b->index > 0) ?: strcmp(a->path, b->path) ?:
	       memcmp(a->build_id.bytes, b->build_id.bytes, MAX_BUILD_ID_SIZE) ?:
	       COMPARE(a->build_id.size, b->build_id.size);
}

static bool is_same_name(const struct name *a, const struct name *b)
{
	return a->offset == b->offset && a->size == b->size && g_str_equal(a->text, b->text);
}

static void sort_names(struct module *module)
{
	if (!module->names)
		return;
	names_sort(module);
	g_autoptr(GArray) sorted = g_steal_pointer(&module->names);
	const struct name *all = (const struct name *)sorted->data;
	for (size_t i = 0; i < sorted->len; i++)
		if (!i || !is_same_name(&all[i - 1], &all[i]))
			names_add(module, all[i].offset, all[i].size, all[i].text);
}

static void sort_modules(struct profile *profile)
{
	GPtrArray *modules = profile->modules.list;
	g_ptr_array_sort(modules, compare_modules);
	g_autofree uint32_t *new_index = g_new(uint32_t, modules->len);
	for (uint32_t i = 0; i < modules->len; i++) {
		struct module *module = g_ptr_array_index(modules, i);
		new_index[module->index] = i;
		module->index = i;
		sort_names(module);
	}
	columns_renumber_modules(profile, new_index);
}

static int compare_ids(const struct thread *a, const struct thread *b)
{
	return COMPARE(a->pid, b->pid) ?: COMPARE(a->tid, b->tid);
}

static int compare_names_first(const void *left, const void *right)
{
	const struct thread *a = *(struct thread *const *)left, *b = *(struct thread *const *)right;
	return strcmp(a->name, b->name) ?: compare_ids(a, b);
}

static int compare_ids_first(const void *left, const void *right)
{
	const struct thread *a = *(struct thread *const *)left, *b = *(struct thread *const *)right;
	return compare_ids(a, b) ?: strcmp(a->name, b->name);
}

/* Returns a new array of pointers into `threads`. */
static GPtrArray *threads_by(GArray *threads, GCompareFunc compare)
{
	GPtrArray *sorted = g_ptr_array_sized_new(threads->len);
	ARRAY_FOREACH(struct thread, thread, threads)
		g_ptr_array_add(sorted, thread);
	g_ptr_array_sort(sorted, compare);
	return sorted;
}

static void drop_ids_of_crowds(GArray *threads)
{
	g_autoptr(GPtrArray) sorted = threads_by(threads, compare_names_first);
	struct thread **all = (struct thread **)sorted->pdata;
	for (size_t first = 0, end; first < sorted->len; first = end) {
		size_t distinct = 1;
		for (end = first + 1;
		     end < sorted->len && g_str_equal(all[end]->name, all[first]->name); end++)
			distinct += compare_ids(all[end - 1], all[end]) != 0;
		if (distinct <= MAX_NAMESAKES && (all[first]->pid >= 0 || all[first]->tid >= 0))
			continue;
		for (size_t i = first; i < end; i++)
			all[i]->pid = all[i]->tid = -1;
	}
}

static void sort_threads(struct profile *profile)
{
	GArray *threads = profile->threads;
	if (!threads->len)
		return;
	g_autoptr(GPtrArray) sorted = threads_by(threads, compare_ids_first);
	g_autoptr(GArray) distinct = ARRAY_OF(struct thread);
	g_autofree uint32_t *new_index = g_new(uint32_t, threads->len);
	for (size_t i = 0; i < sorted->len; i++) {
		const struct thread *thread = g_ptr_array_index(sorted, i);
		if (!i || compare_ids_first(&sorted->pdata[i - 1], &sorted->pdata[i])) {
			struct thread copy = {thread->pid, thread->tid, g_strdup(thread->name)};
			g_array_append_val(distinct, copy);
		}
		new_index[thread - (struct thread *)threads->data] = distinct->len - 1;
	}
	g_array_append_vals(g_array_set_size(threads, 0), distinct->data, distinct->len);
	ARRAY_FOREACH(struct context, context, profile->contexts)
		context->thread = new_index[context->thread];
}

/* A context while the trees are rebuilt. */
struct node {
	struct context context;
	uint32_t depth, old_index;
};

static int compare_depths(const void *left, const void *right)
{
	return COMPARE(((const struct node *)left)->depth, ((const struct node *)right)->depth);
}

static int compare_within_level(const void *left, const void *right)
{
	const struct context *a = &((const struct node *)left)->context;
	const struct context *b = &((const struct node *)right)->context;
	return COMPARE(a->thread, b->thread) ?: COMPARE(a->parent, b->parent) ?:
	       COMPARE(a->kind == CONTEXT_GAP, b->kind == CONTEXT_GAP) ?: COMPARE(a->site, b->site);
}

static struct node *nodes_by_depth(const GArray *contexts)
{
	struct node *nodes = g_new0(struct node, contexts->len);
	for (uint32_t i = 0; i < contexts->len; i++) {
		struct context context = g_array_index(contexts, struct context, i);
		uint32_t depth = context.parent == i ? 0 : nodes[context.parent].depth + 1;
		nodes[i] = (struct node){context, depth, i};
	}
	qsort(nodes, contexts->len, sizeof(*nodes), compare_depths);
	return nodes;
}

/* Adds the distinct ones among contexts of one depth, whose parents have their new indexes. */
static void join_level(struct node *nodes, size_t count, GArray *joined, uint32_t *new_index)
{
	for (size_t i = 0; i < count; i++)
		nodes[i].context.parent = nodes[i].depth ? new_index[nodes[i].context.parent] : 0;
	qsort(nodes, count, sizeof(*nodes), compare_within_level);
	for (size_t i = 0; i < count; i++) {
		struct context context = nodes[i].context;
		if (!nodes[i].depth)
			context.parent = joined->len;
		if (!i || compare_within_level(&nodes[i - 1], &nodes[i]))
			g_array_append_val(joined, context);
		new_index[nodes[i].old_index] = joined->len - 1;
	}
}

/* Returns the distinct contexts, level by level, and fills in where each one went. */
static GArray *join_contexts(const GArray *contexts, uint32_t *new_index)
{
	GArray *joined = ARRAY_OF(struct context);
	g_autofree struct node *nodes = nodes_by_depth(contexts);
	for (size_t first = 0, end = 0; first < contexts->len; first = end) {
		while (end < contexts->len && nodes[end].depth == nodes[first].depth)
			end++;
		join_level(nodes + first, end - first, joined, new_index);
	}
	return joined;
}

/* Returns each context's place in preorder, which keeps similar stacks together. */
static uint32_t *number_in_preorder(const struct context *contexts, uint32_t count)
{
	uint32_t *descendants = g_new0(uint32_t, count);
	for (uint32_t i = count; i--;)
		if (contexts[i].parent != i)
			descendants[contexts[i].parent] += descendants[i] + 1;

	uint32_t *place = g_new(uint32_t, count), next_root = 0;
	uint32_t *next_child = g_new0(uint32_t, count);
	for (uint32_t i = 0; i < count; i++) {
		uint32_t parent = contexts[i].parent;
		uint32_t *next = parent == i ? &next_root : &next_child[parent];
		place[i] = *next;
		*next += descendants[i] + 1;
		next_child[i] = place[i] + 1;
	}
	g_free(descendants);
	g_free(next_child);
	return place;
}

static void sort_contexts(struct profile *profile)
{
	GArray *contexts = profile->contexts;
	g_autofree uint32_t *new_index = g_new0(uint32_t, contexts->len);
	g_autoptr(GArray) joined = join_contexts(contexts, new_index);
	g_autofree uint32_t *place =
		number_in_preorder((struct context *)joined->data, joined->len);
	for (size_t i = 0; i < contexts->len; i++)
		new_index[i] = place[new_index[i]];
	columns_renumber_contexts(profile, new_index);

	g_array_set_size(contexts, joined->len);
	for (size_t i = 0; i < joined->len; i++) {
		struct context context = g_array_index(joined, struct context, i);
		context.parent = place[context.parent];
		g_array_index(contexts, struct context, place[i]) = context;
	}
}

void profile_make_canonical(struct profile *profile, bool is_sum)
{
	sort_modules(profile);
	if (is_sum)
		drop_ids_of_crowds(profile->threads);
	sort_threads(profile);
	if (profile->contexts->len)
		sort_contexts(profile);
	profile_normalize(profile);
}
