/* callgrind_annotate has to read in our file what it reads in callgrind's own. */
#include "tests/support/outputs.h"

static void record(void)
{
	SHELL_OK(
		"cp '%s' . && gcc -O2 -g -fno-ipa-cp router.c -o router && "
		"trace2prof record --emulate -- ./router && trace2prof export -f callgrind -o ours",
		source_path("tests/programs/router.c"));
}

/* Sorted lines "COST FUNCTION". callgrind gives the recursive calls of f to a function f'2. */
static const char *functions(const char *options, const char *file)
{
	const char *report =
		SHELL_OK("callgrind_annotate --auto=no --threshold=100 %s %s", options, file);
	return sorted_lines(captures(report, "^ *([\\d,]+) \\(.*router\\.c:(\\w+) \\["));
}

/* Sorted lines "TARGET TAKEN" for the conditional jumps of a function. */
static const char *jumps(const char *file, const char *function)
{
	const char *body = paragraphs_with(read_file(file), text("^fn=.*\\b%s$", function));
	return sums_by_key(
		replaced(captures(body, "^jcnd=(\\d+)/\\d+ (\\w+)"), "(\\d+) (\\w+)", "\\2 \\1"));
}

TEST(costs_and_jumps_are_those_of_callgrind)
{
	record();
	SHELL_OK("valgrind -q --tool=callgrind --dump-instr=yes --collect-jumps=yes "
		 "--compress-pos=no "
		 "--compress-strings=no --callgrind-out-file=theirs ./router");
	const char *inclusive = functions("--inclusive=yes", "theirs");
	CHECK_EQUAL(count_matches(inclusive, " (main|heavy|light|relay|grind|descend)$"), 6);
	CHECK_TEXT(functions("--inclusive=yes", "ours"), inclusive);
	CHECK_TEXT(lines_without(functions("", "ours"), "descend"),
		   lines_without(functions("", "theirs"), "descend"));

	const char *lines =
		lines_with(SHELL_OK("callgrind_annotate theirs router.c"), "sum \\+=|i % 3 ==");
	CHECK_TEXT(captures(lines_with(SHELL_OK("callgrind_annotate ours router.c"),
				       "sum \\+=|i % 3 =="),
			    "^ *([\\d,]+) "),
		   captures(lines, "^ *([\\d,]+) "));
	const char *taken = jumps("theirs", "grind");
	CU_ASSERT(count_matches(taken, "0x") >= 2);
	CHECK_TEXT(jumps("ours", "grind"), taken);
}

TEST(calls_are_counted_at_their_sites)
{
	record();
	const char *callers =
		SHELL_OK("callgrind_annotate --auto=no --threshold=100 --tree=calling ours");
	CHECK_TEXT(sorted_lines(captures(callers, "> .*router\\.c:(\\w+) \\((\\d+)x\\)")),
		   "descend 1\ndescend 7\ngrind 10\nheavy 5\nlight 5\nmain 1\nrelay 5\nrelay 5\n");
}

TEST(counts_give_the_same_file)
{
	record();
	CHECK_TEXT(SHELL_OK("trace2prof export -f counts -o c && trace2prof export c -f callgrind "
			    "-o -"),
		   read_file("ours"));
}

TEST(samples_count_for_each_function_on_their_stacks_once)
{
	record();
	SHELL_OK("trace2prof export --itrace=i1ig64 -f callgrind -o sampled");
	const char *pattern = " (main|grind|descend)$";
	const char *exact = lines_with(functions("--inclusive=yes", "ours"), pattern);
	CHECK_EQUAL(count_matches(exact, pattern), 3);
	CHECK_TEXT(lines_with(functions("--inclusive=yes", "sampled"), pattern), exact);
}

TEST(a_signal_is_not_noted_as_lost_work)
{
	write_file("a.c", "#include <signal.h>\n"
			  "static void handle(int number) {}\n"
			  "int main(void) { signal(SIGUSR1, handle); return raise(SIGUSR1); }\n");
	const char *file = SHELL_OK("gcc -g a.c -o a && trace2prof record --emulate -- ./a && "
				    "trace2prof export -f callgrind -o -");
	CHECK_CONTAINS(file, ") handle\n");
	CHECK_LACKS(file, "not counted");
}
