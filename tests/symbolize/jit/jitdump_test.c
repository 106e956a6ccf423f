/* Jitdumps that are written by hand, and samples in their code. */
#include <time.h>
#include <unistd.h>

#include "symbolize/jit/jitdump.h"
#include "tests/decoder/samples/sampled.h"

enum {
	CODE = 0x70000000,
	SIZE = 0x100,
	LOAD = 0,
	MOVE = 1,
	DEBUG_INFO = 2,
};

static GString *dump;

static void put(uint64_t value, size_t size)
{
	g_string_append_len(dump, (const char *)&value, size);
}

static void begin_dump(uint64_t time, uint64_t flags)
{
	if (!dump)
		dump = g_string_new("");
	g_string_truncate(dump, 0);
	const uint32_t header[] = {0x4a695444, 1, 40, EM_X86_64, 0, PID};
	g_string_append_len(dump, (const char *)header, sizeof(header));
	put(time, 8);
	put(flags, 8);
}

static void begin_record(uint32_t type, uint64_t time, size_t rest, const uint64_t *words,
			 size_t count)
{
	put(type, 4);
	put(16 + 8 * count + rest, 4);
	put(time, 8);
	g_string_append_len(dump, (const char *)words, 8 * count);
}

/* Its index is its time. */
static void load(uint64_t time, uint64_t address, const char *name)
{
	begin_record(LOAD, time, strlen(name) + 1 + SIZE, WORDS(0, address, address, SIZE, time));
	g_string_append_len(dump, name, strlen(name) + 1);
	for (size_t i = 0; i < SIZE; i++)
		put(0x90, 1);
}

static void map_anonymous(uint64_t time)
{
	perf_mmap((struct origin){PID, PID, 0, time},
		  (struct perf_map){"//anon", CODE, 0x1000, CODE, NULL});
}

static void begin(struct perf_event_attr attr)
{
	begin_process(x86_program());
	add_event(1, "cycles:u", attr);
	perf_mmap((struct origin){PID, PID, 0, 2},
		  (struct perf_map){"/jit-100.dump", 0x60000000, 0x1000, 0, NULL});
	map_anonymous(3);
	begin_dump(2, 0);
}

static const struct perf_event_attr monotonic = {.use_clockid = true, .clockid = CLOCK_MONOTONIC};

static void sample(uint64_t time, uint64_t address)
{
	add_sample_by((struct origin){PID, PID, 0, time}, 1, USER, address, NULL, 0);
}

static void save(void)
{
	write_bytes("jit-100.dump", dump->str, dump->len);
	perf_save("perf.data");
}

static const char *warnings(void)
{
	return shell("trace2prof export --symfs . -f folded -o out").err;
}

/* `first` and `second` overlap. */
static void write_history(void)
{
	load(10, CODE, "first");
	load(11, CODE + 0x400, "lasting");
	load(20, CODE + 0x10, "second");
	sample(15, CODE + 0x20);
	sample(25, CODE + 0x20);
	sample(26, CODE + 0x20);
	sample(27, CODE + 0x400);
}

TEST(an_address_has_the_function_that_was_last_loaded_or_moved_there)
{
	begin(monotonic);
	write_history();
	begin_record(MOVE, 30, 0, WORDS(0, CODE, CODE + 0x400, CODE, SIZE, 11));
	map_anonymous(31);
	sample(35, CODE + 0x20);
	sample(35, CODE + 0x800);
	save();
	CHECK_TEXT(stacks_with(""), "first:1 lasting:2 perf-100.map+0x70000800:1 second:2");
}

TEST(the_processors_ticks_are_converted)
{
	begin((struct perf_event_attr){0});
	perf_clock(0, 1, 10);
	begin_dump(2, 1);
	write_history();
	save();
	CHECK_TEXT(stacks_with(""), "first:3 lasting:1");
}

