/* Ranges from branch stacks that were counted without their binary can be anything. */
#include "tests/exporter/hand_profile.h"
#include "tests/support/outputs.h"

static void add_flat(struct profile *profile, location_t first, location_t last, uint64_t count)
{
	struct range_count range = {first, last, count, .isa = ISA_X86_64};
	g_array_append_val(profile->ranges, range);
	g_array_append_val(profile->context_ranges, range);
	struct branch_count branch = {last, first, count};
	g_array_append_val(profile->branches, branch);
}

/* The writers of one binary take the first of the modules. */
static void write_all(struct profile *profile, struct module *module)
{
	const struct {
		writer_fn *write;
		const char *path;
	} formats[] = {{write_llvm_text, "llvm"},
		       {write_gcc, "gcc"},
		       {write_bolt, "bolt"},
		       {write_folded, "folded"}};
	profile_normalize(profile);
	g_autoptr(Binaries) binaries = binaries_new(&(struct binary_search){0}, NULL);
	g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GPtrArray) modules = g_ptr_array_new();
	g_ptr_array_add(modules, module);
	struct writer_input input = {profile, binaries, modules, .warnings = warnings};
	for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
		write_with(formats[i].write, &input, formats[i].path);
}

TEST(ranges_that_fit_no_code_leave_profiles_that_their_readers_take)
{
	SHELL_OK("cp '%s' . && gcc -O2 -g -shared -fPIC -Wl,-q shop.c -o shop",
		 source_path("tests/programs/shop.c"));
	g_autoptr(Profile) profile = profile_new();
	profile_add_thread(profile, 1, 1, "");
	struct module *module = add_module(profile, "shop");
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	for (int i = 0; i < 500; i++) {
		location_t first = location_at(module->index, g_rand_int_range(random, 0, 0x2000));
		add_flat(profile, first, first + g_rand_int_range(random, 0, 300), 1);
	}
	location_t end = location_at(module->index, MAX_FILE_OFFSET), hot = locate(module, "often");
	add_flat(profile, hot, end, 1);
	add_flat(profile, end, end, 1);
	add_flat(profile, hot, hot, UINT64_C(1) << 50);
	write_all(profile, module);

	CU_ASSERT(g_str_has_prefix(SHELL_OK("llvm-profdata-19 merge --sample --text llvm"),
				   "often:"));
	CHECK_CONTAINS(SHELL_OK("gcc -O2 -c shop.c -fauto-profile=gcc -fdump-ipa-afdo=stdout"),
		       "[count: ");
	CHECK_CONTAINS(SHELL_OK("llvm-bolt-19 shop -o out --pa -p bolt 2>&1"), "non-empty");
	const char *folded = read_file("folded");
	uint64_t hottest = stacks_total(folded, "often$");
	CU_ASSERT(hottest >= UINT64_C(1) << 50);
	FOR_EACH(line, split_lines(lines_without(folded, "often ")))
		CU_ASSERT(sum_of_lines(line) <= hottest);
}
