/* One hostile name as a path, a thread and a function, in each output as its consumer reads it. */
#include <limits.h>

#include "tests/programs/app.h"

#define EXPORT "trace2prof export --symfs . "
#define NAME "a; 1\n1\n0-4:9\n0\n0\nb\r\033[2J\xff\xc2\x9b\"\\<!-- "
#define VALID "a; 1\n1\n0-4:9\n0\n0\nb\r\033[2J\uFFFD\xc2\x9b\"\\<!-- "
#define SHOWN "a; 1?1?0-4:9?0?0?b??[2J\uFFFD?\"\\<!-- "
#define THREAD "t\n\033[2J\xff"

/* The program's 6 instructions run in `start` and in NAME, and then 1 in its library. */
static void record_hostile(void)
{
	g_setenv("NAME", NAME, true);
	etm_begin((struct etm_setup){0});
	perf_exec(at(0, 10), THREAD);
	struct perf_map map = app();
	map.path = "/" NAME;
	perf_mmap(at(0, 11), map);
	perf_mmap(at(0, 12), library());
	etm_write(at(0, 20), "sync on start/100 " ROUND " E helper E");
	SHELL_OK("aarch64-linux-gnu-objcopy --redefine-sym \"leaf=$NAME\" app \"$NAME\" && rm app");
}

static void check_is_plain(const char *shown)
{
	CU_ASSERT(g_utf8_validate(shown, -1, NULL));
	CU_ASSERT(!g_regex_match_simple("[^\\n\\P{Cc}]|^0-4:9", shown, G_REGEX_MULTILINE, 0));
}

TEST(profiles_for_people_keep_their_structure)
{
	record_hostile();
	const char *raw = SHELL_OK(EXPORT "-o out && go tool pprof -raw out");
	CHECK_CONTAINS(raw, " " VALID " :0");
	CHECK_CONTAINS(raw, " /" VALID " ");
	CHECK_CONTAINS(raw, "comm:[t\n\033[2J\uFFFD]");
	CHECK_CONTAINS(SHELL_OK("go tool pprof -top out"), "of 7 total");

	/* Of each stack, only its separators and its count are left. */
	const char *folded = SHELL_OK(EXPORT "-f folded -o -");
	CHECK_TEXT(sorted_lines(replaced(folded, "[^;\n](?=.* \\d+$)", "")), " 4\n; 1\n; 2\n");
	const char *page = flame_data(SHELL_OK(EXPORT "-f flamegraph -o -"));
	size_t hostile = 0;
	FOR_EACH(frame, split_lines(rows_at(page, "frames", ".")))
		if (strlen(string_at(frame, "name")) > 9) {
			CHECK_TEXT(string_at(frame, "name"), VALID);
			CHECK_TEXT(string_at(frame, "binary"), VALID);
			hostile++;
		}
	CHECK_EQUAL(hostile, 1);
}

TEST(ranges_and_counts_read_back)
{
	record_hostile();
	SHELL_OK(EXPORT "-f ranges -o text && " EXPORT "text -f ranges -o - | cmp - text && " EXPORT
			"-f counts -o counts && " EXPORT
			"counts -f ranges -o - | cmp - text && " EXPORT "-o direct && " EXPORT
			"counts -o - | cmp - direct");
	CHECK_LACKS(read_file("text"), "\n0-4:9");
	const char *report = SHELL_OK("trace2prof report --symfs . --json text");
	CHECK_TEXT(string_at(report, "binaries.0.path"), "/" VALID);
	CHECK_TEXT(values_at(report, "binaries.0.found"), "true");

	for (const char *const *path = (const char *const[]){"\"\"", "\" a\"", "\"\\\"a\\\"\"",
							     "\"build_id: 0\"", "/a\\\"", NULL};
	     *path; path++) {
		write_file("text", text("1\n0-4:1\n0\n0\n// %s\n\n", *path));
		SHELL_OK(EXPORT "text -f ranges -o - | cmp - text");
	}
}

