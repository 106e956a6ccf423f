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
	machine_map(machine, (struct who){1, 1, time},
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
	struct who parent = {1, 1, 20};
	map(10, "a", (struct extent){0x1000, 0x1000, 0});
	machine_fork(machine, (struct who){1, 2, 20}, parent);
	machine_fork(machine, (struct who){3, 3, 20}, parent);
	map(30, "b", (struct extent){0x2000, 0x1000, 0});
	machine_exec(machine, (struct who){3, 3, 40}, "new");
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
