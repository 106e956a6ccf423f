/* Runs our LLVM writer and llvm-profgen on the counts of one binary, which is module 1. */
#pragma once

#include "core/base/table.h"
#include "exporter/common/writer.h"
#include "tests/programs/parts.h"

#include <inttypes.h>

static inline struct profile *profile_of(const char *binary)
{
	struct profile *profile = profile_new();
	modules_intern(&profile->modules, binary, &(struct build_id){0});
	profile->is_whole = true;
	return profile;
}

static inline void add_range(struct profile *profile, uint64_t first, uint64_t last, uint64_t count)
{
	struct range_count range = {location_at(1, first), location_at(1, last), count,
				    .isa = ISA_A64};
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

/* Reads one binary's counts in the `ranges` format. */
static inline struct profile *parse_ranges(const char *binary, const char *ranges)
{
	struct profile *profile = profile_of(binary);
	g_auto(GStrv) lines = g_strsplit_set(ranges, "\n", 0);
	for (char **line = lines; *line; line++) {
		const char *dash = strchr(*line, '-'), *colon = strchr(*line, ':');
		if (!g_ascii_isxdigit(**line) || !dash || !colon)
			continue;
		uint64_t count = g_ascii_strtoull(colon + 1, NULL, 10);
		if (dash[1] == '>')
			add_branch(profile, hex(*line), hex(dash + 2), count);
		else
			add_range(profile, hex(*line), hex(dash + 1), count);
	}
	profile_normalize(profile);
	return profile;
}

/* llvm-profgen counts entries by their branches, so it gets one from outside wherever one lacks. */
static inline GArray *branches_with_arrivals(const struct profile *profile)
{
	GArray *branches = g_array_copy(profile->branches);
	struct location_counts arrivals;
	location_counts_init(&arrivals);
	ARRAY_FOREACH(struct branch_count, branch, profile->branches)
		location_counts_get(&arrivals, branch->to)->count += branch->count;
	ARRAY_FOREACH(struct range_count, range, profile->ranges) {
		uint64_t *left = &location_counts_get(&arrivals, range->first)->count;
		uint64_t seen = MIN(*left, range->count);
		struct branch_count branch = {NOWHERE, range->first, range->count - seen};
		*left -= seen;
		if (branch.count)
			g_array_append_val(branches, branch);
	}
	location_counts_clear(&arrivals);
	return branches;
}

/* Returns the llvm-profgen command that reads these counts. */
static inline const char *profgen_on(const struct profile *profile)
{
	const char *binary = modules_at(&profile->modules, 1)->path;
	uint64_t bias = code_bias(binary);
	g_autoptr(GString) counts = g_string_new("");
	g_string_append_printf(counts, "%u\n", profile->ranges->len);
	ARRAY_FOREACH(struct range_count, range, profile->ranges)
		g_string_append_printf(counts, "%" PRIx64 "-%" PRIx64 ":%" PRIu64 "\n",
				       location_offset(range->first) + bias,
				       location_offset(range->last) + bias, range->count);
	g_autoptr(GArray) branches = branches_with_arrivals(profile);
	g_string_append_printf(counts, "%u\n", branches->len);
	ARRAY_FOREACH(struct branch_count, branch, branches)
		g_string_append_printf(counts, "%" PRIx64 "->%" PRIx64 ":%" PRIu64 "\n",
				       branch->from ? location_offset(branch->from) + bias : 0,
				       branch->to ? location_offset(branch->to) + bias : 0,
				       branch->count);
	write_file("counts", counts->str);
	return text("llvm-profgen-19 --binary='%s' --unsymbolized-profile=counts --use-offset=0",
		    binary);
}

static inline void check_same_text(const char *ours, const char *profgen)
{
	REQUIRE(ours && *ours);
	write_file("ours.txt", ours);
	SHELL_OK("%s --format=text -o theirs.txt", profgen);
	CHECK_TEXT(shell("diff theirs.txt ours.txt 2>&1").out, "");
}

/*
 * The last section holds the checksums of probes. llvm-profgen lists them in the order of a hash
 * table, so there only the size is compared, and what LLVM reads from it.
 */
static inline void check_same_bytes(const char *profgen)
{
	SHELL_OK("%s --populate-profile-symbol-list -o theirs.prof", profgen);
	const char *sections =
		SHELL_OK("llvm-profdata-19 show --sample --show-sec-info-only theirs.prof");
	const char *last = capture(sections, "^FunctionMetadata.*Offset: ([1-9]\\d*)");
	CHECK_TEXT(shell("cmp -n %s theirs.prof ours.prof 2>&1", last).out, "");
	CHECK_TEXT(SHELL_OK("wc -c <ours.prof"), SHELL_OK("wc -c <theirs.prof"));
	CHECK_TEXT(shell("llvm-profdata-19 merge --sample --text ours.prof | diff - ours.txt").out,
		   "");
}

/* Leaves ours.txt and ours.prof, and returns the first. `arguments` name the input. */
static inline const char *check_export(const char *arguments, const char *binary)
{
	const char *export = text("trace2prof export %s --binary '%s'", arguments, binary);
	g_autoptr(Profile) profile = parse_ranges(binary, SHELL_OK("%s -f ranges -o -", export));
	const char *profgen = profgen_on(profile);
	const char *ours = SHELL_OK("%s -f llvm-text -o -", export);
	check_same_text(ours, profgen);
	SHELL_OK("%s -f llvm -o ours.prof", export);
	check_same_bytes(profgen);
	return ours;
}
