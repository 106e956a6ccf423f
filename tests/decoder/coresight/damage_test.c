/* CoreSight recordings that are cut or overwritten, and code that is not the one that ran. */
#include "tests/decoder/coresight/random_run.h"

/* Returns the profile, or "" if there is none. */
static const char *export(const char *engine, const char *format)
{
	struct result result =
		shell("ulimit -t 60; trace2prof export --symfs . -o - -f %s --decoder %s", format,
		      engine);
	if (result.status != 1 || !g_str_has_prefix(result.err, "trace2prof: "))
		shell_output(result, __FILE__, __LINE__);
	return result.out;
}

static const char *any_engine(void)
{
	return roll(2) ? "auto" : "reference";
}

static uint8_t *read_recording(size_t *size)
{
	char *bytes;
	REQUIRE(g_file_get_contents("perf.data", &bytes, size, NULL));
	return until_test_ends(bytes);
}

TEST(a_cut_file_gives_a_part_of_the_executed_counts)
{
	random_begin(2);
	size_t found = 0, size;
	for (int number = 0; number < MIXED_MODES; number++) {
		random_record(mixed_mode(number), (struct damage){0});
		const uint8_t *bytes = read_recording(&size);
		write_bytes("perf.data", bytes, roll(size));
		struct verdict verdict = judge_ranges(export(any_engine(), "ranges"));
		CHECK_EQUAL(verdict.invented, 0);
		found += verdict.found;
	}
	CU_ASSERT(found > 10000);
}

TEST(a_damaged_record_or_cpu_costs_only_itself)
{
	random_begin(4);
	for (int number = 0; number < MIXED_MODES; number++) {
		struct damage damage = {1 + roll(DAMAGE_KINDS - 1), .is_of_cpu = roll(2)};
		damage.victim = roll(damage.is_of_cpu ? ETM_CPUS : RECORDS);
		random_record(mixed_mode(number), damage);
		CHECK_EQUAL(judge_ranges(export(any_engine(), "ranges")).lost, 0);
	}
}

TEST(an_overwritten_file_gives_a_profile_or_a_message)
{
	random_begin(3);
	for (int number = 0; number < MIXED_MODES; number++) {
		random_record(mixed_mode(number), (struct damage){0});
		size_t size;
		uint8_t *bytes = read_recording(&size);
		for (int spots = 1 + roll(20); spots--;) {
			uint8_t value = roll(3) ? roll(256) : 0xff * roll(2);
			bytes[roll(size)] = value;
		}
		write_bytes("perf.data", bytes, size);
		export(any_engine(), roll(2) ? "ranges" : "folded");
	}
}

/* 1000 rounds of three blocks each, which end at `start`, and then these packets. */
static void write_rounds_and(const char *packets)
{
	g_autoptr(GString) words = g_string_new("sync on start/100 ");
	for (int round = 0; round < 1000; round++)
		g_string_append(words, "EE loop E ");
	etm_write(at(0, 20), text("%s %s", words->str, packets));
}

TEST(the_last_blocks_before_damage_are_not_counted)
{
	/* Each goes two blocks further, so 254 of the 3000 are dropped, and then an open branch. */
	const char *damage[] = {"EE #9f", "EE E", "EE leaf after", "EE loop irq:sys",
				"EE loop irq:start"};
	for (size_t i = 0; i < G_N_ELEMENTS(damage); i++) {
		BEGIN_APP();
		write_rounds_and(text("%s on", damage[i]));
		CHECK_CONTAINS(CHECK_COUNTS("start-call:916 call>leaf:916 leaf-leave:915 "
					    "leave>loop:915 loop-loop:915 loop>start:915"),
			       "trace is damaged or does not fit the code");
		CHECK_EQUAL(statistic("bad_packets"), 1);
		CHECK_STACKS("start:2747 start;leaf:1830");
	}
}

TEST(the_same_blocks_are_dropped_where_an_exec_has_to_be_placed)
{
	BEGIN_APP();
	perf_exec(at(0, 15), "other");
	perf_mmap(at(0, 16), other());
	write_rounds_and("EE E on begin/100 svc:rest");
	CHECK_COUNTS("start-call:916 call>leaf:916 leaf-leave:915 leave>loop:915 loop-loop:915 "
		     "loop>start:915 begin-trap:1");
	CHECK_STACKS("start:2747 start;leaf:1830 begin:3");
}

TEST(a_short_window_that_contradicts_the_code_is_not_counted)
{
	BEGIN_APP();
	etm_write(at(0, 20), "sync on start/100 " ROUND " sys svc:after");
	CHECK_COUNTS("sys-sys:1");
	CHECK_EQUAL(statistic("bad_packets"), 1);
}

TEST(a_way_into_unmapped_memory_counts_unless_damage_follows)
{
	BEGIN_APP();
	etm_write(at(0, 20), "sync on far/100 E 0x1000 E");
	etm_write(at(0, 30), "sync on leaf/100 E 0x1000 E #9f");
	CHECK_COUNTS("far-far:1 far>0:1");
}

