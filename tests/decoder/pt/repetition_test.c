/* Trace that repeats itself is taken in phrases and passages, which libipt knows nothing of. */
#include "tests/decoder/pt/trace.h"

enum {
	ROUNDS = 4000
};

/*
 * Recursion from two sites, whose contexts fold, so one context stands for many stacks. The way
 * back gives the same trace through either.
 */
static const char program[] = "function main; call dive\n"
			      "jmp *%rax\n"
			      "end main\n"
			      "function dive; je rise\n"
			      "je other\n"
			      "call dive\n"
			      "jmp rise\n"
			      "other: call dive\n"
			      "rise: je leave\n"
			      "jmp *%rbx\n"
			      "leave: ret\n"
			      "end dive\n";

/* With more `delays` before each return, a phrase holds fewer. Returns the instructions. */
static uint64_t trace_round(GRand *random, size_t depth, size_t delays)
{
	uint64_t instructions = 3 + 3 * depth + (depth + 1) * (2 + 2 * delays);
	for (size_t level = 0; level < depth; level++) {
		bool is_other = g_rand_int_range(random, 0, 4);
		pt_tnt(is_other ? "NT" : "NN");
		instructions += !is_other;
	}
	pt_tnt("T");
	for (size_t level = 0; level <= depth; level++) {
		for (size_t i = 0; i < delays; i++) {
			pt_tnt("N");
			pt_tip("rise");
		}
		pt_tnt("TT");
	}
	pt_tip("main");
	return instructions;
}

static uint64_t record_rounds(void)
{
	struct origin thread = {100, 100, -1, 1};
	struct perf_map map = assemble("x86_64", "program", 0x401000, program);
	pt_begin((struct pt_setup){0});
	perf_exec(thread, "program");
	perf_mmap(thread, map);
	pt_psb(0, 0);
	pt_enable("main");
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	uint64_t instructions = 0;
	for (size_t round = 0; round < ROUNDS; round++)
		instructions += trace_round(random, g_rand_int_range(random, 4, 9), round % 3);
	pt_flush(thread, 0);
	perf_save("perf.data");
	return instructions;
}

TEST(deep_recursion_that_repeats_gives_what_the_reference_gives)
{
	uint64_t instructions = record_rounds();
	static const char *const formats[] = {"ranges", "folded", "counts"};
	for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
		SHELL_OK("for engine in reference native; do trace2prof export --symfs . -f %s "
			 "--decoder $engine -o $engine --stats stats.json; done; "
			 "cmp reference native",
			 formats[i]);
		CHECK_EQUAL(statistic("instructions"), instructions);
	}
}
