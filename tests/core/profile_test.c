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
