#include "core/profile/profile.h"
#include "tests/support/check.h"

TEST(a_module_is_its_build_id_or_else_its_path)
{
	g_autoptr(Profile) profile = profile_new();
	struct modules *modules = &profile->modules;
	struct build_id none = {0}, one = {2, {1, 2}}, padded = {20, {1, 2}}, other = {2, {1, 3}};
	struct module *first = modules_intern(modules, "/a", &one);
	CU_ASSERT_PTR_EQUAL(modules_intern(modules, "/moved", &padded), first);
	CU_ASSERT_PTR_NOT_EQUAL(modules_intern(modules, "/a", &other), first);
	struct module *plain = modules_intern(modules, "/a", &none);
	CU_ASSERT_PTR_NOT_EQUAL(plain, first);
	CU_ASSERT_PTR_EQUAL(modules_intern(modules, "/a", &none), plain);
	CHECK_TEXT(until_test_ends(build_id_text(&one)), "0102");
}

TEST(normalizing_sorts_and_sums)
{
	g_autoptr(Profile) profile = profile_new();
	struct branch_count branches[] = {{8, 4, 1}, {4, 12, 2}, {8, 4, 5}, {8, 0, 7}};
	g_array_append_vals(profile->branches, branches, G_N_ELEMENTS(branches));
	profile_normalize(profile);
	struct branch_count expected[] = {{4, 12, 2}, {8, 0, 7}, {8, 4, 6}};
	REQUIRE(profile->branches->len == G_N_ELEMENTS(expected));
	CU_ASSERT(!memcmp(profile->branches->data, expected, sizeof(expected)));
}

static int compare_ranges(const void *left, const void *right)
{
	const struct range_count *a = left, *b = right;
	return COMPARE(a->context, b->context) ?: COMPARE(a->first, b->first) ?:
	       COMPARE(a->last, b->last) ?: COMPARE(a->isa, b->isa);
}

/* Values of every magnitude, of which the small ones repeat. */
static uint64_t random_key(GRand *random, int bits)
{
	uint64_t value = (uint64_t)g_rand_int(random) << 32 | g_rand_int(random);
	return value >> g_rand_int_range(random, g_rand_boolean(random) ? 62 : 64 - bits, 64);
}

TEST(lists_of_any_length_are_sorted_as_by_comparing)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	for (size_t count = 1; count < 100000; count += count / 2 + 1) {
		g_autoptr(Profile) profile = profile_new();
		GArray *ranges = g_array_set_size(profile->context_ranges, count);
		ARRAY_FOREACH(struct range_count, range, ranges)
			*range = (struct range_count){random_key(random, 64),
						      random_key(random, 64),
						      g_rand_int(random),
						      g_rand_boolean(random),
						      random_key(random, 32),
						      1,
						      2,
						      g_rand_int(random)};
		g_autoptr(GArray) expected = g_array_copy(ranges);
		g_array_sort(expected, compare_ranges);
		profile_normalize(profile);

		const struct range_count *next = (const struct range_count *)expected->data,
					 *end = next + count;
		ARRAY_FOREACH(const struct range_count, range, ranges) {
			struct range_count sum = {0};
			for (; next < end && !compare_ranges(next, range); next++) {
				sum.count += next->count;
				sum.taken += next->taken;
				sum.nanoseconds += next->nanoseconds;
				sum.cycles += next->cycles;
			}
			REQUIRE(range->count == sum.count && range->taken == sum.taken &&
				range->cycles == sum.cycles &&
				range->nanoseconds == sum.nanoseconds);
		}
		CU_ASSERT(next == end);
	}
}
