/* The Spark job, on a cluster of two executors on this machine. Only `tools/dev test-fleet` runs
 * it. */
#include "tests/programs/shop.h"

#define SUBMIT                                                                           \
	"SPARK_LOCAL_IP=127.0.0.1 SPARK_LOCAL_HOSTNAME=127.0.0.1 SPARK_LOCAL_DIRS=$PWD " \
	"spark-submit --conf spark.ui.enabled=false --conf spark.driver.host=127.0.0.1 "

/* Stands in for trace2prof. At one recording, the first time, it kills the executor above it. */
static const char saboteur[] =
	"#!/bin/bash\n"
	"cd \"$(dirname \"$0\")\"\n"
	"executor=$$\n"
	"until grep -qa CoarseGrainedExecutorBackend /proc/$executor/cmdline; do\n"
	"	executor=$(awk '/^PPid/ {print $2}' /proc/$executor/status)\n"
	"	((executor > 1)) || exec ./real \"$@\"\n"
	"done\n"
	"echo \"$executor ${4##*/}\" >> calls\n"
	"[[ $4 == */6.data ]] && mkdir killed 2> /dev/null && kill -KILL $executor && exit 9\n"
	"exec ./real \"$@\"\n";

TEST(with_an_executor_killed_the_sum_is_that_of_one_machine)
{
	record_shop(GCC " -O1");
	SHELL_OK("mkdir good bad && for i in {1..8}; do "
		 "trace2prof record --emulate -o good/$i.data -- ./shop $(seq $i) || exit; done && "
		 "head -c -2000 perf.data > bad/cut.data && echo letter > bad/foreign.data && "
		 "trace2prof export good -f counts -o expected && printf 'bad\\r\\n\\r\\n' > list");
	write_file("saboteur", saboteur);
	SHELL_OK("chmod +x saboteur && ln -s $(command -v trace2prof) real");

	const char *log =
		SHELL_OK(SUBMIT "--master 'local-cluster[2,1,1024]' '%s' good @list --batch 2 "
				"--trace2prof ./saboteur -o fleet 2>&1 | grep -v ' INFO '",
			 source_path("tools/fleet/merge.py"));
	SHELL_OK("cmp expected fleet");
	CHECK_CONTAINS(log, "Lost executor");
	const char *calls = read_file("calls");
	CHECK_EQUAL(count_matches(calls, " 5.data"), 2);
	CU_ASSERT(count_matches(distinct_lines(captures(calls, "^\\d+")), "\n") >= 2);
	CU_ASSERT(g_regex_match_simple("^skipped \\S+/cut.data: .*cut short", log,
				       G_REGEX_MULTILINE, 0));
	CU_ASSERT(g_regex_match_simple("^skipped \\S+/foreign.data: .*not a perf.data", log,
				       G_REGEX_MULTILINE, 0));
}

TEST(nothing_is_written_if_every_input_is_skipped)
{
	write_file("letter", "Dear reader,\n");
	struct result result =
		shell(SUBMIT "--master local '%s' letter -o fleet 2>&1 | grep -v ' INFO '",
		      source_path("tools/fleet/merge.py"));
	CHECK_EQUAL(result.status, 1);
	CHECK_CONTAINS(result.out, "every input was skipped");
	CU_ASSERT(!g_file_test("fleet", G_FILE_TEST_EXISTS));
}