TEST(without_a_common_clock_only_reused_addresses_stay_unknown)
{
	begin((struct perf_event_attr){0});
	write_history();
	load(1000, CODE + 0x400, "lasting");
	save();
	CHECK_TEXT(stacks_with(""), "lasting:1 perf-100.map+0x70000020:3");
	CHECK_CONTAINS(warnings(), "(functions: 2); record samples with `perf record -k mono`");
}

TEST(the_code_of_a_file_keeps_its_own_names)
{
	begin(monotonic);
	load(10, AT(main), "builtin");
	sample(15, AT(inner));
	save();
	CHECK_TEXT(stacks_with(""), "inner:1");
}

TEST(the_file_of_another_run_names_nothing)
{
	begin(monotonic);
	load(10, CODE, "ran");
	sample(15, CODE);
	perf_kernel_record(PERF_RECORD_EXIT, 0, (struct origin){PID, PID, 0, 50},
			   WORDS(PID, PID, 50));
	save();
	SHELL_OK("trace2prof export --symfs . -f counts -o counts");
	begin_dump(100, 0);
	load(110, CODE, "now");
	save();
	CHECK_TEXT(stacks_with("counts"), "ran:1");
	CHECK_TEXT(stacks_with(""), "perf-100.map+0x70000000:1");
	CHECK_CONTAINS(warnings(), "is from a later run");
}

TEST(a_cut_file_gives_its_whole_records_and_a_huge_one_is_refused)
{
	begin(monotonic);
	write_history();
	g_string_truncate(dump, dump->len - 1);
	save();
	CHECK_TEXT(stacks_with(""), "first:3 lasting:1");
	REQUIRE(!truncate("jit-100.dump", MAX_JITDUMP_SIZE + 1));
	CHECK_CONTAINS(warnings(), "larger than 1 GiB");
}

/* The lines at the start, in the middle and at the end of a function with three. */
static const char *lines_of(uint64_t bias, const char *file, size_t size)
{
	begin_dump(0, 0);
	begin_record(DEBUG_INFO, 1, 3 * 16 + size + 2 + 5, WORDS(CODE, 3));
	const struct cursor files[] = {cursor_over(file, size), cursor_over("\xff", 2),
				       cursor_over("b.js", 5)};
	for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
		put(CODE + bias + 0x70 * i, 8);
		put(5 + i, 8);
		g_string_append_len(dump, (const char *)files[i].at, files[i].left);
	}
	load(1, CODE, "JS:*f /home/someone/a b/main.js:5:14");
	write_bytes("dump", dump->str, dump->len);
	struct jit_code code;
	g_autoptr(Binary) binary = jitdump_open("dump", &code, NULL);
	REQUIRE(binary && code.loads->len == 1);
	const char *lines = "";
	const uint64_t distances[] = {0x6f, 0x70, SIZE - 1};
	for (size_t i = 0; i < G_N_ELEMENTS(distances); i++) {
		const struct frame *frame = binary_frame_at(
			binary,
			g_array_index(code.loads, struct jit_load, 0).offset + distances[i]);
		lines = text("%s%s:%u ", lines, frame->file, frame->line);
	}
	g_array_unref(code.loads);
	return lines;
}

TEST(lines_are_found_with_or_without_the_bias_of_v8_and_llvm)
{
	CHECK_TEXT(lines_of(0, "a.js", 5), "a.js:5 a.js:6 b.js:7 ");
	CHECK_TEXT(lines_of(64, "a.js", 5), "a.js:5 a.js:6 b.js:7 ");
}

TEST(a_file_name_that_node_had_freed_comes_from_the_functions_name)
{
	static const char freed[] = "\xdcz\x02-\0\0\0\0[4\x88\xcc\xd5\xb7\xb2gb/main.js";
	CHECK_TEXT(lines_of(64, freed, sizeof(freed)),
		   "/home/someone/a b/main.js:5 /home/someone/a b/main.js:6 b.js:7 ");
}
