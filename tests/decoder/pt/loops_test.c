/* Code that loops without a packet, while the trace says that it went on. */
#include "tests/decoder/pt/trace.h"

static const struct origin thread = {100, 100, -1, 1};

static const char *const loops[] = {"self", "ping", "recurse", "long_way", "there"};

static void begin(const char *filter)
{
	pt_begin((struct pt_setup){.filter = filter});
	perf_exec(thread, "loops");
	perf_mmap(thread, assemble("x86_64", "loops", 0x401000,
				   "there: .byte 0xe9; .long 0x1000 - 5\n"
				   "count: jne count\n"
				   "self: jmp self\n"
				   "ping: nop\n"
				   "bounce: jmp pong\n"
				   "pong: call ping\n"
				   "recurse: call recurse\n"
				   "long_way: .fill 600, 3, 0x9001eb; jmp long_way\n"
				   "leave: syscall"));
	perf_mmap(thread, assemble("x86_64", "next", 0x402000, ".byte 0xe9; .long -0x1000 - 5"));
}

static void leave_and_save(void)
{
	pt_psb(0, 0);
	pt_enable("leave");
	pt_disable(NULL);
	pt_flush(thread, 0);
	perf_save("perf.data");
}

static void check_each_loop(const char *filter, void (*put_packets)(void))
{
	begin(filter);
	for (size_t i = 0; i < G_N_ELEMENTS(loops); i++) {
		pt_psb(0, 0);
		pt_enable(loops[i]);
		put_packets();
	}
	leave_and_save();
	CHECK_COUNTS("leave-leave:1");
	CHECK_EQUAL(statistic("bad_packets"), G_N_ELEMENTS(loops));
}

static void put_outcome(void)
{
	pt_tnt("T");
}

static void put_target(void)
{
	pt_tip("leave");
}

static void put_interrupt(void)
{
	pt_fup("leave");
	pt_disable(NULL);
}

static void put_disable(void)
{
	pt_disable(NULL);
}

static void put_status(void)
{
	pt_psb(address_of("leave"), 0);
	pt_fup("leave");
	pt_disable(NULL);
}

TEST(no_packet_that_a_loop_never_reaches_can_hang_us)
{
	check_each_loop(NULL, put_outcome);
	check_each_loop(NULL, put_target);
	check_each_loop(NULL, put_interrupt);
	check_each_loop(NULL, put_status);
	check_each_loop("filter 0x1000/0x1000@/loops, filter 0x1000/0x1000@/next", put_disable);
}

TEST(none_of_a_loop_counts_with_the_outcomes_that_lead_into_it)
{
	begin(NULL);
	pt_psb(0, 0);
	pt_enable("count");
	for (int i = 0; i < 150; i++)
		pt_tnt("TTTTTT");
	pt_tnt("N");
	put_target();
	pt_psb(0, 0);
	leave_and_save();
	/* Of 901 blocks, the last 256 are dropped. */
	CHECK_COUNTS("count-count:645 count>count:645 leave-leave:1");
}

TEST(an_interrupted_loop_counts_only_the_way_to_the_interrupt)
{
	begin(NULL);
	pt_psb(0, 0);
	pt_enable("ping");
	pt_fup("pong");
	pt_disable(NULL);
	leave_and_save();
	CHECK_TEXT(CHECK_COUNTS("ping-bounce:1 bounce>pong:1 leave-leave:1"), "");
}
