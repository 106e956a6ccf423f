/* Samples are made from a trace, so that what is estimated from them can be held against it. */
#include "exporter/autofdo/estimate.h"
#include "exporter/autofdo/executed.h"
#include "library/inputs/input.h"
#include "tests/exporter/hand_profile.h"
#include "tests/programs/shop.h"

/* As hardware does, this piles all samples of a stretch of code on one of its instructions. */
static void replace_by_samples(struct profile *profile, const struct writer_input *input)
{
	struct executed code;
	REQUIRE(executed_open(&code, input, NULL));
	g_autoptr(GArray) blocks = executed_blocks(&code);
	ARRAY_FOREACH(const struct counted_block, block, blocks) {
		struct sample_count sample = {.at = location_at(code.module->index, block->start)};
		for (uint64_t at = block->start; at < block->end;
		     at += binary_instruction(code.binary, block->isa, at).length)
			sample.count += block->count;
		g_array_append_val(profile->samples, sample);
	}
	g_array_set_size(profile->ranges, 0);
	g_array_set_size(profile->branches, 0);
}

/* Writes ./exact from the trace, and ./estimated from its samples. */
static void export_both(writer_fn *writer)
{
	struct input_options options = {(const char *const[]){"perf.data", NULL},
					.decoding = {.flat = true, .workers = 1}};
	g_autoptr(Binaries) binaries = binaries_new(&options.search, NULL);
	g_autoptr(Profile) profile = profile_new();
	g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
	REQUIRE(input_decode(&options, binaries, profile, NULL, warnings, NULL));
	g_autoptr(GPtrArray) modules = g_ptr_array_new();
	for (uint32_t i = 0; i < profile->modules.list->len; i++)
		if (modules_at(&profile->modules, i)->is_program)
			g_ptr_array_add(modules, modules_at(&profile->modules, i));
	struct writer_input input = {profile, binaries, modules, .warnings = warnings};
	estimate_from_samples(profile, binaries, modules, warnings);
	write_with(writer, &input, "exact");
	CHECK_EQUAL(warnings->len, 0);

	replace_by_samples(profile, &input);
	estimate_from_samples(profile, binaries, modules, warnings);
	write_with(writer, &input, "estimated");
	REQUIRE(warnings->len == 1);
	CHECK_CONTAINS(g_ptr_array_index(warnings, 0), "it is weaker");
}

static void check_similarity(const char *compiler)
{
	record_shop(compiler);
	export_both(write_llvm_text);
	CU_ASSERT(llvm_similarity("exact", "estimated") >= 97);
}

TEST(llvm_profiles_by_line_and_by_probe_are_close_to_the_exact_ones)
{
	check_similarity(CLANG " -O2 -g -fdebug-info-for-profiling");
	/* A direct call gives its target and the callee's entries. */
	CHECK_CONTAINS(read_file("estimated"), " branchy:64000\n");
	check_similarity("clang-19 -O2 -g -fpseudo-probe-for-profiling");
}

TEST(gcc_annotates_its_blocks)
{
	record_shop(GCC " -O2 -g");
	export_both(write_gcc);
	CHECK_CONTAINS(
		SHELL_OK(GCC " -O2 -c shop.c -fauto-profile=estimated -fdump-ipa-afdo=stdout"),
		"[count: 64000]");
}

TEST(bolt_learns_which_way_a_branch_goes)
{
	record_shop(GCC " -O2 -no-pie -Wl,-q");
	export_both(write_bolt);
	SHELL_OK("$(dirname $(realpath $(command -v llvm-bolt-19)))/perf2bolt shop --pa -p "
		 "estimated -o edges");
	const char *inner = sorted_lines(lines_with(read_file("edges"), "^1 branchy .* 1 branchy"));
	char **counts = split_lines(captures(inner, "\\d+$"));
	REQUIRE(g_strv_length(counts) >= 2);
	CHECK_EQUAL(decimal(counts[0]), 64 * 125);
	CHECK_EQUAL(decimal(counts[1]), 64 * 875);
}

TEST(a_function_is_not_cold_for_want_of_a_sample_at_its_entry)
{
	write_file("divide.c", "volatile long sink;\nvoid divide(long x, long y) {\nif (x >= 0)\n"
			       "sink = x / y;\n}\nint main(void) {}\n");
	const char *clang = CLANG " -O2 -g -fdebug-info-for-profiling divide.c";
	SHELL_OK("%s -o program", clang);
	write_file("samples", text("0\n1\n%" G_GINT64_MODIFIER "x:1000\n0\n",
				   symbol_offset("program", "divide") + 4));
	const char *export = "trace2prof export samples --binary program";
	/* The division, the store's address and the store share the samples. */
	CHECK_CONTAINS(SHELL_OK("%s -f llvm-text -o -", export), ":21334\n 1: 21334\n");
	CHECK_CONTAINS(
		SHELL_OK("%s -f llvm -o out && %s -fprofile-sample-use=out -S -o -", export, clang),
		".text.hot.");
}

TEST(samples_outside_functions_and_outside_the_file_count_alone)
{
	compile("program", NESTED_PROGRAM, "-g");
	g_autoptr(Profile) profile = profile_new();
	struct module *module = add_module(profile, "program");
	location_t work = locate(module, "work");
	struct sample_count samples[] = {{location_at(module->index, 0), .count = 1},
					 {work + 8, .count = 7},
					 {location_at(module->index, MAX_FILE_OFFSET), .count = 2}};
	g_array_append_vals(profile->samples, samples, G_N_ELEMENTS(samples));
	g_autoptr(Binaries) binaries = binaries_new(&(struct binary_search){0}, NULL);
	g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
	estimate_from_samples(profile, binaries, profile->modules.list, warnings);
	write_profile(write_ranges, profile, "out");
	unsigned long start = location_offset(work);
	CHECK_CONTAINS(read_file("out"), text("3\n0-0:64\n%lx-%lx:64\nfffffffffff-fffffffffff:128\n"
					      "3\n0:1\n%lx:7\nfffffffffff:2\n0\n",
					      start, start + 24, start + 8));
}
