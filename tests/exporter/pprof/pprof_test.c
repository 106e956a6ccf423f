/* Every profile here is judged by what `go tool pprof` reads in it. */
#include "tests/exporter/hand_profile.h"
#include "tests/support/outputs.h"

/* Writes the profile, and removes the binaries, which pprof must not need. */
static void save(struct profile *profile)
{
	bool has_dwarf = !shell("grep -qF .debug_info program").status;
	const char *warnings = write_profile(write_pprof, profile, "out");
	if (has_dwarf)
		CHECK_TEXT(warnings, "");
	else
		CHECK_CONTAINS(warnings, "program has no debug information");
	SHELL_OK("gzip -t <out && rm -f program library");
}

/* Returns a report without its padding, and with the working directory left out of paths. */
static const char *pprof(const char *options)
{
	struct result result = shell("go tool pprof %s out", options);
	CHECK_EQUAL(result.status, 0);
	CHECK_TEXT(result.err, "");
	const char *folder = until_test_ends(g_get_current_dir());
	/* A newer pprof prints a column after the line. */
	const char *out = replaced(result.out, "(:\\d+):0 s=", "\\1 s=");
	return unpadded(replaced(out, text("\\Q%s/\\E", folder), ""));
}

/* `main` runs 2 instructions, and calls `work` 10 times from line 13 and once from line 14. */
static struct profile *nested_profile(const char *flags)
{
	compile("program", NESTED_PROGRAM, flags);
	struct profile *profile = profile_new();
	struct module *module = add_module(profile, "program");
	module->is_program = true;
	location_t in_main = locate(module, "main"), work = locate(module, "work");
	uint32_t root = profile_add_thread(profile, 7, 8, "worker");
	add_range(profile, root, in_main, 2, 1);
	add_range(profile, profile_add_context(profile, root, CONTEXT_CALL, in_main), work, 6, 10);
	uint32_t second = profile_add_context(profile, root, CONTEXT_CALL, in_main + 4);
	add_range(profile, second, work, 2, 1);
	add_range(profile, second, work + 8, 4, 1);
	return profile;
}

TEST(each_instruction_counts_at_its_line_under_its_call_site)
{
	g_autoptr(Profile) profile = nested_profile("-g");
	save(profile);
	const char *top = pprof("-top -lines");
	CHECK_CONTAINS(top, "Type: instructions\n");
	CHECK_CONTAINS(top, "flat flat% sum% cum cum%\n"
			    "33 48.53% 48.53% 33 48.53% inner program.c:3 (inline)\n"
			    "22 32.35% 80.88% 22 32.35% work program.c:9\n"
			    "11 16.18% 97.06% 11 16.18% work program.c:7\n"
			    "1 1.47% 98.53% 61 89.71% main program.c:13\n"
			    "1 1.47% 100% 7 10.29% main program.c:14\n"
			    "0 0% 100% 33 48.53% work program.c:8\n");
	/* Go's compiler reads this column. */
	CHECK_TEXT(pprof("-top -lines -sample_index samples"),
		   replaced(top, "Type: instructions", "Type: samples"));
	/* Each of the three instructions of `inner` is one sample, though two ranges split it. */
	CHECK_EQUAL(
		count_matches(
			pprof("-traces -lines"),
			"^1 inner program.c:3 \\(inline\\)\nwork program.c:8\nmain program.c:14$"),
		3);
}

TEST(locations_have_addresses_and_functions_have_start_lines)
{
	g_autoptr(Profile) profile = nested_profile("-g");
	const struct module *module = modules_at(&profile->modules, 1);
	unsigned long work = 0x400000 + location_offset(locate(module, "work"));
	save(profile);
	const char *raw = pprof("-raw");
	CHECK_CONTAINS(raw,
		       "instructions/count[dflt] calls/count taken_branches/count samples/count\n");
	CHECK_CONTAINS(raw,
		       text("%#lx M=1 inner program.c:3 s=1\nwork program.c:8 s=5\n", work + 4));
	CHECK_LACKS(raw, "Comment");
}

static void add_call(struct profile *profile, struct branch_count branch, uint32_t context,
		     uint32_t callee_context)
{
	struct context_call call = {branch, context, callee_context};
	g_array_append_val(profile->context_calls, call);
}

