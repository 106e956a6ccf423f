/* The commands branches and inject on programs that really ran, beside perf and llvm-profgen. */
#include "tests/programs/scenarios.h"
#include "tests/support/outputs.h"

#define PERF "HOME=$PWD perf "

static const char *printed_samples(const char *itrace)
{
	return lines_without(SHELL_OK("trace2prof branches --itrace=%s", itrace), "^PERF_RECORD");
}

/* A newer perf prints one more field for each branch, on speculation. */
static const char *branch_stacks_by_perf(const char *options)
{
	return replaced(SHELL_OK(PERF "script %s", options), "(/0/[A-Z_]*)/- ", "\\1 ");
}

static void record(const char *flags, const char *arguments)
{
	build_scenarios(flags);
	SHELL_OK(RECORD "%s", arguments);
}

TEST_ON_BOTH(the_stream_is_that_of_perf)
{
	record("", "calls 3000");
	const char *script =
		lines_without(SHELL_OK(PERF "script --itrace=b -F flags,ip,addr"), " tr ");
	const char *pair = " (\\w+) => +(\\w+)$", *truth = captures(script, pair);
	REQUIRE(count_matches(truth, "\n") > 10000);
	CHECK_TEXT(captures(printed_samples("b"), "^ *\\w+ +0x(\\w+)/0x(\\w+)/"), truth);
	SHELL_OK("trace2prof inject --itrace=b -o b.data");
	CHECK_TEXT(captures(SHELL_OK(PERF "script -i b.data -F ip,addr"), pair), truth);
}

TEST_ON_BOTH(samples_are_every_nth_instruction_that_ran)
{
	record("-static", "calls 300");
	const char *steps = SHELL_OK("%s", single_step("calls 300"));
	CHECK_TEXT(unpadded(printed_samples("i7i")), captures(steps, "(?:.+\n){6}0*(.+)\n"));
}

TEST_ON_BOTH(skipping_ahead_gives_the_history_that_following_every_branch_gives)
{
	record("-static", "calls 3000");
	SHELL_OK("trace2prof inject --itrace=i997il32b -o both.data");
	const char *script = branch_stacks_by_perf("-i both.data -F event,ip,brstack");
	const char *followed = captures(script, "^ *instructions:u: *(.*)");
	REQUIRE(strlen(followed) > 30000);
	CHECK_TEXT(replaced(printed_samples("i997il32"), "^ +", ""), followed);
}

TEST_ON_BOTH(the_call_chains_of_all_instructions_are_the_exact_stacks)
{
	record("", "calls 3000");
	const char *exact = SHELL_OK("trace2prof export -f folded -o -");
	CHECK_CONTAINS(exact, "main;calls;work;counted ");
	const char *sampled = SHELL_OK("trace2prof export -f folded -o - --itrace=i1ig64");
	/* A loader's entry may have neither a symbol nor a frame, and is then named by an address.
	 */
	CHECK_TEXT(lines_without(sampled, "^ld-"), lines_without(exact, "^ld-"));
}

TEST_ON_BOTH(perf_and_profgen_read_the_call_chains)
{
	record("-g", "calls 20000");
	SHELL_OK("trace2prof inject --itrace=i997ig -o chains.data");
	const char *chains = SHELL_OK(PERF "script -i chains.data -F ip,sym");
	CHECK_CONTAINS(replaced(chains, "^[ \t]*\\w+ (.*)\n", " \\1"), " counted work calls main ");
	CHECK_CONTAINS(
		SHELL_OK("trace2prof branches --itrace=i997igl > script && llvm-profgen-19 "
			 "--binary scenarios --perfscript script --format text "
			 "--csspgo-preinliner=0 --gen-cs-nested-profile=0 -o cs.txt && cat cs.txt"),
		" @ work:");
}

/* The period is prime: one that shares a factor with the loop never lands on parts of it. */
TEST_ON_BOTH(perf_and_profgen_read_the_records)
{
	record("-g", "calls 20000");
	SHELL_OK("trace2prof inject --itrace=i997il64 --strip -i perf.data -o samples.data && "
		 "trace2prof branches --itrace=i997il64 > script");
	CHECK_TEXT(branch_stacks_by_perf("-i samples.data -F ip,brstack --show-mmap-events"),
		   read_file("script"));
	CHECK_CONTAINS(
		SHELL_OK("trace2prof inject --itrace=i997il64 -o - | " PERF "report -i - --stdio"),
		"[.] work");
	CHECK_CONTAINS(lines_with(SHELL_OK(PERF "report -i samples.data --stdio"), "\\bcounted\\b"),
		       "work");
	CHECK_TEXT(sorted_lines(SHELL_OK(PERF "buildid-list -i samples.data")),
		   sorted_lines(SHELL_OK(PERF "buildid-list")));

	SHELL_OK("trace2prof export -f llvm -o exact.prof && "
		 "trace2prof export -f llvm -o ours.prof --itrace=i997il64 && "
		 "llvm-profgen-19 --binary scenarios --perfscript script -o script.prof && "
		 "HOME=$PWD llvm-profgen-19 --binary scenarios --perfdata samples.data -o "
		 "data.prof");
	CU_ASSERT(llvm_similarity("exact.prof", "ours.prof") >= 97);
	CU_ASSERT(llvm_similarity("exact.prof", "script.prof") >= 97);
	CU_ASSERT(llvm_similarity("exact.prof", "data.prof") >= 97);
}

