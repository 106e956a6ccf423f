/* Only the build that ran names the work, whenever and however another takes its place. */
#include "tests/support/outputs.h"

#define PERF "HOME=$PWD perf record -q --no-bpf-event -e cpu-clock:u -o perf.data "
#define EXPORT "HOME=$PWD trace2prof export "
#define WORK " ./app 60000000"

/* `app` and `copy/app` spend their time in hot(). `next` has cold() in its place. */
static void build(const char *flags)
{
	write_file("app.c", "#include <stdlib.h>\n"
			    "__attribute__((noinline)) void NAME(long n) {\n"
			    "  while (n--) __asm__ volatile(\"\" :: \"r\"(sizeof __func__));\n}\n"
			    "int main(int count, char **words) { NAME(atol(words[1])); }\n");
	SHELL_OK("mkdir -p copy && for name in cold hot; do cc -O1 -g %s -DNAME=$name app.c -o "
		 "$name "
		 "|| exit; done && mv cold next && mv hot app && cp app copy",
		 flags);
}

/* Many containers forbid perf. */
static bool can_sample(void)
{
	return !shell("perf stat -e cpu-clock:u true").status;
}

static void check_found(const char *options)
{
	const char *stacks = SHELL_OK(EXPORT "-f folded -o - %s", options);
	CHECK_CONTAINS(stacks, "hot ");
	CHECK_LACKS(stacks, "cold");
}

static void check_missing(const char *options)
{
	struct result result = shell(EXPORT "-f folded -o - %s", options);
	CHECK_CONTAINS(result.err, "/app (replaced) has changed since it ran");
	CHECK_LACKS(result.out, "cold");
}

static void check_only_a_copy_serves(void)
{
	check_missing("");
	check_missing("--binary app");
	check_missing("--symfs /");
	check_found("--binary copy/app");
}

TEST(an_emulated_trace_without_a_build_id_knows_its_code)
{
	build("-static -Wl,--build-id=none");
	SHELL_OK("trace2prof record --emulate ./app 100 && strip -g app && "
		 "install -D app \"root$(pwd -P)/app\" && install -D next wrong/app");
	check_found("");
	check_found("--binary wrong/app");
	SHELL_OK("cp next app");
	check_only_a_copy_serves();
	check_missing("--binary wrong/app");
	check_found("--symfs root");
}

TEST(samples_without_a_build_id_are_not_given_to_a_successor)
{
	if (!can_sample())
		return;
	build("-Wl,--build-id=none");
	const char *ways[] = {"rm app && cp next app", "cp next app", "cp -p next app"};
	for (size_t i = 0; i < G_N_ELEMENTS(ways); i++) {
		SHELL_OK("cp copy/app app && " PERF "-N" WORK);
		check_found("");
		SHELL_OK("sleep 0.02 && %s", ways[i]);
		check_only_a_copy_serves();
	}
	SHELL_OK("install -D copy/app \"root$(pwd -P)/app\"");
	check_found("--symfs root");
}

TEST(a_pipe_of_samples_and_its_counts_keep_two_builds_apart)
{
	if (!can_sample())
		return;
	build("");
	SHELL_OK(PERF "-o -" WORK " > perf.data && sleep 0.02 && ln app linked");
	check_found("");
	check_found("--binary app");
	SHELL_OK("mv next app && " EXPORT "-f counts -o counts && " PERF "-o -" WORK " > new.data");
	check_only_a_copy_serves();
	check_found("--binary linked");
	check_missing("counts");
	check_found("counts --binary copy/app");
	const char *both = SHELL_OK(EXPORT "perf.data new.data -f folded -o -");
	CHECK_CONTAINS(both, "app (replaced)+0x");
	CHECK_CONTAINS(both, "cold ");
}

TEST(a_build_id_that_perf_read_too_late_is_not_believed)
{
	if (!can_sample())
		return;
	build("");
	SHELL_OK(PERF "sh -c '" WORK "; mv next app'");
	check_only_a_copy_serves();
}

TEST(a_build_id_outweighs_a_new_inode_after_the_recording)
{
	if (!can_sample())
		return;
	build("");
	SHELL_OK(PERF "-N" WORK " && sleep 0.02 && rm app && cp copy/app app");
	check_found("");
}

TEST(record_keeps_the_build_that_ran_and_the_vdso)
{
	if (!can_sample())
		return;
	build("");
	SHELL_OK(KEEPING "trace2prof record --source timer sh -c '" WORK
			 "; cp app kept; mv next app'");
	CHECK_CONTAINS(shell(EXPORT "-f folded -o -").err, "/app was recorded with build id");
	check_found("--binary kept");
	SHELL_OK("mv kept app && " KEEPING "trace2prof record --source timer" WORK " && rm app");
	check_found("");
	const char *id = capture(SHELL_OK("perf buildid-list"), "(\\w+) .vdso");
	SHELL_OK("test -f .debug/.build-id/%.2s/%s/vdso", id, id + 2);
}

static const char *found_binaries(void)
{
	return rows_at(SHELL_OK("HOME=$PWD trace2prof report --json"), "binaries", "path found");
}

TEST(the_vdso_serves_a_recording_of_this_boot_that_names_no_kernel)
{
	if (!can_sample())
		return;
	write_file("clock.c",
		   "#include <time.h>\nint main(void) { struct timespec now;\n"
		   "for (int i = 0; i < 1000000; i++) clock_gettime(CLOCK_MONOTONIC, &now); }");
	SHELL_OK("cc -O2 clock.c -o clock && " PERF "--buildid-mmap ./clock");
	CHECK_CONTAINS(found_binaries(), "\"[vdso]\" true\n");
	SHELL_OK("touch -d 2010-01-01 perf.data");
	CHECK_CONTAINS(found_binaries(), "\"[vdso]\" false\n");
}

/* The export waits for its second input, which comes after the change. */
static struct result export_around(const char *change)
{
	SHELL_OK("cp copy/app app && rm -f later && mkfifo later && "
		 "trace2prof record --emulate ./app 100");
	return shell(EXPORT "perf.data later -f llvm-text -o - & "
			    "{ sleep 0.02; %s; cat perf.data; } > later; wait $!",
		     change);
}

TEST(a_change_during_the_export_is_harmless_or_an_error)
{
	const char *builds[] = {"-static", "-static -Wl,--build-id=none"};
	for (size_t i = 0; i < G_N_ELEMENTS(builds); i++) {
		build(builds[i]);
		struct result result = export_around("cp next new; mv new app");
		CHECK_CONTAINS(result.out, "hot:");
		CHECK_TEXT(
			result.out,
			SHELL_OK(EXPORT "perf.data perf.data -f llvm-text -o - --binary copy/app"));
		for (const char *const *way = (const char *[]){": > app", "cp next app", NULL};
		     *way; way++) {
			result = export_around(*way);
			CHECK_EQUAL(result.status, 1);
			CHECK_CONTAINS(result.err, "/app changed while it was being read");
			CHECK_TEXT(result.out, "");
		}
	}
}
