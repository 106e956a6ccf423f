/* The record command as a command: streams, status, output file and errors. */
#include "tests/programs/scenarios.h"

static void check_refusal(const char *command, int status, const char *message)
{
	write_file("perf.data", "earlier");
	struct result result = shell("%s", command);
	CHECK_EQUAL(result.status, status);
	CHECK_CONTAINS(result.err, message);
	CHECK_TEXT(SHELL_OK("cat perf.data*"), "earlier");
}

TEST_ON(aarch64, streams_and_status_pass_through)
{
	build_scenarios("");
	struct result result = shell("printf input | " RECORD "copy_input 7");
	CHECK_EQUAL(result.status, 7);
	CHECK_TEXT(result.out, "input");
	CHECK_TEXT(result.err, "to standard error\n");
	CHECK_TEXT(SHELL_OK("head -c 8 perf.data"), "PERFILE2");
}

TEST_ON(aarch64, arguments_pass_through)
{
	build_scenarios("");
	CHECK_TEXT(SHELL_OK("PATH=$PWD:$PATH trace2prof record -o 'a b' --emulate "
			    "scenarios -o '' --help $'\\xff' -- x"),
		   "<scenarios><-o><><--help><\xff><--><x>");
	CHECK_TEXT(SHELL_OK("ls"), "a b\nscenarios\n");
}

TEST_ON(aarch64, an_output_that_is_a_link_stays_one)
{
	build_scenarios("-static");
	CHECK_TEXT(SHELL_OK("touch real; ln -s real perf.data; " RECORD "calls 1; head -c 8 real"),
		   "PERFILE2");
}

TEST_ON(aarch64, a_request_to_stop_reaches_the_program_and_the_recording_is_kept)
{
	build_scenarios("");
	struct result result = shell("mkfifo out; " RECORD "waits 10 > out & read -r < out; "
				     "test ! -e perf.data && kill $! && wait $!");
	CHECK_EQUAL(result.status, 128 + SIGTERM);
	CHECK_CONTAINS(SHELL_OK("perf buildid-list"), "/scenarios\n");
}

TEST_ON(aarch64, nohup_protects_the_program)
{
	build_scenarios("");
	CHECK_EQUAL(shell(RECORD "dies 1").status, 128 + SIGHUP);
	CHECK_EQUAL(shell("nohup " RECORD "dies 1").status, 0);
}

TEST_ON(aarch64, the_program_does_not_outlive_a_killed_recorder)
{
	build_scenarios("");
	/* The pipe ends when its last writer does. */
	CHECK_EQUAL(shell("mkfifo out; " RECORD "waits 10 > out & "
			  "{ read -r && kill -9 $! && timeout 50 cat; } < out")
			    .status,
		    0);
	CHECK_EQUAL(shell("test -e perf.data").status, 1);
}

TEST_ON(aarch64, the_sysroot_comes_from_the_option_else_the_environment)
{
	build_scenarios("");
	SHELL_OK("mkdir -p root/lib && cp /usr/aarch64-linux-gnu/lib/{ld-*,libc.so.6} root/lib");
	CHECK_CONTAINS(SHELL_OK("QEMU_LD_PREFIX=root trace2prof record --emulate ./scenarios && "
				"perf buildid-list"),
		       "/root/lib/libc.so.6");
	CHECK_CONTAINS(SHELL_OK("rm perf.data; QEMU_LD_PREFIX=absent trace2prof record --emulate "
				"--sysroot root ./scenarios && perf buildid-list"),
		       "/root/lib/libc.so.6");
}

TEST(wrong_usage)
{
	check_refusal("trace2prof record --emulate", 2, "no program");
	check_refusal("trace2prof record --emulate --", 2, "no program");
	check_refusal("trace2prof record --bogus x", 2, "--bogus");
	check_refusal("trace2prof record --emulate -o - x", 2, "must name a file");
	check_refusal("trace2prof record --source lbr x", 2, "choose from coresight, intel-pt, ");
	check_refusal("trace2prof record --source timer --emulate x", 2, "excludes --emulate");
	const char *strobes[] = {"", "5", "5/5", "0/5", "-1/5", "1/5/9", "1/99999999999"};
	for (size_t i = 0; i < G_N_ELEMENTS(strobes); i++)
		check_refusal(text("trace2prof record --emulate --strobe='%s' x", strobes[i]), 2,
			      "WINDOW/PERIOD");
	CHECK_CONTAINS(SHELL_OK("trace2prof record --help"), "--sysroot");
}

TEST_ON(aarch64, programs_that_cannot_run_are_refused)
{
	check_refusal("trace2prof record --emulate ./absent", 1, "no executable file ./absent");
	check_refusal("echo true > script; chmod +x script; trace2prof record --emulate ./script",
		      1, "neither an ELF program nor a script");
	check_refusal("echo | clang-19 --target=i386-linux-gnu -fuse-ld=lld -nostdlib -xc - && "
		      "trace2prof record --emulate ./a.out",
		      1, "for AArch64 or x86-64");
	build_scenarios("-Wl,--dynamic-linker=/lib/absent.so");
	check_refusal("trace2prof record --emulate ./scenarios", 1, "loader /lib/absent.so");
	build_scenarios("-c");
	check_refusal("chmod +x scenarios; trace2prof record --emulate ./scenarios", 1,
		      "neither an ELF program nor a script");
	build_scenarios("-static");
	check_refusal("env QEMU_CPU=none LD_LATER=1 trace2prof record --emulate ./scenarios", 1,
		      "QEMU ended before it recorded any");
}

TEST_ON(aarch64, an_unwritable_output_is_refused_before_the_program_runs)
{
	build_scenarios("-static");
	struct result result = shell("trace2prof record --emulate -o absent/out ./scenarios");
	CHECK_EQUAL(result.status, 1);
	CHECK_TEXT(result.out, "");
	CHECK_CONTAINS(result.err, "cannot write absent/out");
	check_refusal("mkfifo pipe; trace2prof record --emulate -o pipe ./scenarios", 1,
		      "not a regular file");
}

TEST_ON(aarch64, a_failed_write_leaves_the_earlier_file)
{
	build_scenarios("-static");
	check_refusal("trap '' XFSZ; ulimit -f 100; " RECORD "calls 100000", 1,
		      "perf.data: File too large");
}

TEST_ON(aarch64, the_installed_tool_finds_its_plugin)
{
	build_scenarios("-static");
	SHELL_OK("meson install -C \"$(dirname \"$(command -v trace2prof)\")/..\" --no-rebuild "
		 "--destdir \"$PWD/a,b=c\"");
	const char *record =
		"\"$(find a,b=c -path \"*/bin/trace2prof\")\" record --emulate ./scenarios";
	CHECK_TEXT(SHELL_OK("%s", record), "<./scenarios>");
	SHELL_OK("find a,b=c -name '*qemu.so' -delete");
	check_refusal(record, 1, "trace2prof-qemu.so is missing");
}
