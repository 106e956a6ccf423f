/* record without --emulate: choosing a source from stand-ins for sysfs, and running perf. */
#include <sys/utsname.h>

#include "recorder/perf/buffers.h"
#include "tests/programs/scenarios.h"

#define DEVICES "'s[y]s'/bus/event_source/devices"
#define STAND_IN "HOME=$PWD SYSFS_PATH=$PWD/'s[y]s' "
#define DRY_RUN STAND_IN "trace2prof record --dry-run "

#define CORESIGHT "cs_etm/{cpu0,sinks/{tmc_etr0,trbe0}}"
#define ETR "cs_etm/{cpu0,sinks/tmc_et{f,r}0}"
#define ETF "cs_etm/{cpu0,sinks/tmc_etf0}"
#define TIMER "-e cpu-clock:u -c 1000003 --call-graph dwarf,32768 --user-callchains -z"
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
	CHECK_CONTAINS(result.out, text("perf record %s -m ", flags));
	CHECK_CONTAINS(result.out, " --no-bpf-event --buildid-mmap -o perf.data -- ./app\n");
}

/* A perf that logs its arguments, and then runs `script`, with its output's path in $out. */
static void mock_perf(const char *script)
{
	SHELL_OK("mkdir -p bin");
	write_file("bin/perf",
		   text("#!/bin/sh\necho \"$*\" >> calls\n"
			"for word; do [ \"$last\" != -o ] || out=$word; last=$word; done\n%s\n",
			script));
	SHELL_OK("chmod +x bin/perf");
}

/* For such a script: writes what passes for a finished recording. */
#define FINISH "yes | head -200 > $out"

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
	check_choice("cpu/caps/pmu_name", "timer samples", TIMER);
}

TEST(a_sink_that_wraps_gives_way_to_samples_of_the_whole_run)
{
	const char *counted = "-e cs_etm//u -e instructions/period=1000003/u";
	check_choice(ETR " " BRBE, "branch samples", "-e branches:u -j any,u -c 100003");
	CHECK_CONTAINS(shell(DRY_RUN "./app").err, "CoreSight: its sink keeps only the last");
	CHECK_CONTAINS(SHELL_OK(DRY_RUN "--source coresight ./app"), counted);
	CHECK_CONTAINS(SHELL_OK(DRY_RUN "--snapshot ./app"), "-e cs_etm//u -m ");
	check_choice(ETR " arm_spe_0/type", "Arm SPE", "-e arm_spe/jitter=1/u -c 100003");
	check_choice(ETR, "CoreSight trace", counted);
	CHECK_CONTAINS(shell(DRY_RUN "./app").err, "export will say what share");
	check_choice(ETF, "timer samples", TIMER);
}

static const char *sizes(const char *wanted, bool has_aux, uint64_t allowed_kib)
{
	struct buffers buffers = {0};
	REQUIRE(!wanted || buffers_parse(&buffers, wanted, NULL));
	g_autofree char *chosen = buffers_text(buffers_choose(buffers, has_aux, allowed_kib << 10));
	return text("%s", chosen);
}

TEST(buffers_are_the_largest_that_fit_beside_their_header)
{
	CHECK_TEXT(sizes(NULL, true, 516), "256K,256K");
	CHECK_TEXT(sizes(NULL, true, 516 + 1024), "512K,1M");
	CHECK_TEXT(sizes(NULL, true, 1 << 20), "8M,64M");
	CHECK_TEXT(sizes(NULL, false, 512), "256K");
	CHECK_TEXT(sizes(NULL, true, 0), "");
	CHECK_TEXT(sizes(",100M", true, 1 << 20), "8M,128M");
	CHECK_TEXT(sizes(",64M", true, 516), ",64M");
	CHECK_TEXT(sizes(",64M", false, 1 << 20), "8M");
	CHECK_TEXT(sizes("1024K", true, 2048), "1M,512K");
}

TEST(the_default_buffers_follow_the_limits)
{
	make_sysfs("intel_pt/type");
	SHELL_OK("mkdir -p proc/self proc/sys/kernel");
	write_file("proc/sys/kernel/perf_event_mlock_kb", "516\n");
	const char *record = "ulimit -l 0; PROC_PATH=proc " DRY_RUN "./app";
	CHECK_CONTAINS(SHELL_OK("%s", record), " -m 256K,256K ");
	write_file("proc/self/status", "CapPrm:\t00\nCapEff:\t0000000000004000\n");
	CHECK_CONTAINS(SHELL_OK("%s", record), "M --no-bpf-event");
	CHECK_CONTAINS(SHELL_OK(DRY_RUN "-m 4M,256M ./app"), " -m 4M,256M ");
}

TEST(wrong_values_and_mixtures_are_wrong_usage)
{
	const char *wrong[] = {"-m '' x",
			       "-m , x",
			       "-m ,0 x",
			       "-m 4Q x",
			       "-m 1,2,3 x",
			       "-m ,9999999G x",
			       "-p 0",
			       "-p 1,",
			       "-p -1",
			       "--duration 0 x",
			       "--duration 1m x",
			       "--duration 1",
			       "-p 1 --duration 1 sleep 2",
			       "--emulate -p 1",
			       "--emulate --snapshot x"};
	for (size_t i = 0; i < G_N_ELEMENTS(wrong); i++)
		CHECK_TEXT(text("%s: %d", wrong[i], shell(DRY_RUN "%s", wrong[i]).status),
			   text("%s: 2", wrong[i]));
}

