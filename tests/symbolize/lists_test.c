/* The text files that name code read the same however they were saved. */
#include "symbolize/jit/perf_map.h"
#include "symbolize/kernel/kallsyms.h"
#include "symbolize/locate/search.h"
#include "tests/support/shell.h"

static const char *const filters[] = {
	"cat",
	"sed 's/$/\\r/'",
	"tr '\\n' '\\r'",
	"sed '1s/^/\\xef\\xbb\\xbf/'",
	"iconv -t UTF-16",
	"sed 's/^/\\n  /; s/$/ \\t\\n/'",
	"sed -E 's/^(0x)?([0-9a-f]+)/\\1\\U\\2/'",
	"head -c -1",
};

static void save(const char *path, size_t way)
{
	SHELL_OK("LC_ALL=C %s <plain >%s", filters[way], path);
}

TEST(a_perf_map)
{
	write_file("plain", "a000 1f first one\n0xb000 10 second\n");
	for (size_t way = 0; way < G_N_ELEMENTS(filters); way++) {
		save("map", way);
		g_autoptr(Binary) map = perf_map_open("map", NULL);
		REQUIRE(map && binary_frame_at(map, 0xa01e) && binary_frame_at(map, 0xb000));
		CHECK_TEXT(binary_frame_at(map, 0xa01e)->function->name, "first one");
		CHECK_TEXT(binary_frame_at(map, 0xb000)->function->name, "second");
		CU_ASSERT_PTR_NULL(binary_frame_at(map, 0xa01f));
	}
}

TEST(a_perf_map_without_a_valid_line_is_refused)
{
	write_file("map", "a000,1f,first\n");
	g_autoptr(GError) error = NULL;
	REQUIRE(!perf_map_open("map", &error));
	CHECK_TEXT(error->message, "map has no line of the form \"ADDRESS SIZE NAME\"");
}

TEST(kallsyms)
{
	write_file("plain", "ffffffff81000000 T _text\nffffffff82000000 D _edata\n"
			    "ffffffffc0001000 t probe\t[driver]\nffffffff81000abc  t\tlast\n");
	for (size_t way = 0; way < G_N_ELEMENTS(filters); way++) {
		save("list", way);
		struct kallsyms *list = kallsyms_read("list", NULL);
		REQUIRE(list && kallsyms_of(list, "driver"));
		CHECK_EQUAL(kallsyms_address(list, "_text"), 0xffffffff81000000);
		CHECK_EQUAL(kallsyms_address(list, "last"), 0xffffffff81000abc);
		CHECK_EQUAL(list->data_end, 0xffffffff82000000);
		CHECK_TEXT(g_array_index(kallsyms_of(list, "driver"), struct kallsym, 0).name,
			   "probe");
		kallsyms_free(list);
	}
}

TEST(kallsyms_that_hides_its_addresses_says_so)
{
	write_file("plain", "0000000000000000 T _text\n");
	for (size_t way = 0; way < G_N_ELEMENTS(filters); way++) {
		save("list", way);
		g_autoptr(GError) error = NULL;
		REQUIRE(!kallsyms_read("list", &error));
		CHECK_CONTAINS(error->message, "only root may read");
	}
}

TEST(the_index_of_a_binary_cache)
{
	write_file("plain", "0xaabb000000000000000000000000000000000000=system/lib a.so\n");
	for (size_t way = 0; way < G_N_ELEMENTS(filters); way++) {
		save("build_id_list", way);
		g_autofree char *path = binary_cache_find(".", &(struct build_id){2, {0xaa, 0xbb}});
		CHECK_TEXT(path ?: "", "./system/lib a.so");
	}
}
