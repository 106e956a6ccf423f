/* Commands that exec. What a program sees is compared with a run without the recorder. */
#include <sys/utsname.h>
#include <unistd.h>

#include "tests/programs/scenarios.h"
#include "tests/support/outputs.h"

#define RECORD_ALL "timeout 100 trace2prof record --emulate -- "
#define RECORD_APP "timeout 100 trace2prof record --only 'ap?' -- "
#define PERF "HOME=$PWD perf "

static uint64_t counted_length; /* in instructions */

static const struct machine *machine_that_is(bool foreign)
{
	struct utsname host;
	REQUIRE(!uname(&host));
	return g_str_equal(host.machine, x86_64.name) == foreign ? &aarch64 : &x86_64;
}

/* As ./app, and as ./starter, which --only leaves out. */
static void build(bool foreign)
{
	machine = machine_that_is(foreign);
	SHELL_OK("%s-linux-gnu-gcc -D_GNU_SOURCE -O1 -static -o app '%s' && cp app starter",
		 machine->name, source_path("tests/recorder/programs/execs.c"));
	counted_length = count_matches(
		SHELL_OK("%s-linux-gnu-objdump --no-show-raw-insn --disassemble=counted app",
			 machine->name),
		"^ +\\w+:\\t");
}

static void write_script(const char *path, const char *contents)
{
	write_file(path, contents);
	SHELL_OK("chmod +x %s", path);
}

/* Of counted(), which each run of the app calls 100 times. */
static uint64_t calls(const char *options)
{
	uint64_t instructions = stacks_total(
		SHELL_OK("HOME=$PWD trace2prof export %s -f folded -o -", options), ";counted$");
	REQUIRE(instructions % counted_length == 0);
	return instructions / counted_length;
}

static void check_perf_agrees(uint64_t expected_calls)
{
	CHECK_TEXT(SHELL_OK(PERF "script --itrace=e"), "");
	CHECK_EQUAL(count_matches(SHELL_OK(PERF "script --itrace=c -F addr,sym"), " counted$"),
		    expected_calls);
}

static void check_runs_as_usual(const char *recorder, const char *command, uint64_t runs)
{
	/* Beside a variable for the loader, one of the user's with a comma would change its place.
	 */
	const char *setting = "unset ${!LD_@}; exec 7< /dev/null; trap '' HUP PIPE;";
	struct result usual = shell("%s timeout 100 %s", setting, command);
	struct result recorded = shell("%s %s%s", setting, recorder, command);
	CHECK_TEXT(recorded.out, usual.out);
	CHECK_TEXT(recorded.err, usual.err);
	CHECK_EQUAL(recorded.status, usual.status);
	if (runs)
		CHECK_EQUAL(calls("--strict"), 100 * runs);
}

/* The plugin sees the exec in the first, and the supervisor in the second. */
static void check_both_run_as_usual(const char *command, uint64_t runs)
{
	check_runs_as_usual(RECORD_ALL, command, runs);
	check_runs_as_usual(RECORD_APP, command, runs);
}

TEST(each_way_to_exec_is_followed)
{
	build(false);
	const char *ways[] = {"execve", "vfork", "spawn", "thread"};
	for (size_t i = 0; i < G_N_ELEMENTS(ways); i++)
		check_both_run_as_usual(text("./starter %s ./app -zero '' a,b $'\\xff'", ways[i]),
					1);
	check_runs_as_usual(RECORD_ALL, "./app execve /proc/self/exe zero", 1);
	check_both_run_as_usual("./starter execveat app zero", 1);
	check_both_run_as_usual("./starter fexecve app zero count", 1);
	SHELL_OK(KEEPING RECORD_ALL "./starter memfd app zero count");
	CHECK_EQUAL(calls("--strict"), 100);
}

TEST(the_environment_keeps_its_order_and_does_not_reach_the_loader_of_qemu)
{
	build(false);
	check_both_run_as_usual(
		"env -i Y=1 LD_PRELOAD=absent.so X=2 LD_B=1 Z=a,b A= M=$'\\n=' ./app", 1);
}

TEST(scripts_get_the_arguments_that_the_kernel_gives)
{
	build(false);
	write_script("inner", "#! \t./app  two words \nignored");
	write_script("outer", "#!./inner");
	check_runs_as_usual(RECORD_APP, "./outer last", 1);
	check_both_run_as_usual("./starter execve ./outer zero last", 1);
	write_script("plain", "exec ./app count");
	check_both_run_as_usual("./starter search ./plain zero", 1);
}

