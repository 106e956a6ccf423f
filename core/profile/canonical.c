#include "core/profile/canonical.h"

#include <stdlib.h>

#include "core/profile/columns.h"

/* A context that waits for its index in the new array. */
struct pending {
	location_t site;
	uint32_t parent; /* its new index, or NO_PARENT */
	uint32_t thread;
	uint32_t old_index;
	enum context_kind kind;
};

#define NO_PARENT UINT32_MAX

/* From last to first, as they are taken from the end. */
static int compare_pending(const void *left, const void *right)
{
	const struct pending *a = right, *b = left;
	return COMPARE(a->thread, b->thread) ?: COMPARE(a->parent, b->parent) ?:
	       COMPARE(a->kind == CONTEXT_GAP, b->kind == CONTEXT_GAP) ?: COMPARE(a->site, b->site);
}

/* The old trees as linked lists of indexes plus 1. The roots are the children of 0. */
struct links {
	uint32_t first_child, next_sibling;
};

static struct links *link_children(const struct context *contexts, uint32_t count)
{
	struct links *links = g_new0(struct links, count + 1);
	for (uint32_t i = 0; i < count; i++) {
		struct links *parent = &links[contexts[i].parent == i ? 0 : contexts[i].parent + 1];
		links[i + 1].next_sibling = parent->first_child;
		parent->first_child = i + 1;
	}
	return links;
}

static void push_children(GArray *stack, const struct context *contexts, const struct links *links,
			  uint32_t link, uint32_t parent)
{
	for (link = links[link].first_child; link; link = links[link].next_sibling) {
		const struct context *child = &contexts[link - 1];
		struct pending pending = {child->site, parent, child->thread, link - 1,
					  child->kind};
		g_array_append_val(stack, pending);
	}
}

static struct pending *pending_at(const GArray *stack, size_t index)
{
	return &g_array_index(stack, struct pending, index);
}

GArray *contexts_in_preorder(const GArray *old, uint32_t *new_index)
{
	const struct context *contexts = (const struct context *)old->data;
	struct links *links = link_children(contexts, old->len);
	GArray *sorted = g_array_sized_new(false, true, sizeof(*contexts), old->len);

	g_autoptr(GArray) stack = ARRAY_OF(struct pending);
	push_children(stack, contexts, links, 0, NO_PARENT);
	g_array_sort(stack, compare_pending);
	while (stack->len) {
		uint32_t end = stack->len, first = end, index = sorted->len;
		struct pending next = *pending_at(stack, end - 1);
		while (first && !compare_pending(pending_at(stack, first - 1), &next)) {
			uint32_t equal = pending_at(stack, --first)->old_index;
			new_index[equal] = index;
			push_children(stack, contexts, links, equal + 1, index);
		}
		struct context joined = {next.kind, next.parent == NO_PARENT ? index : next.parent,
					 next.thread, next.site};
		g_array_append_val(sorted, joined);
		if (stack->len - end > 1)
			qsort(pending_at(stack, end), stack->len - end, sizeof(next),
			      compare_pending);
		g_array_remove_range(stack, first, end - first);
	}
	g_free(links);
	return sorted;
}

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

/* Returns each one's new index. */
static uint32_t *sort_modules(struct profile *profile)
{
	GPtrArray *modules = profile->modules.list;
	g_ptr_array_sort(modules, compare_modules);
	uint32_t *new_index = g_new(uint32_t, modules->len);
	for (uint32_t i = 0; i < modules->len; i++) {
		struct module *module = g_ptr_array_index(modules, i);
		new_index[module->index] = i;
		module->index = i;
		sort_names(module);
	}
	return new_index;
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

int threads_compare(const struct thread *a, const struct thread *b)
{
	return compare_ids(a, b) ?: strcmp(a->name, b->name) ?:
 COMPARE(a->instructions > 0, b->instructions > 0) ?: COMPARE(a->is_sampled, b->is_sampled);
}

static int compare_ids_first(const void *left, const void *right)
{
	return threads_compare(*(struct thread *const *)left, *(struct thread *const *)right);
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

static void drop_ids_of_common_names(GArray *threads)
{
	g_autoptr(GPtrArray) sorted = threads_by(threads, compare_names_first);
	struct thread **all = (struct thread **)sorted->pdata;
	for (size_t first = 0, end; first < sorted->len; first = end) {
		size_t distinct = 1;
		for (end = first + 1;
		     end < sorted->len && g_str_equal(all[end]->name, all[first]->name); end++)
			distinct += compare_ids(all[end - 1], all[end]) != 0;
		if (distinct <= MAX_THREADS_PER_NAME &&
		    (all[first]->pid >= 0 || all[first]->tid >= 0))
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
			struct thread copy = {thread->pid, thread->tid, g_strdup(thread->name),
					      .is_sampled = thread->is_sampled};
			g_array_append_val(distinct, copy);
		}
		g_array_index(distinct, struct thread, distinct->len - 1).instructions +=
			thread->instructions;
		new_index[thread - (struct thread *)threads->data] = distinct->len - 1;
	}
	g_array_append_vals(g_array_set_size(threads, 0), distinct->data, distinct->len);
	ARRAY_FOREACH(struct context, context, profile->contexts)
		context->thread = new_index[context->thread];
}

void profile_make_canonical(struct profile *profile, bool is_sum)
{
	g_autofree uint32_t *modules = sort_modules(profile);
	columns_renumber(&lists[LIST_OF_CONTEXTS], profile, modules, NULL);
	if (is_sum)
		drop_ids_of_common_names(profile->threads);
	sort_threads(profile);
	g_autoptr(GArray) unsorted = profile->contexts;
	g_autofree uint32_t *contexts = g_new(uint32_t, unsorted->len);
	profile->contexts = contexts_in_preorder(unsorted, contexts);
	LISTS_FOREACH(list)
		if (list != &lists[LIST_OF_CONTEXTS])
			columns_renumber(list, profile, modules, contexts);
	profile_normalize(profile);
}
