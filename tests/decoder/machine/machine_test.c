#include "decoder/machine/machine.h"

#include <inttypes.h>

#include "tests/support/check.h"

static struct modules modules;
static struct machine *machine;

static void begin_machine(void)
{
	if (machine) {
		machine_free(machine);
		modules_clear(&modules);
	}
	modules_init(&modules);
	machine = machine_new(&modules, NULL);
}

static void map(kernel_time_t time, const char *path, struct extent extent)
{
	machine_map(machine, (struct sample_id){1, 1, time},
		    modules_intern(&modules, path, &(struct build_id){0}), extent);
}

static const char *code_at(int32_t tid, kernel_time_t time, uint64_t address)
{
	const struct mapping *mapping =
		space_find(task_space(machine_task(machine, tid, time), time), address);
	return mapping ? text("%s+%" PRIx64, mapping->module->path,
			      mapping_offset(mapping, address))
		       : "";
}

TEST(a_mapping_replaces_only_what_it_overlaps_and_only_from_its_time)
{
	begin_machine();
	map(10, "a", (struct extent){0x1000, 0x3000, 0x100});
	map(10, "b", (struct extent){0x4000, 0x1000, 0});
	map(20, "c", (struct extent){0x2000, 0x1000, 0});
	map(30, "d", (struct extent){0x2800, 0x2000, 0});
	machine_seal(machine);
	CHECK_TEXT(code_at(1, 19, 0x2000), "a+1100");
	CHECK_TEXT(code_at(1, 20, 0x1fff), "a+10ff");
	CHECK_TEXT(code_at(1, 20, 0x2000), "c+0");
	CHECK_TEXT(code_at(1, 20, 0x3000), "a+2100");
	CHECK_TEXT(code_at(1, 30, 0x3000), "d+800");
	CHECK_TEXT(code_at(1, 30, 0x4800), "b+800");
	CHECK_TEXT(code_at(1, 30, 0xfff), "");
	CHECK_TEXT(code_at(1, 30, 0x5000), "");
	CHECK_EQUAL(machine_stable_until(machine, 20), 29);
	CHECK_EQUAL(machine_code_since(machine, 1, 29), 20);
}

TEST(new_addresses_and_the_same_code_again_make_no_new_version)
{
	begin_machine();
	map(10, "a", (struct extent){0x1000, 0x3000, 0});
	map(20, "a", (struct extent){0x2000, 0x1000, 0x1000});
	map(30, "b", (struct extent){0x8000, 0x1000, 0});
	machine_seal(machine);
	CHECK_TEXT(code_at(1, 10, 0x8000), "b+0");
	CHECK_EQUAL(machine_stable_until(machine, 0), UINT64_MAX);
}

TEST(threads_share_mappings_forks_copy_them_and_an_exec_drops_them)
{
	begin_machine();
	struct sample_id parent = {1, 1, 20};
	map(10, "a", (struct extent){0x1000, 0x1000, 0});
	machine_fork(machine, (struct sample_id){1, 2, 20}, parent);
	machine_fork(machine, (struct sample_id){3, 3, 20}, parent);
	map(30, "b", (struct extent){0x2000, 0x1000, 0});
	machine_exec(machine, (struct sample_id){3, 3, 40}, "new");
	machine_seal(machine);
	CHECK_TEXT(code_at(2, 30, 0x2000), "b+0");
	CHECK_TEXT(code_at(3, 30, 0x2000), "");
	CHECK_TEXT(code_at(3, 39, 0x1000), "a+0");
	CHECK_TEXT(code_at(3, 40, 0x1000), "");
	CHECK_TEXT(machine_task(machine, 3, 40)->name, "new");
	CHECK_TEXT(code_at(99, 40, 0x1000), "");
}

TEST(a_mapping_cannot_wrap_around)
{
	begin_machine();
	map(10, "a", (struct extent){UINT64_MAX - 0xfff, UINT64_MAX, UINT64_MAX});
	machine_seal(machine);
	CHECK_TEXT(code_at(1, 10, UINT64_MAX - 0xfff), "a+0");
	CHECK_TEXT(code_at(1, 10, 0), "");
}

enum {
	PAGES = 64,
	VERSIONS = 300
};

TEST(every_version_keeps_its_own_mappings)
{
	begin_machine();
	const char *expected[VERSIONS + 1][PAGES] = {0};
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	map(1, "all", (struct extent){0, PAGES, 0});
	for (int time = 2; time <= VERSIONS; time++) {
		int start = g_rand_int_range(random, 0, PAGES);
		int size = g_rand_int_range(random, 1, MIN(PAGES - start, 9) + 1);
		map(time, text("%d", time), (struct extent){start, size, 0});
		memcpy(expected[time], expected[time - 1], sizeof(*expected));
		for (int i = 0; i < size; i++)
			expected[time][start + i] = text("%d+%x", time, i);
	}
	machine_seal(machine);
	for (int time = 1; time <= VERSIONS; time++)
		for (int page = 0; page < PAGES; page++)
			CHECK_TEXT(code_at(1, time, page),
				   expected[time][page] ?: text("all+%x", page));
}
