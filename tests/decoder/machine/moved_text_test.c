/* Code that a process moved to other memory counts as it does where it stayed in its file. */
#include "tests/decoder/perf/sampling.h"
#include "tests/programs/parts.h"
#include "tests/support/labels.h"

#include <sys/mman.h>

#define PROGRAMS "tests/decoder/machine/programs/"

enum {
	PAGE = 0x1000,
	HUGE_PAGE = 0x200000,
	BASE = 0x40000000,
};

static const uint64_t start = PAGE, end = PAGE + 3L * HUGE_PAGE; /* of the server's code */

static const char *crunches_after(const char *how)
{
	SHELL_OK("trace2prof record --emulate -- ./mover %s", how);
	return lines_with(own_totals(SHELL_OK("trace2prof export -f folded -o -")), "crunch");
}

TEST(a_trace_follows_moved_code_but_not_into_an_unloaded_library)
{
	const char *crunch = source_path(PROGRAMS "crunch.c");
	SHELL_OK("for name in linked plugin; do " GCC
		 " -O1 -shared -fPIC -DCRUNCH=${name}_crunch '%s' -o lib$name.so || exit; done",
		 crunch);
	SHELL_OK(GCC " -O1 -DCRUNCH=own_crunch '%s' '%s' -L. -llinked -Wl,-rpath,\"$PWD\" -o mover",
		 crunch, source_path(PROGRAMS "mover.c"));
	const char *expected = crunches_after("plain");
	CHECK_CONTAINS(expected, "own_crunch ");
	CHECK_CONTAINS(expected, "linked_crunch ");
	const char *ways[] = {"anonymous", "memfd", "mremap"};
	for (size_t i = 0; i < G_N_ELEMENTS(ways); i++)
		CHECK_TEXT(crunches_after(ways[i]), expected);

	expected = crunches_after("plugin");
	CHECK_CONTAINS(expected, "plugin_crunch ");
	CHECK_TEXT(crunches_after("jit"), expected);
}

/*
 * In ./server, `first`, `middle` and `last` take a page, three huge pages less two pages, and a
 * page. Its code begins after one page, both in the file and in memory.
 */
static void build_server(void)
{
	write_file("server.s", text(".globl first\nfirst: .zero %d\nmiddle: .zero %d\n"
				    "last: .zero %d\n.data\n.zero 8\n.bss\n.zero 0x20000\n",
				    PAGE, 3 * HUGE_PAGE - 2 * PAGE, PAGE));
	SHELL_OK(GCC " -nostdlib -shared -Wl,-z,max-page-size=%d,-z,separate-code,-e,first "
		     "server.s -o server",
		 PAGE);
	SHELL_OK("touch -d yesterday server");
}

static void map_at(uint64_t time, const char *path, uint64_t from, uint64_t to)
{
	perf_mmap(at(0, time), (struct perf_map){path, BASE + from, to - from, from, NULL});
}

static void map_data(uint64_t from, uint64_t offset)
{
	perf_mmap_with(at(0, 0), (struct perf_map){"/server", BASE + from, PAGE, offset, NULL},
		       PROT_READ, PERF_RECORD_MISC_MMAP_DATA);
}

static void begin(void)
{
	perf_begin((struct perf_layout){.type = PERF_TYPE_SOFTWARE});
}

static bool names(uint64_t offset, const char *function)
{
	sample_at(BASE + offset);
	perf_save("perf.data");
	return g_str_equal(folded("").out, text("%s:1", function));
}

TEST(in_a_running_process_the_neighbours_show_the_file)
{
	build_server();
	const char *memories[] = {"//anon", "/anon_hugepage (deleted)", "/memfd:text (deleted)",
				  "/huge/libhugetlbfs.tmp.x (deleted)"};
	for (size_t i = 0; i < G_N_ELEMENTS(memories); i++) {
		begin();
		if (i % 2)
			map_at(0, "/server", start, HUGE_PAGE);
		map_at(0, memories[i], HUGE_PAGE, 2L * HUGE_PAGE);
		map_at(0, memories[i], 2L * HUGE_PAGE, 3L * HUGE_PAGE);
		if (i != 1)
			map_at(0, "/server", 3L * HUGE_PAGE, end);
		CU_ASSERT(names(2L * HUGE_PAGE + 4, "middle"));
	}
	/* If all was moved, only mappings of data are left. */
	begin();
	map_data(0, 0);
	map_at(0, "//anon", start, end);
	map_data(end, end);
	CU_ASSERT(names(end - 4, "last"));

	begin();
	map_at(0, "/server", 3L * HUGE_PAGE, end);
	map_at(0, "//anon", end, end + PAGE);
	CU_ASSERT(!names(end + 4, "last"));
	CHECK_LACKS(shell("trace2prof export --symfs . -f ranges -o -").out, "/server");

	/* This is the file's last mapping, which in a small file can have offset 0 too. */
	begin();
	map_data(0, 0);
	map_at(0, "//anon", start, start + PAGE);
	CU_ASSERT(!names(start + 4, "first"));
}

TEST(a_library_that_can_be_unloaded_keeps_only_all_its_huge_pages)
{
	build_server();
	for (uint64_t pages = 1; pages <= 2; pages++) {
		begin_samples(false);
		map_at(12, "/server", start, end);
		map_at(13, "//anon", HUGE_PAGE, (1 + pages) * HUGE_PAGE);
		CHECK_EQUAL(names(HUGE_PAGE, "middle"), pages == 2);
	}
}

TEST(code_that_a_program_makes_in_its_own_data_is_jit_code)
{
	build_server();
	begin();
	perf_exec(at(0, 10), "server");
	map_at(11, "/server", start, end + 16L * PAGE);
	map_at(12, "//anon", end + 8L * PAGE, end + 9L * PAGE);
	write_file("map", text("%" G_GINT64_MODIFIER "x 8 made\n", BASE + end + 8L * PAGE));
	SHELL_OK("install -D map tmp/perf-100.map");
	CU_ASSERT(names(end + 8L * PAGE, "made"));
}

TEST(a_program_without_a_path_is_supplied_by_name_or_by_its_size)
{
	build_server();
	const char *paths[] = {"/memfd:server (deleted)", "/memfd: (deleted)", "/tmp/#7 (deleted)"};
	for (size_t i = 0; i < 2 * G_N_ELEMENTS(paths); i++) {
		bool has_its_size = i % 2, has_its_name = i < 2;
		begin();
		perf_exec(at(0, 10), "3");
		map_at(11, paths[i / 2], start, has_its_size ? end : end - PAGE);
		CU_ASSERT(!names(start, "first"));
		CHECK_CONTAINS(folded("").err, "with --binary");
		CHECK_EQUAL(g_str_equal(folded("--binary server").out, "first:1"),
			    has_its_size || has_its_name);
	}
}