TEST(reports_and_statistics_keep_theirs)
{
	record_hostile();
	const char *report =
		SHELL_OK("cp perf.data \"in$NAME\" && trace2prof report --symfs . in*");
	check_is_plain(report);
	CHECK_CONTAINS(report, "in" SHOWN ": CoreSight");
	CHECK_CONTAINS(report, SHOWN "  /a; 1?");
	CHECK_CONTAINS(report, "  t??[2J\uFFFD\n");
	const char *json = SHELL_OK("trace2prof report --symfs . --json in*");
	CHECK_TEXT(string_at(json, "inputs.0.path"), "in" VALID);
	CHECK_TEXT(string_at(json, "binaries.0.path"), "/" VALID);
	CHECK_TEXT(string_at(json, "functions.1.name"), VALID);
	CHECK_EQUAL(number_at(json, "total"), 7);
	CHECK_EQUAL(number_at(SHELL_OK(EXPORT "in* -o out --stats -"), "instructions"), 7);
}

TEST(messages_cannot_steer_a_terminal)
{
	record_hostile();
	const char *const commands[] = {EXPORT "-o out",
					"trace2prof export -o out",
					"trace2prof branches --itrace=i1il",
					EXPORT "-f ranges -o out --binary /bin/sh",
					EXPORT "-o out \"x$NAME\"",
					"trace2prof \"$NAME\"",
					"trace2prof record --emulate -- \"x$NAME\""};
	for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
		const char *said = shell("%s", commands[i]).err;
		check_is_plain(said);
		CHECK_CONTAINS(said, SHOWN);
	}
}

TEST(a_folder_of_profiles_takes_any_name)
{
	record_hostile();
	SHELL_OK(EXPORT "-f bolt --output-dir out && " EXPORT
			"-f bolt -o - | cmp - \"out/$NAME.pa\"");
	CHECK_TEXT(SHELL_OK("find out -type f -printf ."), "..");

	const char *longest = until_test_ends(g_strnfill(NAME_MAX, 'n'));
	write_file("text", text("1\n1000-1000:1\n0\n1\n1000->1008:1\n// /../%s\n", longest));
	SHELL_OK("mkdir root && cp library %s", longest);
	SHELL_OK("trace2prof export text --symfs root -f bolt --output-dir long");
	CHECK_TEXT(replaced(SHELL_OK("ls long"), "n{200}-[0-9a-f]{40}", "NAME"), "NAME.pa\n");
}

/* Each input is either known to Make and Ninja by its very name, or warned of. */
TEST(a_depfile_names_nothing_but_its_inputs)
{
	SHELL_OK("mkdir in");
	const char *const forms[] = {"in/%c", "in/a%cb", "in/a%c"};
	for (int byte = 1; byte < 256; byte += byte < 128 ? 1 : 9)
		for (size_t i = 0; i < G_N_ELEMENTS(forms) && byte != '/' && byte != '.'; i++)
			write_file(text(forms[i], byte), "0\n1\n4:1\n0\n// /none\n");
	write_file("in/[ab]", read_file("in/a"));
	write_file("Makefile", "-include out.d\nout: FORCE\n\t@$(file >make.txt,$^)\nFORCE:\n");
	write_file("build.ninja", "rule export\n command = trace2prof export in -f ranges -o out "
				  "--depfile out.d 2>said\n depfile = out.d\nbuild out: export\n");
	SHELL_OK("ninja && make -rs");
	CHECK_CONTAINS(SHELL_OK("ninja -n"), "no work to do");
	const char *to_make = text("%s ", g_strchomp((char *)read_file("make.txt")));
	write_file("build.ninja",
		   replaced(read_file("build.ninja"), "^ depfile", " deps = gcc\n\\0"));
	SHELL_OK("rm out && ninja");
	const char *to_ninja = SHELL_OK("ninja -t deps");

	size_t left_out = 0;
	g_autoptr(GDir) folder = g_dir_open("in", 0, NULL);
	for (const char *name; (name = g_dir_read_name(folder));) {
		bool is_known = strstr(to_ninja, text("    in/%s\n", name));
		left_out += !is_known;
		if (is_known)
			CHECK_CONTAINS(to_make, text(" in/%s ", name));
	}
	CHECK_EQUAL(left_out, count_matches(read_file("said"), "depfile cannot name"));
	CU_ASSERT(left_out < 160);
}
