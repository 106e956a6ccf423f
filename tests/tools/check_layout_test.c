/* tools/check_layout.py, on made-up trees. */
#include "tests/support/outputs.h"

/* Writes a source file that includes these headers. */
static void add(const char *path, const char *headers)
{
	g_mkdir_with_parents(until_test_ends(g_path_get_dirname(path)), 0777);
	write_file(path, replaced(headers, "(\\S+) ?", "#include \"\\1\"\n"));
}

static void add_clean_tree(void)
{
	add("docs/architecture.md", "`core/base/` `decoder/graph/` `decoder/pt/` `exporter/gcc/`");
	add("core/base/error.h", "");
	add("decoder/graph/block.h", "core/base/error.h");
	add("decoder/pt/packets.h", "decoder/graph/block.h");
	add("decoder/pt/flow.h", "packets.h");
	add("exporter/gcc/afdo.h", "core/base/error.h generated.h");
}

static struct result check_layout(void)
{
	return shell("'%s' .", source_path("tools/check_layout.py"));
}

static const char *faults(void)
{
	struct result result = check_layout();
	CHECK_EQUAL(result.status, 1);
	CHECK_TEXT(result.err, "");
	return result.out;
}

TEST(a_clean_tree_passes)
{
	add_clean_tree();
	struct result result = check_layout();
	CHECK_EQUAL(result.status, 0);
	CHECK_TEXT(result.out, "5 files keep to the layout\n");
}

TEST(a_circle_between_folders_fails_though_no_file_is_on_one)
{
	add_clean_tree();
	add("decoder/graph/walk.c", "decoder/pt/flow.h");
	CHECK_CONTAINS(faults(), "decoder/graph/ uses decoder/pt/");
}

TEST(a_circle_between_files_of_one_folder_fails)
{
	add_clean_tree();
	add("decoder/pt/packets.c", "decoder/pt/flow.h");
	CHECK_CONTAINS(faults(), "decoder/pt/packets uses decoder/pt/flow");
}

TEST(an_include_of_a_forbidden_stage_fails)
{
	add_clean_tree();
	add("exporter/gcc/afdo.c", "decoder/pt/flow.h");
	CHECK_TEXT(faults(),
		   "exporter/gcc/afdo.c includes decoder/pt/flow.h, which exporter/ may not use\n");
}

TEST(a_crowded_folder_and_one_without_a_job_fail)
{
	add_clean_tree();
	for (int i = 0; i < 16; i++)
		add(text("core/misc/%d.c", i), "");
	const char *found = faults();
	CHECK_CONTAINS(found, "core/misc/ has 16 source files");
	CHECK_CONTAINS(found, "does not name the job of core/misc/");
}
