/* Random Intel PT recordings that are cut or overwritten. */
#include "tests/decoder/pt/random_run.h"

enum {
	INSTRUCTIONS = 16000
};

struct tallies {
	struct tally intact, damaged, found;
};

static struct tallies *record(int number, int mode, struct damage damage)
{
	struct tallies *tallies = until_test_ends(g_new0(struct tallies, 1));
	random_run((struct run_plan){number, mode, INSTRUCTIONS, damage}, &tallies->intact,
		   &tallies->damaged);
	return tallies;
}

static void export(bool by_reference, struct tally *found)
{
	tally_ranges(SHELL_OK("trace2prof export --symfs . -f ranges -o - --stats stats.json "
			      "--decoder %s",
			      by_reference ? "reference" : "auto"),
		     found);
}

/* By how much `more` exceeds `less`, over all instructions and branches at which it does. */
static uint64_t excess(const struct tally *more, const struct tally *less)
{
	uint64_t sum = 0;
	for (size_t i = 0; i < CODE_SIZE; i++)
		sum += more->executions[i] - MIN(more->executions[i], less->executions[i]) +
		       more->taken[i] - MIN(more->taken[i], less->taken[i]);
	return sum;
}

TEST(a_cut_file_gives_a_part_of_what_ran)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	for (int number = 0; number < MIXED_MODES; number++) {
		struct tallies *tallies = record(number, mixed_mode(number), (struct damage){0});
		SHELL_OK("truncate -s $(($(stat -c %%s perf.data) * %d / 1000)) perf.data",
			 g_rand_int_range(random, 300, 1000));
		export(g_rand_boolean(random), &tallies->found);
		CHECK_EQUAL(excess(&tallies->found, &tallies->intact), 0);
	}
}

TEST(a_damaged_payload_or_cpu_costs_only_itself)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(2);
	for (int number = 0; number < MIXED_MODES; number++) {
		int mode = mixed_mode(number);
		struct damage damage = {g_rand_int_range(random, 1, DAMAGE_KINDS),
					.is_of_cpu = mode & MODE_PER_CPU && g_rand_boolean(random)};
		damage.victim = g_rand_int_range(random, 0, damage.is_of_cpu ? CPUS : SLICES);
		struct tallies *tallies = record(number, mode, damage);
		export(g_rand_boolean(random), &tallies->found);
		CHECK_EQUAL(excess(&tallies->intact, &tallies->found), 0);
	}
}

TEST(a_recording_whose_trace_is_all_missing_says_so)
{
	pt_begin((struct pt_setup){0});
	perf_announce((struct origin){100, 100, 0, 1}, 0, 4096, 0);
	perf_save("perf.data");
	struct result result = shell("trace2prof export -o out");
	CHECK_EQUAL(result.status, 1);
	CHECK_CONTAINS(result.err, "trace is missing from the file");
}

static const struct origin thread = {100, 100, -1, 1};

/* Leaves `count` system calls in the trace, each after a PSB of its own time. */
static void begin_calls(struct pt_setup setup, uint64_t count)
{
	pt_begin(setup);
	perf_exec(thread, "program");
	perf_mmap(thread, assemble("x86_64", "program", 0x401000, "enter: syscall"));
	for (uint64_t call = 1; call <= count; call++) {
		pt_psb(0, call * 1000);
		pt_enable("enter");
		pt_disable(NULL);
	}
}

TEST(an_overwritten_first_psb_is_damage_unless_the_buffer_wrapped)
{
	for (int is_snapshot = 0; is_snapshot < 2; is_snapshot++) {
		begin_calls((struct pt_setup){.is_snapshot = is_snapshot}, 4);
		size_t call = pt_bytes()->len / 4;
		pt_bytes()->data[3] = 0;
		pt_flush(thread, 0);
		perf_save("perf.data");
		CHECK_COUNTS("enter-enter:3");
		CHECK_EQUAL(statistic("errors"), !is_snapshot);
		CHECK_EQUAL(statistic("lost_bytes"), call);
	}
}

static void put_zeros(size_t count)
{
	g_byte_array_append(pt_bytes(), until_test_ends(g_malloc0(count)), count);
}

TEST(zeros_are_damage_beyond_what_the_kernel_pads_with)
{
	for (size_t zeros = 512; zeros <= 1024; zeros *= 2) {
		begin_calls((struct pt_setup){0}, 1);
		put_zeros(zeros);
		pt_psb(0, 0);
		pt_enable("enter");
		pt_disable(NULL);
		pt_flush(thread, 0);
		perf_save("perf.data");
		CHECK_COUNTS("enter-enter:2");
		CHECK_EQUAL(statistic("bad_packets"), zeros > 512);
		CHECK_EQUAL(statistic("lost_bytes"), zeros > 512 ? zeros : 0);
	}
}

TEST(a_zeroed_sector_between_branches_is_damage)
{
	pt_begin((struct pt_setup){0});
	perf_exec(thread, "program");
	perf_mmap(thread, assemble("x86_64", "program", 0x401000, "spin: jne spin"));
	pt_psb(address_of("spin"), 0);
	pt_tnt("TT");
	put_zeros(512);
	pt_tnt("TTT");
	pt_flush(thread, 0);
	perf_save("perf.data");
	CHECK_CONTAINS(CHECK_COUNTS("spin-spin:2 spin>spin:2"), "trace is damaged");
}

TEST(absurd_sizes_and_positions_cost_no_trace)
{
	begin_calls((struct pt_setup){0}, 1);
	perf_announce(thread, 0, UINT64_MAX / 2 + 2, 0);
	perf_payload(thread, 0, pt_bytes()->data, pt_bytes()->len);
	perf_payload(thread, UINT64_MAX / 2 + 4096, pt_bytes()->data, pt_bytes()->len);
	perf_save("perf.data");
	CHECK_COUNTS("enter-enter:2");
}

TEST(damage_in_the_overlap_of_snapshots_does_not_make_it_count_twice)
{
	for (size_t damaged = 0; damaged < 10; damaged += 3) {
		begin_calls((struct pt_setup){.is_snapshot = true}, 30);
		uint8_t *trace = pt_bytes()->data;
		size_t call = pt_bytes()->len / 30;
		perf_payload(thread, 0, trace, 20 * call);
		memset(trace + (10 + damaged) * call + 20, 0x55, call - 20);
		perf_payload(thread, 0, trace + 10 * call, 20 * call);
		perf_save("perf.data");
		CHECK_COUNTS("enter-enter:30");
	}
}

TEST(trace_is_not_held_without_end_while_no_psb_comes)
{
	const size_t padding = 81 << 20;
	begin_calls((struct pt_setup){0}, 1);
	g_byte_array_append(pt_bytes(), until_test_ends(g_malloc0(padding)), padding);
	pt_enable("enter");
	pt_disable(NULL);
	pt_flush(thread, 0);
	perf_save("perf.data");
	SHELL_OK("trace2prof export --symfs . -f ranges -o ranges --stats stats.json");
	CHECK_EQUAL(statistic("instructions"), 1);
	CU_ASSERT(statistic("unsynchronized_bytes") > 0);
}
