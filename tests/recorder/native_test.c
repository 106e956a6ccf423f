/* record without --emulate: choosing a source from stand-ins for sysfs, and running perf. */
#include <sys/utsname.h>

#include "tests/programs/scenarios.h"

#define DEVICES "'s[y]s'/bus/event_source/devices"
#define STAND_IN "HOME=$PWD SYSFS_PATH=$PWD/'s[y]s' "
#define DRY_RUN STAND_IN "trace2prof record --dry-run "

#define CORESIGHT "cs_etm/{cpu0,sinks/tmc_etr0}"
#define BRBE "armv8_pmuv3_0/caps/branches"
#define LBR "cpu/caps/{branches,pmu_name}"

/* `files` are below the folder of event sources, in a shell's braces. Those are all that we read.
 */
static void make_sysfs(const char *files)
{
	SHELL_OK(
		"rm -rf s?y?s; mkdir -p " DEVICES " && ln -s /sys/devices 's[y]s' && cd " DEVICES
		" && for file in software/type %s; do mkdir -p ${file%%/*} && echo 1 > $file; done",
		files);
}

/* Adds what perf reads to understand an event. */
static void describe_events(void)
{
	SHELL_OK(
		"cd " DEVICES " && for pmu in *; do mkdir -p $pmu/format && cd $pmu && "
		"echo $((++n + 10)) > type && echo config:0-7 > format/event && "
		"echo config:8-15 > format/umask && echo config:16 > format/jitter && cd ..; done");
}

static void check_choice(const char *files, const char *title, const char *flags)
{
	make_sysfs(files);
	struct result result = shell(DRY_RUN "./app");
	CHECK_EQUAL(result.status, 0);
	CHECK_CONTAINS(result.err, text("trace2prof: recording %s", title));
	CHECK_TEXT(result.out,
		   text("perf record %s --no-bpf-event --buildid-mmap -o perf.data -- ./app\n",
			flags));
}

/* A perf that logs its arguments, and then runs `script`. */
static void mock_perf(const char *script)
{
	SHELL_OK("mkdir -p bin");
	write_file("bin/perf", text("#!/bin/sh\necho \"$*\" >> calls\n%s\n", script));
	SHELL_OK("chmod +x bin/perf");
}

#define MOCKED "PATH=$PWD/bin:$PATH " STAND_IN

TEST(the_best_source_wins)
{
	check_choice(CORESIGHT " " BRBE " arm_spe_0/type", "CoreSight trace\n", "-e cs_etm//u");
	check_choice("intel_pt/type " LBR, "Intel PT trace", "-e intel_pt//u");
	const char *near_taken = "-e br_inst_retired.near_taken:uP -j any,u -c 100003";
	check_choice(LBR, "branch samples (Intel LBR)", near_taken);
	check_choice("cpu_{core,atom}/caps/{branches,pmu_name}", "branch samples (Intel LBR)",
		     near_taken);
	check_choice("cpu/caps/branches", "branch samples (AMD LbrExtV2)",
		     "-e rc4:u -j any,u -c 100003");
	check_choice("cpu/{caps/branches,events/branch-brs}", "branch samples (AMD BRS)",
		     "-e rc4:u -j any,u -c 100003");
	check_choice(BRBE " arm_spe_0/type", "branch samples (Arm BRBE)",
		     "-e branches:u -j any,u -c 100003");
	check_choice("armv9_neoverse_n2/type arm_spe_0/type", "Arm SPE samples",
		     "-e arm_spe/jitter=1/u -c 100003");
	check_choice("cpu/caps/pmu_name", "timer samples",
		     "-e cpu-clock:u -c 250000 --call-graph fp --user-callchains");
}

TEST(each_better_source_has_its_reason)
{
	make_sysfs("");
	CHECK_TEXT(shell(DRY_RUN "./app").err,
		   "trace2prof: recording timer samples, as no better source is usable:\n"
		   "  CoreSight: the kernel has no cs_etm event\n"
		   "  Intel PT: the kernel has no intel_pt event\n"
		   "  branch sampling: there are no CPU counters, as in most virtual machines\n"
		   "  Arm SPE: the kernel has no arm_spe event\n");
	make_sysfs("cs_etm/type armv8_cortex_a72/type");
	const char *said = shell(DRY_RUN "./app").err;
	CHECK_CONTAINS(said, "CoreSight: no CPU has a trace unit");
	CHECK_CONTAINS(said, "counters have no branch records");
	make_sysfs("cs_etm/cpu0");
	CHECK_CONTAINS(shell(DRY_RUN "./app").err, "CoreSight: the trace has no sink");
}

TEST(a_source_can_be_demanded)
{
	make_sysfs("intel_pt/type " LBR);
	CHECK_CONTAINS(SHELL_OK(DRY_RUN "--source branches ./app"), "-j any,u");
	struct result result = shell(DRY_RUN "--source coresight ./app");
	CHECK_EQUAL(result.status, 1);
	CHECK_TEXT(result.out, "");
	CHECK_CONTAINS(result.err, "CoreSight: the kernel has no cs_etm event");
}

TEST(perf_understands_the_flags)
{
	const char *machines[] = {CORESIGHT, "intel_pt/type", "cpu/caps/branches", BRBE,
				  "arm_spe_0/type"};
	for (size_t i = 0; i < G_N_ELEMENTS(machines); i++) {
		make_sysfs(machines[i]);
		describe_events();
		CHECK_EQUAL(shell("command=$(" DRY_RUN "true) && " STAND_IN
				  "sh -c \"${command/record/record --dry-run}\"")
				    .status,
			    0);
	}
}