TEST_ON(aarch64, the_output_does_not_depend_on_the_workers)
{
	record("-static", "threads 100000");
	SHELL_OK("cmp <(trace2prof inject --itrace=i999il -j1 -o -) "
		 "<(trace2prof inject --itrace=i999il -j3 -o - - < perf.data)");
}

static void check_failure(const char *command, int status, const char *message)
{
	struct result result = shell("trace2prof %s", command);
	CHECK_EQUAL(result.status, status);
	CHECK_CONTAINS(result.err, message);
	CHECK_TEXT(result.out, "");
}

TEST(what_is_not_supported_is_refused_by_name)
{
	check_failure("branches --itrace=i1000ilx", 2, "'x' (transactions) is not supported");
	check_failure("export -o out --itrace=L", 2, "'L' (last branches on existing samples)");
	check_failure("inject -o out --itrace=k", 2, "there is no option 'k'");
	check_failure("branches --itrace=i100usl", 2, "'us', a unit of time");
	check_failure("branches --itrace=i1000l64", 2, "as in i1000i");
	check_failure("branches --itrace=l1025", 2, "'l' takes a number from 1 to 1024");
	check_failure("branches --itrace=g0", 2, "'g' takes a number from 1 to 1024");
	check_failure("branches --itrace=i99999999999999999999i", 2, "'i' takes a number");
	check_failure("branches --itrace=bs", 2, "'s' lacks the number");
	check_failure("export -o out --itrace=i9ib", 2, "'b' stands for the whole trace");
	check_failure("export -o out -f llvm --context-sensitive --itrace=i", 2, "drop --itrace");
	check_failure("branches --weight 2", 2, "only for inputs that are summed");
	check_failure("inject", 2, "add -o FILE");
	check_failure("branches one two", 2, "name only one");
	check_failure("branches one -i two", 2, "name only one");
}

TEST_ON(x86_64, a_failure_leaves_the_output_as_it_was)
{
	record("-static", "calls 3000");
	SHELL_OK("mkdir outputs && trace2prof inject --itrace=i100il -o samples.data");
	write_file("outputs/out", "before");
	check_failure("inject -o outputs/out --itrace=i999999999i", 1, "shorten the period");
	check_failure("export -o outputs/out --itrace=i9is9999999", 1, "skip fewer samples");
	check_failure("inject -o outputs/out --pid 1", 1, "nothing that --pid");
	check_failure("inject -o outputs/out samples.data", 1, "holds samples already");
	check_failure("inject -o perf.data", 2, "would be overwritten");
	check_failure("inject -o scenarios", 2, "is a program or library");
	check_failure("export -o scenarios", 2, "is a program or library");
	check_failure("record --emulate -o scenarios -- ./scenarios", 2, "is a program or library");
	check_failure("inject -o absent/out", 1, "trace2prof: cannot write absent/out");
	check_failure("inject -o outputs", 1, "cannot write outputs: Is a directory");
	check_failure("inject --itrace=b -o /dev/full", 1, "No space left");
	check_failure("branches --itrace=b > /dev/full", 1, "No space left");
	struct result result =
		shell("trap '' XFSZ; ulimit -f 8; trace2prof inject --itrace=b -o outputs/out");
	CHECK_CONTAINS(result.err, "File too large");
	CHECK_TEXT(SHELL_OK("cat outputs/*"), "before");
}

TEST_ON(x86_64, a_reader_may_leave_early)
{
	record("-static", "calls 20000");
	for (size_t i = 0; i < 2; i++) {
		struct result result = shell("trace2prof %s --itrace=b | head -c 4",
					     i ? "branches" : "inject -o -");
		CHECK_EQUAL(result.status, 0);
		CHECK_TEXT(result.out, "PERF");
		CHECK_TEXT(result.err, "");
	}
}

TEST_ON(aarch64, the_program_stays_the_program_though_its_libraries_lie_below_it)
{
	build_scenarios("-g");
	SHELL_OK("QEMU_RESERVED_VA=512G trace2prof record --emulate ./scenarios calls 3000 && "
		 "trace2prof inject --itrace=i997il -o samples.data");
	CHECK_CONTAINS(SHELL_OK("trace2prof export samples.data -f llvm-text -o -"), "work:");
}