TEST(a_rebuilt_binary_without_a_build_id_is_named_and_not_counted)
{
	BEGIN_APP();
	for (int window = 0; window < 10; window++)
		etm_write(at(0, 20 + window), "sync on start/100 EE helper NE helped E");
	assemble("aarch64", "app", PROGRAM_ADDRESS, ".rept 4; b . + 4; .endr");
	const char *warnings = CHECK_COUNTS("helper-helper:10 callback-callback:10 "
					    "callback>helped:10 helped-helped:10 helped>0:10");
	CHECK_CONTAINS(warnings, "the trace contradicts the code of /app (places: 10)");
	CHECK_LACKS(warnings, "/library");
}

TEST(a_damaged_description_of_one_cpu_costs_only_that_cpu)
{
	BEGIN_APP(.config = CONFIG_BROADCAST);
	etm_write(at(0, 20), "sync on leaf/100 E");
	etm_write(at(1, 30), "sync on loop/100 N");
	size_t size;
	uint8_t *bytes = read_recording(&size);
	const uint64_t unit[] = {CONFIG_BROADCAST | CONFIG_CONTEXT_ID, trace_id_of(0)};
	uint8_t *config = memmem(bytes, size, unit, sizeof(unit));
	REQUIRE(config);
	config[0] |= 0x06; /* loads and stores */
	config[2 * sizeof(*unit)] |= 0x06;
	write_bytes("perf.data", bytes, size);
	for (int by_reference = 0; by_reference < 2; by_reference++)
		CHECK_TEXT(spell_ranges(export(by_reference ? "reference" : "auto", "ranges")),
			   "loop-loop:1");
}

TEST(a_mispredict_after_an_address_is_kept_from_opencsd)
{
	for (uint32_t depth = 0; depth <= 8; depth += 8) {
		BEGIN_APP(.speculation_depth = depth);
		etm_write(at(0, 20), "sync on leaf/100 E loop start leaf #30");
		etm_write(at(0, 30), "sync on loop/100 N #2d01");
		CHECK_CONTAINS(spell_ranges(export("reference", "ranges")), "loop-loop:1");
	}
}

TEST(a_unit_that_does_not_speculate_cancels_nothing)
{
	const char *cancels[] = {"#2e00", "#2e01", "#30", "#34", "#38"};
	for (size_t i = 0; i < G_N_ELEMENTS(cancels); i++) {
		BEGIN_APP();
		etm_write(at(0, 20), text("sync on loop/100 N %s on leaf/100 E", cancels[i]));
		CHECK_COUNTS("loop-loop:1");
		CHECK_EQUAL(statistic("bad_packets"), 1);
	}
}

TEST(zeros_beyond_those_of_a_sync_are_damage)
{
	const char *zeros = "#0000000000000000000000000000000000000000";
	const char *after[] = {"", "sync on"};
	for (size_t i = 0; i < G_N_ELEMENTS(after); i++) {
		BEGIN_APP();
		etm_write(at(0, 20), text("sync on start/100 " ROUND " %s %s", zeros, after[i]));
		CHECK_COUNTS(ROUNDS(1));
		CHECK_EQUAL(statistic("bad_packets"), 1);
	}
}

TEST(frames_that_belong_to_no_source_are_counted)
{
	uint8_t filler[32] = {0};
	BEGIN_APP();
	struct bytes trace = etm_sink_bytes(0, "sync on start/100 " ROUND);
	etm_write_bytes(at(0, 20), bytes_joined((struct bytes){filler, sizeof(filler)}, trace), 0);
	memset(filler, UINT8_MAX, sizeof(filler));
	etm_write_bytes(at(0, 30), bytes_joined(trace, (struct bytes){filler, sizeof(filler)}), 0);
	CHECK_COUNTS(ROUNDS(2));
	CHECK_EQUAL(statistic("unsynchronized_bytes"), sizeof(filler));
	CU_ASSERT(statistic("unknown_source_bytes") > 0);
}

TEST(every_branch_of_an_endless_loop_takes_an_atom)
{
	etm_begin((struct etm_setup){.config = CONFIG_RETURN_STACK});
	perf_exec(at(0, 10), "loops");
	perf_mmap(at(0, 11), assemble("aarch64", "loops", PROGRAM_ADDRESS,
				      "self: b self\n"
				      "recurse: bl recurse\n"
				      "ping: b pong\n"
				      "pong: b ping\n"
				      "there: b . + 0x1000 - 16"));
	perf_mmap(at(0, 12),
		  assemble("aarch64", "next", PROGRAM_ADDRESS + 0x1000, "back: b . - 0x1000 + 16"));
	const char *atoms = until_test_ends(g_strnfill(1000, 'E'));
	etm_write(at(0, 20),
		  text("sync on self/100 %s on recurse %s on ping %s on there %s on self "
		       "irq:self on self irq:recurse on self",
		       atoms, atoms, atoms, atoms));
	CHECK_COUNTS("self-self:1000 self>self:1000 recurse-recurse:1000 recurse>recurse:1000 "
		     "ping-ping:500 ping>pong:500 pong-pong:500 pong>ping:500 there-there:500 "
		     "there>0:500 back-back:500 back>0:500");
	CHECK_EQUAL(statistic("bad_packets"), 1);
}
