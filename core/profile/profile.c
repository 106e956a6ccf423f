#include "core/profile/profile.h"

static void thread_clear(void *thread)
{
	g_free(((struct thread *)thread)->name);
}

struct profile *profile_new(void)
{
	struct profile *profile = g_new0(struct profile, 1);
	modules_init(&profile->modules);
	profile->ranges = ARRAY_OF(struct range_count);
	profile->branches = ARRAY_OF(struct branch_count);
	profile->samples = ARRAY_OF(struct sample_count);
	profile->threads = ARRAY_OF(struct thread);
	g_array_set_clear_func(profile->threads, thread_clear);
	profile->contexts = ARRAY_OF(struct context);
	profile->context_ranges = ARRAY_OF(struct range_count);
	profile->context_calls = ARRAY_OF(struct context_call);
	profile->context_samples = ARRAY_OF(struct sample_count);
	return profile;
}

void profile_free(struct profile *profile)
{
	modules_clear(&profile->modules);
	g_array_unref(profile->ranges);
	g_array_unref(profile->branches);
	g_array_unref(profile->samples);
	g_array_unref(profile->threads);
	g_array_unref(profile->contexts);
	g_array_unref(profile->context_ranges);
	g_array_unref(profile->context_calls);
	g_array_unref(profile->context_samples);
	g_free(profile->event);
	g_free(profile);
}

uint32_t profile_add_thread(struct profile *profile, int32_t pid, int32_t tid, const char *name)
{
	struct thread thread = {pid, tid, g_strdup(name)};
	struct context root = {CONTEXT_THREAD, profile->contexts->len, profile->threads->len,
			       NOWHERE};
	g_array_append_val(profile->threads, thread);
	g_array_append_val(profile->contexts, root);
	return root.parent;
}

uint32_t profile_add_context(struct profile *profile, uint32_t parent, enum context_kind kind,
			     location_t site)
{
	struct context child = {kind, parent, profile_context(profile, parent)->thread, site};
	g_array_append_val(profile->contexts, child);
	return profile->contexts->len - 1;
}

static int compare_ranges(const void *left, const void *right)
{
	const struct range_count *a = left, *b = right;
	return COMPARE(a->context, b->context) ?: COMPARE(a->first, b->first) ?:
	       COMPARE(a->last, b->last) ?: COMPARE(a->isa, b->isa);
}

static int compare_samples(const void *left, const void *right)
{
	const struct sample_count *a = left, *b = right;
	return COMPARE(a->context, b->context) ?: COMPARE(a->at, b->at);
}

static int compare_branches(const void *left, const void *right)
{
	const struct branch_count *a = left, *b = right;
	return COMPARE(a->from, b->from) ?: COMPARE(a->to, b->to);
}

static int compare_calls(const void *left, const void *right)
{
	const struct context_call *a = left, *b = right;
	return COMPARE(a->context, b->context) ?: compare_branches(&a->branch, &b->branch) ?: COMPARE(a->callee_context, b->callee_context);
}

static void add_range(void *sum, const void *more)
{
	struct range_count *a = sum;
	const struct range_count *b = more;
	a->count += b->count;
	a->taken += b->taken;
	a->cycles += b->cycles;
}

static void add_sample(void *sum, const void *more)
{
	struct sample_count *a = sum;
	const struct sample_count *b = more;
	a->count += b->count;
	a->period += b->period;
}

/* Also for a struct context_call, which starts with its branch. */
static void add_branch(void *sum, const void *more)
{
	((struct branch_count *)sum)->count += ((const struct branch_count *)more)->count;
}

static void sum_neighbours(GArray *array, GCompareFunc compare,
			   void (*add)(void *sum, const void *more))
{
	size_t size = g_array_get_element_size(array), kept = 0;
	for (size_t i = 0; i < array->len; i++) {
		char *entry = array->data + i * size, *next = array->data + kept * size;
		if (kept && !compare(next - size, entry)) {
			add(next - size, entry);
		} else {
			memmove(next, entry, size);
			kept++;
		}
	}
	g_array_set_size(array, kept);
}

static void sum_equal_entries(GArray *array, GCompareFunc compare,
			      void (*add)(void *sum, const void *more))
{
	g_array_sort(array, compare);
	sum_neighbours(array, compare, add);
}

/* There can be millions. Dealt out by context first, each part is then sorted within the cache. */
static void sort_context_ranges(struct profile *profile)
{
	g_autoptr(GArray) unsorted = profile->context_ranges;
	size_t contexts = profile->contexts->len;
	g_autofree size_t *ends = g_new0(size_t, contexts + 1);
	ARRAY_FOREACH(struct range_count, range, unsorted)
		ends[range->context + 1]++;
	for (size_t i = 0; i < contexts; i++)
		ends[i + 1] += ends[i];
	profile->context_ranges = g_array_set_size(ARRAY_OF(struct range_count), unsorted->len);
	struct range_count *ranges = (struct range_count *)profile->context_ranges->data;
	ARRAY_FOREACH(struct range_count, range, unsorted)
		ranges[ends[range->context]++] = *range;
	for (size_t i = 0, start = 0; i < contexts; start = ends[i++])
		if (ends[i] > start)
			qsort(ranges + start, ends[i] - start, sizeof(*ranges), compare_ranges);
}

void profile_normalize(struct profile *profile)
{
	sum_equal_entries(profile->ranges, compare_ranges, add_range);
	sort_context_ranges(profile);
	sum_neighbours(profile->context_ranges, compare_ranges, add_range);
	sum_equal_entries(profile->samples, compare_samples, add_sample);
	sum_equal_entries(profile->context_samples, compare_samples, add_sample);
	sum_equal_entries(profile->branches, compare_branches, add_branch);
	sum_equal_entries(profile->context_calls, compare_calls, add_branch);
}