TEST(a_dry_run_is_quoted_for_a_shell_and_runs_nothing)
{
	make_sysfs("");
	mock_perf("printf '<%s>' \"$@\"");
	const char *command = SHELL_OK(MOCKED "trace2prof record --dry-run -o 'my out' -- touch "
					      "\"it's\" '' '$x;*' '~' $'a\\n\\xff'");
	CHECK_TEXT(SHELL_OK("ls"), "bin\ns[y]s\n");
	write_file("command", command);
	CHECK_CONTAINS(SHELL_OK(MOCKED "sh command"),
		       "<-o><my out><--><touch><it's><><$x;*><~><a\n\xff>");
}

TEST(a_source_that_perf_refuses_gives_way_to_the_next)
{
	make_sysfs("intel_pt/type " LBR);
	mock_perf(
		"case $* in *intel_pt*) printf 'Error:\\nIt is busy.\\nMore.\\n' >&2; exit 255;; "
		"*near_taken*) exit 129;; *perf.data*) yes | head -200 > perf.data; exit 5; esac");
	struct result result = shell(MOCKED "trace2prof record echo");
	CHECK_EQUAL(result.status, 5);
	CHECK_CONTAINS(result.err, "recording branch samples (Intel LBR)");
	CHECK_CONTAINS(result.err, "\n  Intel PT: perf failed: It is busy.\n");
	CHECK_CONTAINS(SHELL_OK("grep echo calls"), "record -e branches:u ");
}

static void check_failure(const char *command, const char *message)
{
	struct result result = shell("%s", command);
	CHECK_EQUAL(result.status, 1);
	CHECK_CONTAINS(result.err, message);
	CHECK_TEXT(result.out, "");
}

TEST(failures_are_explained)
{
	make_sysfs("");
	check_failure("tool=$(command -v trace2prof); PATH=$PWD $tool record /bin/echo",
		      "perf is not on the PATH; install it");
	check_failure("trace2prof record ./absent", "no executable file ./absent");
	check_failure("trace2prof record -o absent/out echo", "cannot write absent/out");
	check_failure("trace2prof record -o . echo", "not a regular file");

	mock_perf("case $* in *perf.data*) head -c 200 /dev/zero > perf.data; exit 228; esac");
	check_failure(MOCKED "trace2prof record echo", "status 228 before it finished perf.data");
	mock_perf("echo 'No such luck.' >&2; exit 255");
	check_failure(MOCKED "trace2prof record echo",
		      "timer sampling: perf failed: No such luck.");

	mock_perf("echo 'Consider adjusting /proc/sys/kernel/perf_event_paranoid' >&2; exit 255");
	const char *record = MOCKED "PROC_PATH=proc trace2prof record echo";
	SHELL_OK("mkdir -p proc/sys/kernel; echo 4 > proc/sys/kernel/perf_event_paranoid");
	check_failure(record, "is 4, which forbids perf to this user; run `sudo sysctl "
			      "kernel.perf_event_paranoid=2`");
	write_file("proc/sys/kernel/perf_event_paranoid", "2\n");
	check_failure(record, "the capability PERFMON");
}

static void choose_machine(bool is_foreign)
{
	struct utsname host;
	REQUIRE(!uname(&host));
	machine = g_str_equal(host.machine, x86_64.name) == is_foreign ? &aarch64 : &x86_64;
}

TEST(a_foreign_program_goes_to_qemu)
{
	choose_machine(true);
	build_scenarios("-static");
	CHECK_CONTAINS(SHELL_OK("trace2prof record --dry-run ./scenarios && test ! -e perf.data"),
		       text("qemu-%s -L ", machine->name));
	struct result result = shell("trace2prof record ./scenarios a");
	CHECK_TEXT(result.out, "<./scenarios><a>");
	CHECK_TEXT(result.err,
		   text("trace2prof: recording under QEMU, as ./scenarios is a program for %s\n",
			machine->name));
	CHECK_CONTAINS(SHELL_OK("trace2prof export -f folded -o -"), ";main");
	CHECK_EQUAL(shell("trace2prof record --source timer ./scenarios").status, 2);
}

TEST(the_timer_records_for_real)
{
	choose_machine(false);
	build_scenarios("");
	make_sysfs("");
	struct result result = shell("printf input | " STAND_IN "trace2prof record -- sh -c "
				     "'./scenarios calls 20000000 && ./scenarios copy_input 7'");
	/* Many containers forbid perf, which must then be said. */
	if (result.status == 1 && shell("perf stat -e cpu-clock:u true").status) {
		CHECK_CONTAINS(result.err, "forbids perf");
		return;
	}
	CHECK_EQUAL(result.status, 7);
	CHECK_TEXT(result.out, "input");
	CHECK_CONTAINS(result.err, "recording timer samples");
	CHECK_CONTAINS(result.err, "to standard error\n");
	CHECK_CONTAINS(SHELL_OK("trace2prof export -f folded -o -"), "work");

	CHECK_EQUAL(shell("rm perf.data; mkfifo out; " STAND_IN
			  "trace2prof record ./scenarios waits "
			  "20000000 > out & read -r < out; kill -HUP $! && wait $!")
			    .status,
		    128 + SIGTERM);
	CHECK_CONTAINS(SHELL_OK("trace2prof export -f folded -o -"), "work");
}
