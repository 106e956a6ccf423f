#include "exporter/autofdo/sample_profile.h"

#include "core/base/array.h"

#include <stdbool.h>
#include <string.h>

static uint64_t site_key(struct sample_site site)
{
	return (uint64_t)site.line_offset << 32 | site.discriminator;
}

static int sample_site_compare(struct sample_site a, struct sample_site b)
{
	return COMPARE(site_key(a), site_key(b));
}

static unsigned function_hash(const void *pointer)
{
	const struct sample_function *function = pointer;
	uintptr_t place = (uintptr_t)function->caller * 31 + function->site.discriminator;
	return place * 8191 + function->site.line_offset + (uintptr_t)function->name;
}

static int function_equal(const void *left, const void *right)
{
	const struct sample_function *a = left, *b = right;
	return a->name == b->name && a->caller == b->caller &&
	       !sample_site_compare(a->site, b->site);
}

static void function_free(void *pointer)
{
	struct sample_function *function = pointer;
	for (size_t i = 0; i < function->lines->len; i++) {
		struct sample_line *line = g_ptr_array_index(function->lines, i);
		g_clear_pointer(&line->targets, g_array_unref);
	}
	g_ptr_array_unref(function->lines);
	g_ptr_array_unref(function->inlinees);
	g_free(function);
}

struct sample_profile *sample_profile_new(void)
{
	struct sample_profile *profile = g_new(struct sample_profile, 1);
	*profile = (struct sample_profile){
		.functions = g_ptr_array_new(),
		.uncounted = g_hash_table_new(g_str_hash, g_str_equal),
		.names = g_string_chunk_new(4096),
		.all_functions =
			g_hash_table_new_full(function_hash, function_equal, function_free, NULL),
	};
	return profile;
}

void sample_profile_free(struct sample_profile *profile)
{
	g_hash_table_unref(profile->all_functions);
	g_hash_table_unref(profile->uncounted);
	arena_clear(&profile->kept);
	g_string_chunk_free(profile->names);
	g_ptr_array_unref(profile->functions);
	g_free(profile);
}

const char *sample_profile_name(struct sample_profile *profile, const char *name)
{
	return g_string_chunk_insert_const(profile->names, name);
}

struct sample_function *sample_profile_find(const struct sample_profile *profile,
					    struct sample_function *caller, struct sample_site site,
					    const char *name)
{
	struct sample_function wanted = {.name = name, .caller = caller, .site = site};
	return g_hash_table_lookup(profile->all_functions, &wanted);
}

struct sample_function *sample_profile_function(struct sample_profile *profile,
						struct sample_function *caller,
						struct sample_site site, const char *name)
{
	struct sample_function wanted = {.name = name, .caller = caller, .site = site};
	struct sample_function *function = g_hash_table_lookup(profile->all_functions, &wanted);
	if (function)
		return function;
	wanted.lines = g_ptr_array_new();
	wanted.inlinees = g_ptr_array_new();
	function = g_memdup2(&wanted, sizeof(wanted));
	g_hash_table_add(profile->all_functions, function);
	g_ptr_array_add(caller ? caller->inlinees : profile->functions, function);
	return function;
}

/* Returns the line at `site` or NULL, and sets `index` to where it belongs. */
static struct sample_line *seek_line(const struct sample_function *function,
				     struct sample_site site, size_t *index)
{
	struct sample_line **lines = (struct sample_line **)function->lines->pdata;
	size_t count = function->lines->len;
	*index = ARRAY_PARTITION(i, count, site_key(lines[i]->site) < site_key(site));
	return *index < count && site_key(lines[*index]->site) == site_key(site) ? lines[*index]
										 : NULL;
}

struct sample_line *sample_profile_line(struct sample_profile *profile,
					struct sample_function *function, struct sample_site site)
{
	size_t index;
	struct sample_line *line = seek_line(function, site, &index);
	if (!line) {
		line = arena_keep(&profile->kept, &(struct sample_line){.site = site},
				  sizeof(*line));
		g_ptr_array_insert(function->lines, (int)index, line);
	}
	return line;
}

struct sample_line *sample_function_find_line(const struct sample_function *function,
					      struct sample_site site)
{
	return seek_line(function, site, &(size_t){0});
}

struct sample_target *sample_line_target(struct sample_line *line, const char *name)
{
	if (!line->targets)
		line->targets = ARRAY_OF(struct sample_target);
	ARRAY_FOREACH(struct sample_target, target, line->targets)
		if (target->name == name)
			return target;
	struct sample_target target = {name, 0};
	g_array_append_val(line->targets, target);
	return &g_array_index(line->targets, struct sample_target, line->targets->len - 1);
}

static int hottest_target_first(const void *left, const void *right)
{
	const struct sample_target *a = left, *b = right;
	return COMPARE(b->count, a->count) ?: strcmp(a->name, b->name);
}

static int inlinees_by_site(const void *left, const void *right)
{
	const struct sample_function *const *a = left, *const *b = right;
	return sample_site_compare((*a)->site, (*b)->site) ?: strcmp((*a)->name, (*b)->name);
}

static int hottest_function_first(const void *left, const void *right)
{
	const struct sample_function *const *a = left, *const *b = right;
	return COMPARE((*b)->total, (*a)->total) ?: strcmp((*a)->name, (*b)->name);
}

static void sort_function(void *pointer, G_GNUC_UNUSED void *unused)
{
	struct sample_function *function = pointer;
	for (size_t i = 0; i < function->lines->len; i++) {
		struct sample_line *line = g_ptr_array_index(function->lines, i);
		if (line->targets)
			g_array_sort(line->targets, hottest_target_first);
	}
	g_ptr_array_sort(function->inlinees, inlinees_by_site);
	g_ptr_array_foreach(function->inlinees, sort_function, NULL);
}

void sample_profile_sort(struct sample_profile *profile)
{
	g_ptr_array_sort(profile->functions, hottest_function_first);
	g_ptr_array_foreach(profile->functions, sort_function, NULL);
}