TEST(a_failed_exec_gets_the_true_error)
{
	build(false);
	SHELL_OK("mkdir folder denied && cp app denied/app && chmod -x denied/app");
	write_script("garbage", "garbage");
	write_script("orphan", "#!/absent");
	write_script("loop", "#!./loop");
	const char *paths[] = {"absent",  "folder", "denied/app", "app/x",
			       "garbage", "orphan", "loop"};
	for (size_t i = 0; i < G_N_ELEMENTS(paths); i++)
		check_runs_as_usual(RECORD_ALL, text("./app execve %s zero", paths[i]), 0);
	check_runs_as_usual(RECORD_ALL, "./app bad_pointer app", 0);
	check_runs_as_usual(RECORD_ALL, "./app spawn absent zero", 0);
	check_both_run_as_usual("env PATH=absent:denied:. ./starter search app zero count", 1);
}

TEST(a_pipeline_is_one_recording_that_perf_decodes)
{
	build(false);
	SHELL_OK(RECORD_ALL
		 "sh -c './app count | ./starter execve app zero count; exec ./app count'");
	CHECK_EQUAL(calls("--strict --decoder reference"), 300);
	check_perf_agrees(300);
}

static void check_loss(struct result result, const char *message)
{
	CHECK_CONTAINS(result.err, message);
	CHECK_CONTAINS(SHELL_OK("trace2prof report"), "Losses: unrecorded threads ");
	CHECK_EQUAL(shell("trace2prof export --strict -f ranges -o whole").status, 1);
}

TEST(foreign_programs_are_recorded_under_a_native_shell)
{
	build(true);
	CHECK_TEXT(shell(RECORD_APP "sh -c './app count; ./app thread app zero count'").err, "");
	CHECK_EQUAL(calls("--strict"), 200);
	CHECK_TEXT(SHELL_OK(PERF "script --itrace=e"), "");
	check_loss(shell(RECORD_ALL "sh -c './app count; ./app shell \"./app count\"'"),
		   "a recording holds one architecture");
	CHECK_EQUAL(calls(""), 200);
}

TEST(only_takes_names_and_paths)
{
	build(false);
	SHELL_OK("mkdir 'd[i]r' && cp app 'd[i]r/lt-test' && ln -s app link");
	const char *command = "-- sh -c './link count; ./starter count; d*/lt-test count'";
	const struct {
		const char *options;
		uint64_t calls;
	} cases[] = {{"--only app --only test", 200}, {"--only link", 100}, {"--only './s*'", 100}};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		SHELL_OK("trace2prof record %s %s", cases[i].options, command);
		CHECK_EQUAL(calls("--strict"), cases[i].calls);
	}
	SHELL_OK("cd d*r && trace2prof record -o ../perf.data --only './*' env ./lt-test count");
	CHECK_TEXT(strings_at(SHELL_OK("trace2prof report --json"), "threads", "name"),
		   "lt-test\n");

	struct result result = shell("trace2prof record -o none --only absent %s", command);
	CHECK_EQUAL(result.status, 1);
	CHECK_CONTAINS(result.err, "those that ran: link, lt-test, sh, starter\n");
	CHECK_EQUAL(access("none", F_OK), -1);
}

TEST(a_daemon_can_exec_after_the_recording)
{
	build(false);
	const char *commands[] = {RECORD_ALL "./app daemon app zero late",
				  RECORD_APP "sh -c './app count; ./starter daemon app zero late'"};
	/* The daemon's input ends when the recorder has. */
	for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
		CHECK_CONTAINS(SHELL_OK("rm -f in; mkfifo in; { exec 3<> in; %s < in 3>&-; } | "
					"timeout 100 cat",
					commands[i]),
			       "<zero><late>");
}

TEST(a_program_that_qemu_cannot_run_is_a_loss)
{
	build(false);
	SHELL_OK("echo 'int main(void) {}' | clang-19 --target=riscv64-linux-gnu -fuse-ld=lld "
		 "-nostdlib -static -e main -xc - -o other");
	check_loss(shell(RECORD_ALL "./app vfork other zero"),
		   "other is not a 64-bit little-endian");
}

#define AS_NOBODY "setpriv --reuid 65534 --regid 65534 --clear-groups "

