/* Runs our LLVM writer and llvm-profgen on the counts of one binary, which is module 1. */
#pragma once

#include "exporter/writer.h"
#include "tests/symbolize/programs.h"

#include <inttypes.h>

static inline struct profile *profile_of(const char *binary)
{
	struct profile *profile = profile_new();
	modules_intern(&profile->modules, binary, &(struct build_id){0});
	return profile;
}

static inline void add_range(struct profile *profile, uint64_t first, uint64_t last, uint64_t count)
{
	struct range_count range = {location_at(1, first), location_at(1, last), count, ISA_A64, 0};
	g_array_append_val(profile->ranges, range);
}

/* A target of 0 is outside the binary. */
static inline void add_branch(struct profile *profile, uint64_t from, uint64_t to, uint64_t count)
{
	struct branch_count branch = {location_at(1, from), to ? location_at(1, to) : NOWHERE,
				      count};
	g_array_append_val(profile->branches, branch);
}

/* Returns NULL on failure. */
static inline const char *our_text(const struct profile *profile, GError **error)
{
	g_autoptr(Binaries) binaries = binaries_new(&(struct binary_search){0}, NULL);
	g_autoptr(GPtrArray) modules = g_ptr_array_new();
	g_ptr_array_add(modules, modules_at(&profile->modules, 1));
	g_autoptr(GString) out = g_string_new("");
	g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
	struct writer_input input = {
		.profile = profile, .binaries = binaries, .modules = modules, .warnings = warnings};
	return write_llvm_text(&input, out, error) ? text("%s", out->str) : NULL;
}

static inline void check_equals_profgen(const char *ours, const struct profile *profile)
{
	const char *binary = modules_at(&profile->modules, 1)->path;
	uint64_t bias = code_bias(binary);
	g_autoptr(GString) counts = g_string_new("");
	g_string_append_printf(counts, "%u\n", profile->ranges->len);
	ARRAY_FOREACH(struct range_count, range, profile->ranges)
		g_string_append_printf(counts, "%" PRIx64 "-%" PRIx64 ":%" PRIu64 "\n",
				       location_offset(range->first) + bias,
				       location_offset(range->last) + bias, range->count);
	g_string_append_printf(counts, "%u\n", profile->branches->len);
	ARRAY_FOREACH(struct branch_count, branch, profile->branches)
		g_string_append_printf(counts, "%" PRIx64 "->%" PRIx64 ":%" PRIu64 "\n",
				       location_offset(branch->from) + bias,
				       branch->to ? location_offset(branch->to) + bias : 0,
				       branch->count);
	write_file("counts", counts->str);
	REQUIRE(ours && *ours);
	write_file("ours", ours);
	SHELL_OK("llvm-profgen-19 --binary='%s' --unsymbolized-profile=counts --use-offset=0 "
		 "--format=text -o theirs",
		 binary);
	CHECK_TEXT(shell("diff theirs ours 2>&1").out, "");
}
