#include "core/profile/preorder.h"

#include <stdlib.h>

/* A context that waits for its place in the new array. */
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
