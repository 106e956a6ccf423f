/* The time of code in Intel PT, from its TSC, MTC and CYC packets. */
#include "tests/decoder/pt/flow.h"

enum {
	MTC_PERIOD = PT_TSC_PER_CRYSTAL << PT_MTC_SHIFT
};

static uint64_t total_time(const char *engine)
{
	return number_at(SHELL_OK("trace2prof report --symfs . --json --decoder %s", engine),
			 "nanoseconds");
}

TEST(time_passes_only_while_tracing_is_on)
{
	begin((struct pt_setup){.config = PT_CONFIG_TSC});
	for (uint64_t start = 10; start < 100; start += 50) {
		pt_tsc(start * MTC_PERIOD);
		pt_enable("main");
		pt_tnt("TT");
		pt_mtc((start + 1) * MTC_PERIOD);
		pt_tnt("TN");
		pt_tip("tail");
		pt_mtc((start + 2) * MTC_PERIOD);
		pt_disable(NULL);
		pt_mtc((start + 3) * MTC_PERIOD);
	}
	save();
	CHECK_EQUAL(total_time("native"), 4 * MTC_PERIOD);
	CHECK_EQUAL(total_time("reference"), 4 * MTC_PERIOD);
}

TEST(cycle_counts_date_each_call)
{
	begin((struct pt_setup){.config = PT_CONFIG_TSC | PT_CONFIG_CYCLES, .nominal_ratio = 10});
	pt_tsc(1000);
	pt_put((struct pt_packet){ppt_cbr, .payload.cbr.ratio = 20});
	pt_enable("main");
	for (uint64_t cycles = 40; cycles <= 4000; cycles *= 100) {
		pt_put((struct pt_packet){ppt_cyc, .payload.cyc.value = cycles});
		pt_tnt("T");
		pt_put((struct pt_packet){ppt_cyc, .payload.cyc.value = 2});
		pt_tnt("T");
	}
	save();
	/* The leaf has 2 of the 4 instructions up to its return. */
	const char *calls =
		SHELL_OK("trace2prof calls --symfs . --json --function leaf --sort time");
	CHECK_TEXT(rows_at(calls, "slowest", "call cycles nanoseconds"), "2 2000 1000\n1 20 10\n");
}
