/* The longest calls and the quantiles of all, against sorting. */
#include "core/calls/log.h"
#include "tests/support/check.h"

TEST(percentiles_are_exact_while_values_repeat)
{
	struct distribution costs;
	distribution_init(&costs);
	for (uint64_t i = 0; i < 300000; i++)
		distribution_add(&costs, 1000001 + i % 1000);
	CU_ASSERT(!costs.is_rounded);
	CHECK_EQUAL(distribution_percentile(&costs, 50), 1000500);
	CHECK_EQUAL(distribution_percentile(&costs, 99), 1000990);
	distribution_clear(&costs);
}

TEST(many_distinct_values_are_rounded_and_take_no_more_room)
{
	struct distribution costs;
	distribution_init(&costs);
	for (uint64_t i = 1; i <= 300000; i++)
		distribution_add(&costs, 1001 * i);
	CU_ASSERT(costs.is_rounded);
	CU_ASSERT(costs.counts.used < 30000);
	CHECK_EQUAL(costs.largest, 300300000);
	uint64_t median = distribution_percentile(&costs, 50), truth = 150150000;
	CU_ASSERT(median <= truth && median >= truth - truth / 2000);
	distribution_clear(&costs);
}

TEST(the_longest_are_kept_in_any_order_of_arrival)
{
	g_autoptr(CallLog) log = call_log_new(false, 50, MEASURE_TIME);
	for (uint64_t number = 1; number <= 1008; number++) {
		struct logged_call call = {.number = number,
					   .costs[MEASURE_TIME] = number * 123 % 1009};
		if (call_log_count(log, &call, true))
			call_log_keep(log, &call);
	}
	call_log_finish(log);
	CHECK_EQUAL(log->call_count, 1008);
	REQUIRE(log->calls->len == 50);
	for (size_t i = 0; i < 50; i++)
		CHECK_EQUAL(g_array_index(log->calls, struct logged_call, i).costs[MEASURE_TIME],
			    1008 - i);
}