TEST(users_need_no_privileges_and_lose_none)
{
	build(false);
	/* Without root, the other tests have shown the first part, and there is no set-uid file. */
	if (shell("chmod a+rx . app && " AS_NOBODY "\"$PWD/app\" count").status)
		return;
	SHELL_OK("built=$(dirname \"$(command -v trace2prof)\")/.. && mkdir tools recorder && "
		 "cp \"$built/tools/trace2prof\" tools && cp \"$built\"/recorder/*.so recorder && "
		 "cp app as_root && chmod -R a+rwX . && chmod 4755 as_root");
	SHELL_OK(AS_NOBODY "tools/trace2prof record --only app ./starter spawn app zero count");
	CHECK_EQUAL(calls("--strict"), 100);

	const char *command = "./app execve as_root zero";
	struct result result = shell(AS_NOBODY "tools/trace2prof record --emulate %s", command);
	CHECK_TEXT(strstr(result.out, "\nuser"),
		   strstr(shell(AS_NOBODY "%s", command).out, "\nuser"));
	check_loss(result, "as_root is set-uid");

	CHECK_CONTAINS(shell(AS_NOBODY "tools/trace2prof record --only app %s", command).err,
		       "as_root ran without its privileges");

	result = shell(RECORD_APP "sh -c './app count; " AS_NOBODY "./app'");
	CHECK_CONTAINS(result.out, "user 65534");
	check_loss(result, "app ran as another user");
}

TEST(the_build_that_ran_is_kept_for_us_and_for_perf)
{
	build(false);
	SHELL_OK(KEEPING RECORD_ALL "./app unlink app && : > starter");
	CHECK_EQUAL(calls("--strict"), 100);
	SHELL_OK("rm -r .debug");
	build(false);
	SHELL_OK(KEEPING RECORD_APP "sh -c './app count; : > app'");
	CHECK_EQUAL(calls("--strict"), 100);
	check_perf_agrees(100);
	CHECK_CONTAINS(SHELL_OK("cp starter app && " PERF "buildid-cache --list"), "/app\n");
	CHECK_TEXT(shell(KEEPING "HOME=/dev/null " RECORD_ALL "./starter count").err, "");
	CHECK_EQUAL(calls("--strict"), 100);
}

static const char *error_of_running(const char *instruction, int status)
{
	write_file("app.s", text(".globl _start\n_start: nop\n%s\n", instruction));
	SHELL_OK("%s-linux-gnu-gcc -nostdlib -static app.s -o app", machine->name);
	struct result result = shell("ulimit -c 0; " RECORD_APP "sh -c './app; exit'");
	CHECK_EQUAL(result.status, status);
	return result.err;
}

TEST_ON(x86_64, an_instruction_that_qemu_lacks_is_explained)
{
	const char *error = error_of_running("vpxord %zmm1, %zmm1, %zmm1", 128 + SIGILL);
	CHECK_CONTAINS(error, "vpxord (AVX512F_512)");
	CHECK_CONTAINS(error, "-march=x86-64-v3");
	CHECK_LACKS(error_of_running("ud2", 128 + SIGILL), "trace2prof:");
	CHECK_LACKS(error_of_running("vmovups 0, %ymm0", 128 + SIGSEGV), "trace2prof:");
}

TEST(a_crash_handler_does_not_hide_the_instruction)
{
	write_file("app.c", "#include <signal.h>\n#include <unistd.h>\n"
			    "int main(void) { signal(SIGILL, _exit); __asm__(\"vpxord %zmm1, "
			    "%zmm1, %zmm1\"); }");
	SHELL_OK("x86_64-linux-gnu-gcc -static app.c -o app");
	struct result result = shell(RECORD_ALL "./app");
	CHECK_EQUAL(result.status, SIGILL);
	CHECK_CONTAINS(result.err, "vpxord");
}

TEST_ON(aarch64, a_newer_instruction_is_explained)
{
	/* ld64b x0, [sp], of FEAT_LS64 */
	CHECK_CONTAINS(error_of_running(".inst 0xf83fd3e0", 128 + SIGILL),
		       "instruction 0xf83fd3e0");
	CHECK_LACKS(error_of_running("udf 0", 128 + SIGILL), "trace2prof:");
	CHECK_LACKS(error_of_running("mov x0, 0; ldr x0, [x0]", 128 + SIGSEGV), "trace2prof:");
}