TEST(calls_taken_branches_and_cycles_count_where_they_happen)
{
	g_autoptr(Profile) profile = nested_profile("-g");
	const struct module *module = modules_at(&profile->modules, 1);
	location_t in_main = locate(module, "main"), work = locate(module, "work");
	add_call(profile, (struct branch_count){in_main + 4, work, 1}, 0, 2);
	add_call(profile, (struct branch_count){in_main, work, 10}, 0, 1);
	/* A tail call enters a function, and a loop back to its start does not. */
	add_call(profile, (struct branch_count){work + 20, locate(module, "relay"), 3}, 1, 1);
	add_call(profile, (struct branch_count){work + 20, work, 500}, 1, 1);
	struct range_count *ten_runs =
		&g_array_index(profile->context_ranges, struct range_count, 1);
	ten_runs->taken = 4;
	ten_runs->cycles = 601;
	save(profile);
	const char *calls = pprof("-top -sample_index calls");
	CHECK_CONTAINS(calls, "11 78.57% 78.57% 11 78.57% work\n3 21.43% 100% 3 21.43% relay\n");
	CHECK_CONTAINS(pprof("-top -lines -sample_index taken_branches"),
		       "cum%\n4 100% 100% 4 100% work program.c:9\n");
	CHECK_CONTAINS(pprof("-top -lines -sample_index cycles"),
		       "300 49.92% 49.92% 300 49.92% inner program.c:3 (inline)\n"
		       "201 33.44% 83.36% 201 33.44% work program.c:9\n"
		       "100 16.64% 100% 100 16.64% work program.c:7\n");
}

static struct profile *sampled_profile(const char *event)
{
	struct profile *profile = nested_profile("-g");
	profile->event = g_strdup(event);
	location_t work = locate(modules_at(&profile->modules, 1), "work");
	struct sample_count samples[] = {
		{work + 4, 2, 2000, 1}, {work + 8, 1, 1000, 1}, {NOWHERE, 1, 5000, 0}};
	g_array_append_vals(profile->context_samples, samples, G_N_ELEMENTS(samples));
	return profile;
}

TEST(a_sampled_profile_counts_samples_and_their_periods)
{
	g_autoptr(Profile) timed = sampled_profile("cpu-clock:u");
	save(timed);
	CHECK_CONTAINS(pprof("-raw"), "PeriodType: cpu nanoseconds\nPeriod: 2000\nSamples:\n"
				      "samples/count cpu/nanoseconds[dflt]\n1 5000: 1\n");
	CHECK_TEXT(captures(pprof("-traces"), "^(\\d)us inner \\(inline\\)\nwork\nmain$"),
		   "2\n1\n");
	CHECK_CONTAINS(pprof("-traces"), "\n5us [unknown]\n");

	g_autoptr(Profile) counted = sampled_profile("cache-misses");
	save(counted);
	CHECK_CONTAINS(pprof("-raw"), "samples/count cache-misses/count[dflt]\n");
}

TEST(the_program_is_the_first_mapping)
{
	compile("library", "void help(void) {}", "");
	compile("program", NESTED_PROGRAM, "-g");
	g_autoptr(Profile) profile = profile_new();
	struct module *library = add_module(profile, "library");
	struct module *program = add_module(profile, "program");
	program->is_program = true;
	/* Its code lies before the segment that was mapped first. */
	library->map_start = 0x801000;
	library->map_offset = 0x1000;
	/* And the recording lacks its build id. */
	const char *library_id = until_test_ends(build_id_text(&library->build_id));
	library->build_id = (struct build_id){0};
	location_t help = locate(library, "help");
	uint32_t root = profile_add_thread(profile, 1, 1, "");
	add_range(profile, root, help, 1, 1);
	add_range(profile, root, locate(program, "main"), 1, 1);
	save(profile);
	unsigned long offset = location_offset(help);
	CHECK_CONTAINS(pprof("-raw"),
		       text("Mappings\n1: 0x400000/0x401000/0x0 program %s [FN][FL][LN][IN]\n"
			    "2: %#lx/0x802000/%#lx library %s [FN][FL][LN][IN]\n",
			    (char *)until_test_ends(build_id_text(&program->build_id)),
			    0x800000 + offset, offset, library_id));
}

TEST(samples_are_labelled_with_their_threads)
{
	g_autoptr(Profile) profile = nested_profile("-g");
	location_t work = locate(modules_at(&profile->modules, 1), "work");
	add_range(profile, profile_add_thread(profile, 0, 0, "idle\xff"), work, 1, 100);
	add_range(profile, profile_add_thread(profile, -1, -1, ""), work, 1, 200);
	save(profile);
	const char *traces = pprof("-traces");
	CHECK_CONTAINS(traces, "-\ncomm: worker\npid: 7\ntid: 8\n10 inner (inline)\n");
	CHECK_CONTAINS(traces, "-\ncomm: idle\uFFFD\npid: 0\ntid: 0\n100 work\n");
	CHECK_CONTAINS(traces, "-\n200 work\n");
	CHECK_CONTAINS(pprof("-top -tagfocus tid=8 2>&1"),
		       "accounting for 68, 18.48% of 368 total");
}

TEST(gaps_unknown_callers_and_collapsed_cycles_show)
{
	g_autoptr(Profile) profile = nested_profile("-g");
	const struct module *absent =
		modules_intern(&profile->modules, "/no/absent.so", &(struct build_id){0});
	uint32_t context = profile_add_context(profile, 0, CONTEXT_GAP, NOWHERE);
	context = profile_add_context(profile, context, CONTEXT_CALL, NOWHERE);
	context =
		profile_add_context(profile, context, CONTEXT_CALL, location_at(absent->index, 32));
	add_range(profile, context, locate(modules_at(&profile->modules, 1), "work"), 1, 5);
	profile->cycles_collapsed = true;
	save(profile);
	CHECK_CONTAINS(pprof("-traces"), "\n5 work\nabsent.so+0x20\n[unknown]\n[gap]\n-");
	CHECK_CONTAINS(pprof("-comments"), "A cycle of calls that repeats at once is shown once");
}