TEST(running_processes_are_recorded_for_a_time_or_until_a_signal)
{
	make_sysfs("");
#define ATTACHED " -p 7,9 --no-bpf-event --buildid-mmap -o perf.data"
	CHECK_CONTAINS(SHELL_OK(DRY_RUN "-p 7,9"), ATTACHED "\n");
	CHECK_CONTAINS(SHELL_OK(DRY_RUN "-p 7,9 --duration 0.1"), ATTACHED " -- sleep 0.1\n");
	CHECK_CONTAINS(SHELL_OK(DRY_RUN "-p 7,9 -- sleep 30"), ATTACHED " -- sleep 30\n");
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
	const char *machines[] = {CORESIGHT,	       ETR,  "intel_pt/type",
				  "cpu/caps/branches", BRBE, "arm_spe_0/type"};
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
	mock_perf("case $* in *intel_pt*) printf 'Error:\\nIt is busy.\\nMore.\\n' >&2; exit 255;; "
		  "*near_taken*) exit 129;; *' echo') " FINISH "; exit 5; esac");
	struct result result = shell(MOCKED "trace2prof record echo");
	CHECK_EQUAL(result.status, 5);
	CHECK_CONTAINS(result.err, "recording branch samples (Intel LBR)");
	CHECK_CONTAINS(result.err, "\n  Intel PT: perf failed: It is busy.\n");
	CHECK_CONTAINS(SHELL_OK("grep echo calls"), "record -e branches:u ");
}

TEST(refused_buffers_give_way_to_perfs_own_unless_the_user_chose_them)
{
	make_sysfs("intel_pt/type");
	mock_perf("case $* in *pt//u\\ -m*) echo 'Permission error mapping pages.' >&2; exit 255;; "
		  "*' echo') " FINISH "; esac");
	SHELL_OK(MOCKED "trace2prof record echo");
	CHECK_CONTAINS(SHELL_OK("grep echo calls"), "record -e intel_pt//u --no-bpf-event");
	struct result result = shell(MOCKED "trace2prof record -m ,64M echo");
	CHECK_EQUAL(result.status, 1);
	CHECK_CONTAINS(result.err, "give -m less, raise `ulimit -l`");
}

TEST(a_snapshot_is_asked_of_perf)
{
	make_sysfs("intel_pt/type");
	mock_perf("case $* in *' echo') " FINISH "; trap 'exit 9' USR2; echo > ready; "
		  "for i in $(seq 6000); do sleep 0.01; done; esac");
	CHECK_EQUAL(
		shell("mkfifo ready notes; " MOCKED "trace2prof record --snapshot echo 2> notes & "
		      "exec 3< notes; pid=$(grep -oPm1 'kill -USR2 \\K\\d+' <&3); read < ready; "
		      "kill -USR2 $pid; wait $!")
			.status,
		9);
	CHECK_CONTAINS(SHELL_OK("grep echo calls"), " --snapshot=e ");
}

TEST(two_runs_on_one_output_each_leave_a_whole_file)
{
	make_sysfs("");
	/* The first run's perf is half done while the whole of the second run takes place. */
	mock_perf("case $* in *' true') ;; *cat) yes 2 | head -200 >> $out;; *) "
		  "yes 1 | head -100 >> $out; trace2prof record cat; yes 1 | head -100 >> $out; "
		  "esac");
	SHELL_OK(MOCKED "trace2prof record echo");
	CHECK_TEXT(SHELL_OK("uniq -c perf.data | xargs"), "200 1\n");
	CHECK_TEXT(SHELL_OK("uniq -c perf.data.old | xargs"), "200 2\n");
	CHECK_TEXT(SHELL_OK("stat -c %%a perf.data"), "600\n");

	mock_perf("case $* in *' echo') echo cut > $out; esac");
	CHECK_EQUAL(shell(MOCKED "trace2prof record echo").status, 1);
	CHECK_TEXT(SHELL_OK("uniq -c perf.data | xargs"), "200 1\n");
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
	check_failure("trace2prof record -p 999999999", "there is no process 999999999");
	check_failure(DRY_RUN "--snapshot echo", "timer sampling: it takes no snapshots");

	mock_perf("case $* in *' echo') head -c 200 /dev/zero > $out; exit 228; esac");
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
	build_scenarios("-fomit-frame-pointer");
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
	CHECK_CONTAINS(SHELL_OK("trace2prof export -f folded -o - | grep work"), ";main;");
	CHECK_CONTAINS(SHELL_OK("perf buildid-list"), "/scenarios\n");

	CHECK_EQUAL(shell("rm perf.data; mkfifo out; " STAND_IN
			  "trace2prof record ./scenarios waits "
			  "20000000 > out & read -r < out; kill -HUP $! && wait $!")
			    .status,
		    128 + SIGTERM);
	CHECK_CONTAINS(SHELL_OK("trace2prof export -f folded -o -"), "work");
}

TEST(a_running_process_is_recorded_for_real)
{
	if (shell("perf stat -e cpu-clock:u true").status)
		return;
	make_sysfs("");
	/* The command waits until the server has had a tenth of a second more of a CPU. */
	write_file("wait", "used() { cut -d' ' -f14 /proc/$1/stat; }; start=$(used $1)\n"
			   "while [ $(used $1) -lt $((start + 10)) ]; do sleep 0.05; done");
	SHELL_OK("yes '' | tr '\\n' x | md5sum > /dev/null & trap \"kill $!\" EXIT; " STAND_IN
		 "trace2prof record -p $! -- sh wait $!");
	CHECK_CONTAINS(SHELL_OK("trace2prof report"), "md5sum");
}

TEST(a_program_whose_time_is_up_is_stopped_and_has_not_failed)
{
	make_sysfs("");
	mock_perf("case $* in *600) " FINISH "; exec sleep 600; esac");
	CHECK_EQUAL(shell(MOCKED "trace2prof record --duration 0.1 sleep 600").status, 0);
}
