/* What the targets for summed inputs do with a profile that was accepted. */
#pragma once

#include "core/profile/merge.h"
#include "core/profile/stored/stored.h"
#include "exporter/formats.h"
#include "library/inputs/modules.h"
#include "library/inputs/ranges.h"
#include "tests/core/profile/stored_read.h"

/* Returns NULL if the writer refuses. */
static inline GString *written(writer_fn *write, const struct profile *profile)
{
	g_autoptr(Binaries) binaries = binaries_new(&(struct binary_search){0}, NULL);
	g_autoptr(GPtrArray) modules = modules_that_ran(profile);
	g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
	struct writer_input input = {profile, binaries, modules, .warnings = warnings,
				     .max_stacks = 8};
	g_autoptr(GString) out = g_string_new("");
	return write(&input, out, NULL) ? g_steal_pointer(&out) : NULL;
}

static inline void check_counts_read_back(const struct profile *sum)
{
	g_autoptr(GString) counts = written(format_named("counts", NULL)->write, sum);
	g_autoptr(Profile) copy = profile_new();
	g_assert(stored_read(cursor_over(counts->str, counts->len), copy, NULL));
	g_autoptr(GString) again = written(format_named("counts", NULL)->write, copy);
	g_assert(g_string_equal(counts, again));
}

/* No path may add a binary, or hide its own. */
static inline void check_ranges_read_back(const struct profile *sum)
{
	g_autoptr(GString) text = written(write_ranges, sum);
	if (!text)
		return;
	g_autoptr(Profile) copy = profile_new();
	g_autoptr(GBytes) bytes = g_bytes_new_static(text->str, text->len);
	g_assert(ranges_text_parse(bytes, NULL, copy, NULL));
	g_autoptr(GPtrArray) ran = modules_that_ran(sum);
	for (uint32_t i = 1; i < copy->modules.list->len; i++) {
		bool is_known = false;
		for (size_t j = 0; j < ran->len; j++)
			is_known |= g_str_equal(((struct module *)ran->pdata[j])->path,
						modules_at(&copy->modules, i)->path);
		g_assert(is_known);
	}
}

/* The writers would look for whatever file the input names. */
static inline void forget_files(struct profile *sum)
{
	for (uint32_t i = 0; i < sum->modules.list->len; i++) {
		struct module *module = modules_at(&sum->modules, i);
		g_free(module->path);
		module->path = g_strdup("[none]");
		module->build_id = (struct build_id){0};
		module->is_dump = module->is_kernel = false;
	}
}

/* Sums two readings of one input, and writes that in each format that needs no binaries. */
static inline void check_summed(struct profile *first, struct profile *second, uint64_t weight)
{
	g_autoptr(Profile) sum = profile_new();
	g_autoptr(Merge) merge = merge_new(sum);
	if (!merge_add(merge, first, 1, NULL) ||
	    (weight && !merge_add(merge, second, weight, NULL)))
		return;
	merge_finish(merge);
	check_counts_read_back(sum);
	check_ranges_read_back(sum);
	forget_files(sum);
	g_autoptr(GString) folded = written(write_folded, sum);
	g_autoptr(GString) pprof = written(write_pprof, sum);
	g_assert(!folded == !pprof);
}