TEST(without_dwarf_functions_are_symbols)
{
	g_autoptr(Profile) profile = nested_profile("");
	save(profile);
	CHECK_CONTAINS(pprof("-top"),
		       "66 97.06% 97.06% 66 97.06% work\n2 2.94% 100% 68 100% main\n");
}

TEST(without_symbols_functions_are_the_offsets_of_their_starts)
{
	g_autoptr(Profile) profile = nested_profile("-fvisibility=hidden");
	unsigned long work = location_offset(locate(modules_at(&profile->modules, 1), "work"));
	SHELL_OK("aarch64-linux-gnu-strip program");
	save(profile);
	CHECK_CONTAINS(pprof("-top"), text("\n66 97.06%% 97.06%% 66 97.06%% program+%#lx\n", work));
}

TEST(names_are_demangled_and_valid_text)
{
	g_autoptr(Profile) profile = nested_profile("-fvisibility=hidden");
	SHELL_OK("aarch64-linux-gnu-objcopy --redefine-sym work=_ZN4shop4workIiEEvT_ "
		 "--redefine-sym main=$'a b;\"c\\n\\xff' program");
	save(profile);
	CHECK_CONTAINS(pprof("-traces"), "\n10 shop::work\na b;\"c\n\uFFFD\n");
	CHECK_CONTAINS(pprof("-raw"), "shop::work :0 s=0(_ZN4shop4workIiEEvT_)\n");
}

TEST(a_profile_always_gives_the_same_bytes)
{
	g_autoptr(Profile) profile = nested_profile("-g");
	add_large_thread(profile, modules_at(&profile->modules, 1), 1000);
	write_profile(write_pprof, profile, "first");
	write_profile(write_pprof, profile, "second");
	CHECK_EQUAL(shell("cmp first second").status, 0);
}

TEST(sampling_keeps_own_totals_and_outer_totals)
{
	compile("program", NESTED_PROGRAM, "-g");
	g_autoptr(Profile) profile = profile_new();
	unsigned long runs = add_large_thread(profile, add_module(profile, "program"), 110000);
	ARRAY_FOREACH(struct range_count, range, profile->context_ranges) {
		range->taken = range->count;
		range->cycles = 12 * range->count;
		location_t site = profile_context(profile, range->context)->site;
		add_call(profile, (struct branch_count){site, range->first, range->count},
			 profile_context(profile, range->context)->parent, range->context);
	}
	CHECK_CONTAINS(write_profile(write_pprof, profile, "out"), "a fair sample");
	const char *raw = SHELL_OK("go tool pprof -raw out");
	CHECK_EQUAL(sum_of_lines(captures(raw, "^ *\\d+ +(\\d+) +\\d+ +\\d+ +\\d+:")), runs);
	CHECK_EQUAL(sum_of_lines(captures(raw, "^ *\\d+ +\\d+ +(\\d+) +\\d+ +\\d+:")), runs);
	CHECK_EQUAL(sum_of_lines(captures(raw, "^ *\\d+ +\\d+ +\\d+ +(\\d+) +\\d+:")), 12 * runs);
	const char *top = pprof("-top");
	CHECK_CONTAINS(top, "so these are a fair sample of them");
	CHECK_CONTAINS(top, text("\n%lu 50.00%% 50.00%% %lu 50.00%% inner (inline)\n"
				 "%lu 50.00%% 100%% %lu 100%% work\n",
				 3 * runs, 3 * runs, 3 * runs, 6 * runs));
	CHECK_CONTAINS(top, text(" %lu 100%% main\n", 6 * runs));
}

/* With a small budget the stacks are a sample, but a hot function's instructions stay exact. */
TEST(the_disassembly_has_the_count_of_each_instruction)
{
	SHELL_OK("gcc -O1 -g -no-pie '%s' -o router && trace2prof record --emulate -- ./router",
		 source_path("tests/programs/router.c"));
	const char *budgets[] = {"", "--max-stacks 5"};
	for (size_t i = 0; i < G_N_ELEMENTS(budgets); i++) {
		SHELL_OK("trace2prof export -o out %s", budgets[i]);
		const char *listing = SHELL_OK("go tool pprof -disasm=grind router out");
		const char *counts = captures(listing, "^ *(\\d+) +\\d+ +[0-9a-f]+: ");
		CU_ASSERT(count_matches(counts, "^5025$") >= 4);
		FOR_EACH(count, split_lines(counts))
			CU_ASSERT(decimal(count) <= 5025);
	}
}
