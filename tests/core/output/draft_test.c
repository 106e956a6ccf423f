/* A full disk, a closed pipe or a kill leaves each output as it was, or whole, and nothing else. */
#include <signal.h>

#include "tests/programs/app.h"

#define EXPORT "trace2prof export --symfs . "
#define EXTRAS " --stats out/stats --depfile out/rule"
#define INJECT "trace2prof inject --symfs . --itrace=i1il -o out/file"
#define RECORD "trace2prof record --emulate -o out/file -- ./idle"

static const struct command {
	const char *line;
	const char *files; /* in the order in which it writes them */
	int count;
} exports[] = {
	{EXPORT "-o out/file" EXTRAS, "stats file rule", 3},
	{EXPORT "-f bolt --output-dir out" EXTRAS, "stats app.pa library.pa rule", 4},
};

static const struct command inject = {INJECT, "file", 1}, record = {RECORD, "file", 1};

static void prepare(void)
{
	BEGIN_APP();
	etm_write(at(0, 20), "sync on start/100 " ROUND " E helper E");
	SHELL_OK("cc -D_GNU_SOURCE -shared -fPIC -o interrupter.so '%s' -ldl && "
		 "echo '.globl _start; _start: mov x0, 0; b 1f; 1: mov x8, 93; svc 0' | "
		 "aarch64-linux-gnu-gcc -x assembler -nostdlib -static -o idle -",
		 source_path("tests/core/output/programs/interrupter.c"));
}

/* Runs the command over old files, and checks that only the first `renewed` of them changed. */
static struct result check_renews(const struct command *command, const char *prefix, int renewed)
{
	SHELL_OK("rm -rf out && mkdir out && for file in %s; do echo old > out/$file; done",
		 command->files);
	const char *before = SHELL_OK("ls -A out");
	struct result result = shell("%s %s; exit $?", prefix, command->line);
	CHECK_TEXT(SHELL_OK("ls -A out"), before);
	SHELL_OK("n=0; for file in %s; do if ((n++ < %d)); then cmp out/$file whole/$file; "
		 "else cmp out/$file <(echo old); fi || exit; done",
		 command->files, renewed);
	return result;
}

static void keep_whole(const struct command *command)
{
	SHELL_OK("rm -rf out whole && mkdir out && %s && mv out whole", command->line);
}

static const char *interrupter(int signal, int write)
{
	return text("env --default-signal ASAN_OPTIONS=$ASAN_OPTIONS:verify_asan_link_order=0 "
		    "LD_PRELOAD=./interrupter.so SIGNAL=%d WRITE=%d",
		    signal, write);
}

static void check_signal(const struct command *command, const char *environment, int signal,
			 int write, int renewed)
{
	const char *prefix = text("%s %s", environment, interrupter(signal, write));
	CHECK_EQUAL(check_renews(command, prefix, renewed).status, 128 + signal);
}

TEST(a_kill_spares_the_file_that_was_being_written)
{
	prepare();
	for (size_t i = 0; i < G_N_ELEMENTS(exports); i++) {
		keep_whole(&exports[i]);
		for (int write = 1; write <= exports[i].count; write++)
			check_signal(&exports[i], "", SIGKILL, write, write - 1);
	}
	check_signal(&inject, "", SIGKILL, 3, 0);
	check_signal(&record, "", SIGKILL, 3, 0);
}

TEST(other_signals_leave_no_hidden_file)
{
	prepare();
	for (const int *signal = (const int[]){SIGINT, SIGTERM, 0}; *signal; signal++) {
		keep_whole(&exports[1]);
		check_signal(&exports[1], "", *signal, 0, 1);
		check_signal(&exports[1], "NO_TMPFILE=1", *signal, 2, 2);
		keep_whole(&inject);
		check_signal(&inject, "", *signal, 3, 0);
		check_signal(&inject, "", *signal, 0, 1);
	}
}

static void check_is_full(struct result result)
{
	CHECK_EQUAL(result.status, 1);
	CHECK_CONTAINS(result.err, "cannot write ");
}

TEST(a_full_disk_spares_the_old_files)
{
	prepare();
	const struct command *commands[] = {&exports[0], &exports[1], &inject};
	for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
		check_is_full(check_renews(commands[i], "prlimit --fsize=10", 0));
		check_is_full(check_renews(
			commands[i], text("NO_TMPFILE=1 prlimit --fsize=10 %s", interrupter(0, 0)),
			0));
	}
	check_is_full(check_renews(&record, "prlimit --fsize=100", 0));
	check_is_full(check_renews(&(struct command){EXPORT "-o out/file", "file", 1},
				   "prlimit --fsize=10", 0));
	check_is_full(shell(EXPORT "-o /dev/null --stats /dev/full"));
	check_is_full(shell(EXPORT "-o file --depfile /dev/full"));
}

TEST(standard_output_may_be_full_or_closed)
{
	prepare();
	const struct {
		const char *line;
		int status_if_closed;
	} commands[] = {{"export -o -", 128 + SIGPIPE},
			{"export -o file --stats -", 128 + SIGPIPE},
			{"report", 128 + SIGPIPE},
			{"branches --itrace=i1il", 0},
			{"inject --itrace=i1il -o -", 0}};
	SHELL_OK("mkfifo pipe");
	for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
		const char *line = text("trace2prof %s --symfs .", commands[i].line);
		check_is_full(shell("%s > /dev/full", line));
		struct result closed = shell(
			"exec 3<>pipe 4>pipe 3<&-; env --default-signal %s >&4; exit $?", line);
		CHECK_EQUAL(closed.status, commands[i].status_if_closed);
		CHECK_TEXT(closed.err, "");
	}
	CU_ASSERT(!g_file_test("file", G_FILE_TEST_EXISTS));
}
