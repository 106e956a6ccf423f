/* Outputs are checked before any input is read, and reach the disk before they get their name. */
#include "tests/programs/app.h"

#define EXPORT "trace2prof export --symfs . "
#define INJECT "trace2prof inject --symfs . --itrace=i1il "

static void prepare(void)
{
	BEGIN_APP();
	etm_write(at(0, 20), "sync on start/100 " ROUND " E helper E");
}

static void check_spared(const char *command, const char *file, const char *message)
{
	SHELL_OK("cp %s before", file);
	struct result result = shell("%s %s", command, file);
	CHECK_EQUAL(result.status, 2);
	CHECK_CONTAINS(result.err, text("%s %s and would be overwritten", file, message));
	SHELL_OK("cmp before %s", file);
}

TEST(a_recording_or_counts_give_way_only_to_their_own_kind)
{
	prepare();
	SHELL_OK("cp perf.data other.data && for again in 1 2; do " EXPORT
		 "-f counts -o sum && " INJECT "-o samples || exit; done");
	const char *commands[] = {EXPORT "-o", EXPORT "-o out --stats", EXPORT "-o out --depfile",
				  INJECT "-o"};
	for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
		check_spared(commands[i], "other.data", "is a recording");
		check_spared(commands[i], "sum", "holds counts");
	}
	check_spared(EXPORT "-f counts -o", "samples", "is a recording");
	CHECK_CONTAINS(shell("trace2prof record -o sum true").err, "sum holds counts");
}

TEST(two_outputs_cannot_meet_through_a_link)
{
	SHELL_OK("ln -s out link && ln -s . here");
	CHECK_CONTAINS(shell(EXPORT "-o out --stats link").err, "name the same file");
	CHECK_CONTAINS(shell(EXPORT "-o out --stats here/out").err, "name the same file");
}

/* The input is absent, so any attempt to read it would give another message. */
TEST(an_unwritable_output_is_refused_before_the_input_is_read)
{
	SHELL_OK("touch file");
	const char *lines[] = {"export -o none/out",
			       "export -o .",
			       "export -o ''",
			       "export -o $(printf %0300d 0)",
			       "export -o out --stats none/stats",
			       "export -o out --depfile file/rule",
			       "export -f llvm --output-dir file/sub",
			       "inject -o none/out",
			       "report 1< file",
			       "branches 1< file"};
	for (size_t i = 0; i < G_N_ELEMENTS(lines); i++) {
		struct result result = shell("trace2prof %s absent.data", lines[i]);
		CHECK_EQUAL(result.status, 1);
		CHECK_CONTAINS(result.err, ": cannot ");
		CHECK_LACKS(result.err, "absent.data");
	}
	CHECK_TEXT(SHELL_OK("ls -A"), "file\n");
}

TEST(a_file_that_cannot_be_synced_gets_no_name)
{
	prepare();
	write_file("disk.c", "#include <errno.h>\nint fsync(int fd) { errno = EIO; return -1; }\n");
	SHELL_OK("cc -shared -fPIC -o disk.so disk.c");
	const char *commands[] = {EXPORT, INJECT};
	for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
		struct result result = shell("ASAN_OPTIONS=$ASAN_OPTIONS:verify_asan_link_order=0 "
					     "LD_PRELOAD=./disk.so %s -o out",
					     commands[i]);
		CHECK_CONTAINS(result.err, "cannot write out: Input/output error");
		CU_ASSERT(!g_file_test("out", G_FILE_TEST_EXISTS));
	}
}
