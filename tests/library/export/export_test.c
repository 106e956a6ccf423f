/* What `trace2prof export` says and leaves behind when it cannot deliver, or only in part. */
#include "tests/programs/app.h"

#define EXPORT "trace2prof export --symfs . "
#define WINDOW "sync on start/100 " ROUND " E helper E"
#define APP_COUNTS ROUNDS(1) "far-far:1 far>0:1 "
#define LIBRARY_COUNTS "helper-helper:1 helper>helped:1"

static void record_app(void)
{
	BEGIN_APP();
	etm_write(at(0, 20), WINDOW);
}

/* Returns all that it said. */
static const char *check_failure(int status, const char *arguments, const char *cause,
				 const char *remedy)
{
	write_file("out", "earlier");
	struct result result = shell(EXPORT "-o out %s", arguments);
	CHECK_EQUAL(result.status, status);
	CHECK_CONTAINS(result.err, cause);
	CHECK_CONTAINS(strstr(result.err, cause), remedy);
	CHECK_TEXT(read_file("out"), "earlier");
	CHECK_TEXT(SHELL_OK("ls -d out*"), "out\n");
	return result.err;
}

TEST(a_file_that_is_no_recording_is_named_with_its_fault)
{
	check_failure(1, "", "perf.data: No such file", "name a readable file");
	SHELL_OK("mkdir folder");
	check_failure(1, "folder", "neither snapshot.ini", "name a perf.data file");
	write_file("empty", "");
	check_failure(1, "empty", "empty: the file is empty", "check that `perf record` ran");
	check_failure(1, "- < /dev/null", "standard input: the file is empty", "check that");
	write_file("letter", "Dear reader,\n");
	check_failure(1, "letter", "letter: this is not a perf.data file", "name the file that");
	write_file("swapped", "2ELIFREP");
	check_failure(1, "swapped", "big-endian", "only little-endian");
}

TEST(a_file_that_is_cut_before_its_trace_is_refused)
{
	record_app();
	for (int size = 4; size < 256; size += 50) {
		SHELL_OK("head -c %d perf.data > cut", size);
		check_failure(1, "cut", "inside its header", "copy it again");
	}
	SHELL_OK("head -c 400 perf.data > cut");
	check_failure(1, "cut", "ends before its first trace", "copy it again");
}

TEST(a_recording_without_trace_is_refused)
{
	perf_begin((struct perf_layout){0});
	perf_exec(at(0, 10), "app");
	perf_save("perf.data");
	check_failure(1, "", "holds no", "perf record -e");
	BEGIN_APP();
	perf_save("perf.data");
	check_failure(1, "", "holds no trace", "check the filter");
	etm_write(at(0, 20), "sync");
	check_failure(1, "", "hold no instructions", "record for longer");
}

TEST(a_recording_whose_binaries_are_all_missing_names_them)
{
	record_app();
	SHELL_OK("rm app library");
	const char *said = check_failure(1, "", "binaries were not found", "--symfs");
	CHECK_CONTAINS(said, "code is missing: /app");
	CHECK_CONTAINS(said, "code is missing: /library");
}

TEST(one_bad_input_fails_the_sum)
{
	record_app();
	check_failure(1, "perf.data absent", "absent: No such file", "name a readable file");
}

TEST(a_file_that_is_cut_later_warns_unless_strict)
{
	record_app();
	etm_write(at(0, 30), WINDOW);
	SHELL_OK("truncate -s -44 perf.data");
	CHECK_CONTAINS(CHECK_COUNTS(APP_COUNTS LIBRARY_COUNTS),
		       "warning: a recording is cut short");
	CHECK_EQUAL(statistic("cut_files"), 1);
	check_failure(1, "--strict", "which --strict forbids", "export without --strict");
}

TEST(trace_whose_records_are_cut_off_counts_as_far_as_it_fits_the_code)
{
	BEGIN_APP();
	other();
	struct bytes bytes = etm_sink_bytes(0, WINDOW " on begin svc:rest on rest E");
	perf_payload(at(0, 20), 0, bytes.data, bytes.size);
	perf_announce(at(0, 20), 0, bytes.size, 0);
	perf_save("perf.data");
	SHELL_OK("truncate -s -44 perf.data");
	CHECK_CONTAINS(CHECK_COUNTS(APP_COUNTS LIBRARY_COUNTS), "cut short");
}

TEST(a_missing_library_warns_unless_strict)
{
	record_app();
	SHELL_OK(EXPORT "--strict -o out && rm library");
	CHECK_CONTAINS(CHECK_COUNTS(APP_COUNTS), "warning: code is missing: /library");
	check_failure(1, "--strict", "which --strict forbids", "mend the causes");
}

TEST(wrong_usage_exits_with_2)
{
	record_app();
	check_failure(2, "-f svg", "no format \"svg\"", "pprof");
	check_failure(2, "--decoder fast", "no decoder \"fast\"", "native");
	check_failure(2, "-j 0", "-j takes a number", "--help");
	check_failure(2, "--bogus", "--bogus", "--help");
	check_failure(2, "--stats out", "the same file", "change one");
	check_failure(2, "--stats ./out", "the same file", "change one");
	check_failure(2, "out", "out is an input", "choose another output");
	CHECK_EQUAL(shell(EXPORT).status, 2);
}

