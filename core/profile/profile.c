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
	profile->sampled_ranges = ARRAY_OF(struct range_count);
	profile->function_totals = ARRAY_OF(struct function_total);
	profile->call_totals = ARRAY_OF(struct call_total);
	profile->selections = g_ptr_array_new_with_free_func(g_free);
	return profile;
}

void profile_free(struct profile *profile)
{
	modules_clear(&profile->modules);
	GArray *arrays[] = {
		profile->ranges,	  profile->branches,	    profile->samples,
		profile->threads,	  profile->contexts,	    profile->context_ranges,
		profile->context_calls,	  profile->context_samples, profile->sampled_ranges,
		profile->function_totals, profile->call_totals};
	for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
		g_array_unref(arrays[i]);
	g_ptr_array_unref(profile->selections);
	g_free(profile->event);
	g_free(profile);
}

void profile_add_selection(struct profile *profile, const char *options)
{
	GPtrArray *all = profile->selections;
	size_t index = ARRAY_PARTITION(i, all->len, strcmp(all->pdata[i], options) < 0);
	if (!*options || (index < all->len && g_str_equal(all->pdata[index], options)))
		return;
	g_ptr_array_insert(all, index, g_strdup(options));
	g_ptr_array_set_size(all, MIN(all->len, MAX_SELECTIONS));
}

uint32_t profile_add_thread(struct profile *profile, int32_t pid, int32_t tid, const char *name)
{
	struct thread thread = {pid, tid, .name = g_strdup(name)};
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
