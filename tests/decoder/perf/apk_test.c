/* Where the libraries of an Android app are found. */
#include "tests/decoder/perf/sampling.h"

#define MEMBER "lib/arm64-v8a/library"
#define HELPER "sync on helper/100 N"

/* Moves `library` into ./base.apk, and returns its mapping as simpleperf records it. */
static struct perf_map pack_library(void)
{
	struct perf_map map = library();
	SHELL_OK("rm -f base.apk && mkdir -p lib/arm64-v8a && mv library " MEMBER
		 " && seq 1000 > classes.dex && "
		 "zip -q base.apk classes.dex && zip -q -0 base.apk " MEMBER
		 " && echo comment | zip -qz base.apk && rm -r lib");
	map.path = "/base.apk!/" MEMBER;
	return map;
}

static void trace_library(struct perf_map map)
{
	etm_begin((struct etm_setup){0});
	perf_exec(at(0, 10), "app");
	perf_mmap(at(0, 11), map);
	etm_write(at(0, 20), HELPER);
}

TEST(a_library_is_read_from_the_apk_that_its_path_names)
{
	trace_library(pack_library());
	CHECK_TEXT(CHECK_COUNTS("helper-helper:1"), "");
	CHECK_STACKS("helper:1");
	SHELL_OK("mv base.apk release.apk");
	CHECK_COUNTS_WITH("--binary 'release.apk!/" MEMBER "'", "helper-helper:1");
}

TEST(a_mapping_of_the_apk_itself_becomes_one_of_the_library)
{
	struct perf_map map = pack_library();
	map.path = "/base.apk";
	map.offset +=
		g_ascii_strtoull(SHELL_OK("LC_ALL=C grep -abo $'\\x7fELF' base.apk"), NULL, 10);
	trace_library(map);
	CHECK_TEXT(CHECK_COUNTS("helper-helper:1"), "");
	CHECK_CONTAINS(SHELL_OK("trace2prof export --symfs . -f ranges -o -"),
		       "// /base.apk!/" MEMBER "\n");
}

TEST(source_lines_are_read_from_within_an_apk)
{
	struct perf_map map = pack_library();
	write_file("game.c", "int play(int score)\n{\n\treturn score + 1;\n}\n");
	SHELL_OK("aarch64-linux-gnu-gcc -g -O2 -nostdlib "
		 "-Wl,-z,max-page-size=4096,-Ttext=0x401000,-e,play game.c -o game && zip -q -0 "
		 "base.apk game && rm game");
	map.path = "/base.apk!/game";
	trace_library(map);
	CHECK_CONTAINS(SHELL_OK("trace2prof export --symfs . -o - | gunzip | strings"), "game.c");
}

TEST(an_apk_that_will_not_do_says_why)
{
	const char *cases[][2] = {
		{"rm base.apk", "does not exist"},
		{"truncate -s 3000 base.apk", "is not a readable zip file"},
		{"zip -qd base.apk " MEMBER, "does not hold " MEMBER},
		{"mkdir -p lib/arm64-v8a && seq 1000 > " MEMBER " && zip -q base.apk " MEMBER,
		 "is compressed"},
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		trace_library(pack_library());
		struct result result =
			shell("%s && trace2prof export --symfs . -o out", cases[i][0]);
		CHECK_EQUAL(result.status, 1);
		CHECK_CONTAINS(result.err, cases[i][1]);
	}
}

TEST(a_padded_build_id_finds_its_file_in_a_binary_cache_or_a_debug_folder)
{
	const char *id = "0123456789abcdef0123456789abcdef", *padded = text("%s00000000", id);
	struct perf_map map = library();
	SHELL_OK("mkdir cached && aarch64-linux-gnu-ld code.o -z max-page-size=4096 "
		 "-Ttext=%#" G_GINT64_MODIFIER
		 "x -e helper --build-id=0x%s -o cached/copy && rm library",
		 map.start, id);
	write_file("build_id_list", text("0x%040d=other\r\n0x%s=cached/copy\r\n", 1, padded));
	trace_library(map);
	perf_list_build_id(map.path, padded);
	perf_save("perf.data");
	CHECK_STACKS("helper:1");
	SHELL_OK("mkdir -p filed/.build-id/01 && mv cached/copy filed/.build-id/01/%s", id + 2);
	CHECK_CONTAINS(SHELL_OK("trace2prof export --debug-dir filed -f folded -o -"), "helper 1");
}
