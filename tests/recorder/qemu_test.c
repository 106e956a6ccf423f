/* record --emulate: finding a QEMU that will do, and what differs between its releases. */
#include "recorder/vdso/qemu_vdso.h"
#include "tests/programs/scenarios.h"

/* A copy of the tool, which has no QEMU beside it, with only two folders on its PATH. */
#define ISOLATED "PATH=$PWD/first:$PWD/second tools/trace2prof record --emulate "

static void isolate_tool(void)
{
	SHELL_OK("tool=$(command -v trace2prof); mkdir tools first second && cp \"$tool\" tools && "
		 "ln -s \"${tool%%/*}/../recorder\" recorder");
}

static void mock_qemu(const char *path, const char *script)
{
	write_file(path, text("#!/bin/sh\n%s\n", script));
	SHELL_OK("chmod +x %s", path);
}

static void check_advice(const char *problem)
{
	struct result result = shell(ISOLATED "./scenarios ran");
	CHECK_EQUAL(result.status, 1);
	CHECK_TEXT(result.out, "");
	CHECK_CONTAINS(result.err, problem);
	CHECK_CONTAINS(result.err, "install the package qemu-user");
	CHECK_CONTAINS(result.err, "/recorder/build-qemu' /usr/local/bin");
}

TEST_ON(aarch64, without_a_usable_qemu_the_error_says_what_to_get)
{
	build_scenarios("-static");
	isolate_tool();
	check_advice("QEMU is not on the PATH, and recording needs a qemu-aarch64 with plugins");
	mock_qemu("second/qemu-aarch64", "echo 'qemu-aarch64 version 6.2.0'");
	check_advice("second/qemu-aarch64 is older than 7.2");
	mock_qemu("first/qemu-aarch64", "echo \"qemu: unknown option 'plugin'\" >&2; exit 1");
	check_advice("first/qemu-aarch64 was built without plugins");
	CHECK_CONTAINS(SHELL_OK("recorder/build-qemu --help"), "Usage: build-qemu DIR");
}

TEST_ON(aarch64, a_qemu_without_plugins_is_passed_over_and_each_release_gets_its_interface)
{
	build_scenarios("-static");
	isolate_tool();
	mock_qemu("first/qemu-aarch64", "exit 1");
	const struct {
		const char *path, *release, *api;
	} cases[] = {
		{"tools/qemu-aarch64", "7.2.22 (Debian 1:7.2+dfsg-7)", "1"},
		{"second/qemu-execve-aarch64", "8.2.2", "1"},
		{"second/qemu-aarch64", "9.0.0", "2"},
		{"second/qemu-aarch64", "10.0.13", "2"},
		{"second/qemu-aarch64", "11.0.1", "2"},
		{"second/qemu-aarch64", "11.1.0", "7"},
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		mock_qemu(cases[i].path, text("echo 'qemu-aarch64 version %s'", cases[i].release));
		const char *command = SHELL_OK(ISOLATED "--dry-run ./scenarios");
		CHECK_CONTAINS(command, text("/%s", cases[i].path));
		CHECK_CONTAINS(command, text(",api=%s", cases[i].api));
	}
}

/* QEMU 7.2 has no vDSO, and there the C library makes the system calls itself. */
TEST_ON_BOTH(the_trace_goes_on_through_qemus_vdso)
{
	write_file("clock.c", "#include <sys/auxv.h>\n#include <time.h>\n"
			      "int main(void) { struct timespec t; for (int i = 0; i < 77; i++) "
			      "clock_gettime(0, &t); return !getauxval(AT_SYSINFO_EHDR); }");
	SHELL_OK("%s-linux-gnu-gcc -o clock clock.c", machine->name);
	bool has_vdso = !shell("HOME=$PWD trace2prof record --emulate ./clock").status;
	CHECK_CONTAINS(SHELL_OK("HOME=$PWD trace2prof report"), "Losses: none");
	CHECK_TEXT(SHELL_OK("HOME=$PWD trace2prof report --json | jq -c '[.binaries[] | "
			    "select(.path == \"[vdso]\") | .count / 77]'"),
		   !has_vdso		 ? "[]\n"
		   : machine == &aarch64 ? "[4]\n"
					 : "[3]\n");
}

TEST(a_vdso_is_taken_out_of_the_executable_that_holds_it)
{
	SHELL_OK("tool=$(command -v trace2prof); cp \"${tool%%/*}\"/../recorder/vdso-aarch64.so "
		 "vdso && "
		 "echo $'\\177ELF' > magic && cat magic magic vdso magic > qemu");
	g_autofree char *here = g_get_current_dir();
	g_setenv("HOME", here, true); /* for the rest of the suite, where it does no harm */
	CHECK_EQUAL(qemu_vdso_keep("vdso").size, 0);
	const struct build_id id = qemu_vdso_keep("qemu");
	CHECK_TEXT((const char *)id.bytes, "trace2prof vdso");
	SHELL_OK("cmp vdso .debug/.build-id/74/*/vdso");
}

TEST_ON_BOTH(the_program_is_mapped_first_however_it_was_linked)
{
	write_file("empty.c", "int main(void) {}");
	const char *ways[] = {"-pie", "-no-pie", "-static", "-fuse-ld=lld"};
	for (size_t i = 0; i < G_N_ELEMENTS(ways); i++) {
		SHELL_OK("clang-19 --target=%s-linux-gnu %s -o empty empty.c && "
			 "trace2prof record --emulate ./empty",
			 machine->name, ways[i]);
		CHECK_CONTAINS(SHELL_OK("perf script --no-itrace --show-mmap-events | sed -n 1p"),
			       "/empty\n");
	}
}
