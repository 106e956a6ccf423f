/* Packets that CPUs write against the specification, under Intel's names for these errata. */
#include "tests/decoder/pt/flow.h"

static void name_cpu(int model)
{
	struct {
		uint32_t size;
		char name[64];
	} feature = {.size = sizeof(feature.name)};
	g_snprintf(feature.name, sizeof(feature.name), "GenuineIntel,6,%d,1", model);
	perf_add_feature(9, &feature, sizeof(feature));
}

/* SKD007 */
TEST(an_overflow_can_cut_a_cycle_count_short)
{
	begin((struct pt_setup){.config = PT_CONFIG_CYCLES});
	pt_enable("again");
	pt_tnt("T");
	g_byte_array_append(pt_bytes(), (const uint8_t *)"\xf7", 1);
	pt_put((struct pt_packet){.type = ppt_ovf});
	pt_fup("tail");
	pt_disable(NULL);
	save();
	CHECK_COUNTS("again-again:1 again>main:1 tail-system:1");
	CHECK_EQUAL(statistic("overflows"), 1);
	CHECK_EQUAL(statistic("bad_packets"), 0);
}

/* SKD010 */
TEST(an_overflow_can_lack_its_fup)
{
	begin((struct pt_setup){0});
	pt_put((struct pt_packet){.type = ppt_ovf});
	pt_tip("tail");
	pt_disable(NULL);
	pt_put((struct pt_packet){.type = ppt_ovf});
	pt_disable(NULL);
	pt_enable("tail");
	pt_disable(NULL);
	save();
	CHECK_COUNTS("tail-system:2");
	CHECK_EQUAL(statistic("bad_packets"), 0);
}

/* APL12 */
TEST(an_overflow_can_have_a_fup_while_tracing_is_off)
{
	begin((struct pt_setup){0});
	name_cpu(92);
	for (int has_psb = 0; has_psb < 2; has_psb++) {
		pt_put((struct pt_packet){.type = ppt_ovf});
		pt_fup("main");
		if (has_psb)
			pt_psb(0, 0);
		pt_put_address(ppt_tip_pge, address_of("tail"), pt_ipc_full);
		pt_disable(NULL);
	}
	save();
	CHECK_COUNTS("tail-system:2");
	CHECK_EQUAL(statistic("bad_packets"), 0);
}

/* BDM64 */
TEST(a_wrong_outcome_before_an_abort_is_mended_on_broadwell)
{
	begin((struct pt_setup){0});
	name_cpu(79);
	pt_enable("again");
	pt_tnt("N");
	pt_transaction(false, true);
	pt_fup("main");
	pt_tip("tail");
	pt_disable(NULL);
	save();
	CHECK_TEXT(spell_ranges(SHELL_OK("trace2prof export --symfs . --strict -f ranges -o -")),
		   sorted_words("again-again:1 again>main:1 tail-system:1"));
}

/* SKL014: the TIP.PGD of a direct branch lacks its target. */
static void leave_without_an_address(const char *filter)
{
	begin((struct pt_setup){.filter = filter});
	pt_enable("main");
	pt_tnt("TN");
	pt_tip("after");
	pt_disable(NULL);
}

#define LEFT ROUND "dispatch-dispatch:1 dispatch>after:1 after-leave:1 leave>outside:1"

TEST(tracing_ends_at_the_direct_branch_that_leaves_a_filter)
{
	leave_without_an_address("filter 0x1000/0x14@/program");
	REQUIRE(address_of("outside") == 0x401014);
	save();
	CHECK_COUNTS(LEFT);
}

TEST(tracing_ends_at_the_direct_branch_into_a_tracestop)
{
	const char *filters[] = {"tracestop 0x1014/1@/program", "stop 0x401014/0x1",
				 "filter 0x1000/0x100@/program,stop 0x1014/1@/program start 0x5"};
	for (size_t i = 0; i < G_N_ELEMENTS(filters); i++) {
		leave_without_an_address(filters[i]);
		pt_put((struct pt_packet){.type = ppt_stop});
		save();
		CHECK_COUNTS(LEFT);
	}
}

TEST(a_conditional_branch_can_leave_a_filter_without_an_address)
{
	begin((struct pt_setup){.filter = "filter 0x1006/0x10@/program"});
	pt_enable("again");
	pt_disable(NULL);
	save();
	/* libipt binds such a packet only to unconditional branches. */
	CHECK_TEXT(spell_ranges(SHELL_OK("trace2prof export --symfs . -f ranges -o -")),
		   "again-again:1 again>main:1");
}