TEST(an_unwritable_output_is_reported)
{
	record_app();
	check_failure(1, "-o absent/out", "cannot write absent/out", "choose a writable place");
	check_failure(1, "-o /dev/full", "No space left", "enough room");
	check_failure(1, "-o - > /dev/full", "cannot write standard output", "enough room");
}

TEST(output_goes_through_a_link)
{
	record_app();
	SHELL_OK("touch target && ln -s target link && " EXPORT
		 "-f ranges -o link && test -L link");
	CHECK_CONTAINS(read_file("target"), "// /app\n");
	SHELL_OK("mkdir folder && ln -s ../new folder/link && " EXPORT
		 "-f ranges -o folder/link && test -L folder/link && cmp new target");
	SHELL_OK("ln -s loop loop");
	CHECK_CONTAINS(shell(EXPORT "-o loop").err, "Too many levels of symbolic links");
}

/* The link is like /dev/stdout, which a failure here would replace. */
TEST(output_to_a_descriptor_joins_what_others_write_there)
{
	record_app();
	SHELL_OK("ln -s /proc/self/fd/1 stdout");
	const char *commands[] = {EXPORT "-f ranges", "trace2prof inject --symfs . --itrace=b"};
	for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
		SHELL_OK("around() { echo before; %s -o $1; echo after; }; around - > expected; "
			 "around stdout > log; cmp log expected && "
			 "around /dev/fd/1 > log && cmp log expected",
			 commands[i]);
}

TEST(a_private_output_stays_private)
{
	record_app();
	CHECK_TEXT(SHELL_OK("touch out && chmod 600 out && " EXPORT "-o out && stat -c %%a out"),
		   "600\n");
}

TEST(standard_input_is_not_overwritten)
{
	record_app();
	check_failure(2, "- < out", "out is an input", "choose another output");
}

TEST(inputs_are_summed)
{
	record_app();
	CHECK_COUNTS_WITH("perf.data perf.data --binary app", ROUNDS(2) "far-far:2 far>0:2");
}

static void give_build_id(const char *path, const char *id)
{
	SHELL_OK("printf '\\4\\0\\0\\0\\4\\0\\0\\0\\3\\0\\0\\0GNU\\0%s' > note && "
		 "llvm-objcopy-19 --add-section .note.gnu.build-id=note "
		 "--set-section-alignment .note.gnu.build-id=4 %s",
		 id, path);
}

TEST(another_build_is_not_used_and_both_ids_are_shown)
{
	record_app();
	give_build_id("app", "AAAA");
	perf_list_build_id("/app", "42424242");
	perf_save("perf.data");
	const char *said = CHECK_COUNTS(LIBRARY_COUNTS);
	CHECK_CONTAINS(said, "41414141");
	CHECK_CONTAINS(said, "42424242");
	check_failure(1, "-f ranges --binary app", "app has build id 41414141", "with 42424242");
}

TEST(a_binary_is_supplied_by_its_build_id_under_any_name)
{
	etm_begin((struct etm_setup){0});
	struct perf_map map = app();
	map.build_id = "41414141";
	perf_mmap(at(0, 10), map);
	etm_write(at(0, 20), "sync on start/100 " ROUND);
	give_build_id("app", "AAAA");
	SHELL_OK("mv app renamed");
	CHECK_COUNTS_WITH("--binary renamed", ROUNDS(1));
	CHECK_CONTAINS(SHELL_OK(EXPORT "--binary renamed -f ranges -o -"),
		       "// build_id: 0x41414141");
}

TEST(binaries_select_what_is_written)
{
	record_app();
	CHECK_COUNTS_WITH("--binary library", LIBRARY_COUNTS);
	CHECK_COUNTS_WITH("--binary library --binary app --binary app", APP_COUNTS LIBRARY_COUNTS);
	other();
	check_failure(1, "-f ranges --binary other", "no traced code lies in other", "\n  /app\n");
	CHECK_CONTAINS(CHECK_COUNTS_WITH("--binary other --binary app", APP_COUNTS),
		       "no traced code");
}

TEST(a_format_for_one_binary_takes_the_only_program)
{
	etm_begin((struct etm_setup){0});
	perf_exec(at(0, 10), "app");
	perf_mmap(at(0, 11), (struct perf_map){"[stack]", 0xffffff000000, 0x1000, 0, NULL});
	perf_mmap(at(0, 12), app());
	perf_mmap(at(0, 13), library());
	etm_write(at(0, 20), WINDOW);
	/* The writer's own refusal shows which binary it was given. */
	check_failure(1, "-f llvm-text", "app", "-g");
}

TEST(a_format_for_one_binary_lists_several_programs)
{
	record_app();
	perf_exec(at(0, 30), "other");
	perf_mmap(at(0, 31), other());
	etm_write(at(0, 40), "sync on begin/100 svc:rest");
	check_failure(1, "-f llvm-text", "there are several", ":\n  /app\n  /other");
}

TEST(ranges_are_laid_out_as_autofdo_reads_them)
{
	record_app();
	CHECK_TEXT(SHELL_OK(EXPORT "-f ranges --binary library -o -"),
		   "1\n1000-1000:1\n0\n1\n1000->1008:1\n// /library\n\n");
}
