/* Recordings with the habits of Android's simpleperf. */
#include <sys/mman.h>

#include "tests/decoder/perf/sampling.h"

#define WINDOW "sync on start/100 " ROUND

enum {
	TRACING_DATA = 66,
	COMPRESSED = 81,
	SPLIT = 32772,
	SPLIT_END = 32773,
	EVENT_ID = 32774,

	FEATURE_FILE = 128,
	FEATURE_META_INFO = 129,
	FEATURE_FILE2 = 132,
	FEATURE_BRANCH_LIST = 133,
	FEATURE_FIRST_MAPS = 134,

	PROT_JIT_METHOD = 0x4000,
};

#define ADD_META_INFO(pairs) perf_add_feature(FEATURE_META_INFO, pairs, sizeof(pairs))

static void mark_as_simpleperf(void)
{
	ADD_META_INFO("clockid\0monotonic");
}

/*
 * As on a phone: the trace is filtered to a program that counts to 100, the whole file is mapped
 * before its code is, no build id is known, and one payload at the end holds all the trace.
 */
static void record_loop(bool is_ete)
{
	struct perf_map loop = assemble("aarch64", "counter", PROGRAM_ADDRESS,
					"function main; bl count\n"
					"done:	ret\n"
					"end main\n"
					"function count; nop\n"
					"test:	tbnz w8, 0, body\n"
					"back:	ret\n"
					"body:	nop\n"
					"again:	b test\n"
					"end count");
	etm_begin((struct etm_setup){.is_ete = is_ete});
	mark_as_simpleperf();
	perf_list_build_id(loop.path, "0000000000000000000000000000000000000000");
	perf_exec(at(3, 10), "counter");
	perf_mmap_with(at(3, 11),
		       (struct perf_map){loop.path, loop.start - loop.offset, 0x3000, 0, NULL},
		       PROT_READ, PERF_RECORD_MISC_MMAP_DATA);
	perf_mmap(at(3, 12), loop);
	char *rounds = until_test_ends(g_strnfill(200, 'E'));
	struct bytes idle = etm_sink_bytes(3, "sync");
	struct bytes busy = etm_sink_bytes(3, text("sync on main/100 E %s N E done E", rounds));
	uint64_t flags = is_ete ? PERF_AUX_FLAG_CORESIGHT_FORMAT_RAW : 0;
	perf_announce(at(3, 13), 0, idle.size, flags);
	perf_announce(at(3, 20), idle.size, busy.size, flags);
	struct bytes all = bytes_joined(idle, busy);
	perf_payload((struct origin){.cpu = 3}, 0, all.data, all.size);
	perf_save("perf.data");
}

TEST(formatted_and_unformatted_trace_give_the_same_counts)
{
	for (int is_ete = 0; is_ete < 2; is_ete++) {
		record_loop(is_ete);
		CHECK_TEXT(CHECK_COUNTS("main-main:1 main>count:1 count-test:1 test>body:100 "
					"body-again:100 "
					"again>test:100 test-test:100 back-back:1 back>done:1 "
					"done-done:1 done>0:1"),
			   "");
	}
}

TEST(trace_that_simpleperf_dropped_is_counted_as_loss)
{
	BEGIN_APP();
	mark_as_simpleperf();
	perf_announce(at(0, 15), 0, 4096, 0);
	perf_announce(at(1, 16), 0, 160, 0);
	perf_save("perf.data");
	struct result result = shell("trace2prof export --symfs . -o out");
	CHECK_EQUAL(result.status, 1);
	CHECK_CONTAINS(result.err, "(bytes: 4256)");
	CHECK_CONTAINS(result.err, "all trace was lost");

	struct bytes kept = etm_sink_bytes(0, WINDOW);
	perf_announce(at(0, 20), 4096, kept.size, 0);
	perf_payload(at(0, 0), 4096, kept.data, kept.size);
	perf_save("perf.data");
	CHECK_CONTAINS(CHECK_COUNTS(ROUNDS(1)), "--user-buffer-size");
	CHECK_EQUAL(statistic("missing_bytes"), 4256);
	const char *advice =
		strings_at(SHELL_OK("trace2prof report --json --symfs ."), "advice", ".");
	CHECK_TEXT(captures(advice, " (-\\S+)"), "--user-buffer-size\n--addr-filter\n");
}

/* Returns the position after it. */
static uint64_t write_packed(int32_t cpu, uint64_t position, struct bytes bytes)
{
	perf_begin_compressed();
	perf_announce(at(cpu, 20 + position), position, bytes.size, 0);
	perf_end_compressed(COMPRESSED, 1000, 0);
	perf_packed_payload((struct origin){.cpu = cpu}, position, bytes.data, bytes.size);
	perf_save("perf.data");
	return position + bytes.size;
}

TEST(compressed_trace_is_unpacked)
{
	BEGIN_APP();
	/* Far more than a block of the reader's, from a few bytes. */
	struct bytes window = etm_sink_bytes(0, WINDOW), windows = window;
	for (int i = 0; i < 12; i++)
		windows = bytes_joined(windows, windows);
	uint64_t position = write_packed(0, 0, windows);
	write_packed(1, 0, etm_sink_bytes(1, WINDOW));
	write_packed(0, position, window);
	CHECK_TEXT(CHECK_COUNTS(ROUNDS(4098)), "");
	CHECK_CONTAINS(shell("TMPDIR=/none trace2prof export -o out").err, "set TMPDIR");
}

TEST(a_damaged_frame_costs_only_its_own_trace)
{
	BEGIN_APP();
	struct bytes window = etm_sink_bytes(0, WINDOW);
	perf_announce(at(0, 15), 0, 64, 0);
	perf_payload(at(0, 0), 0, "no frame", 8);
	write_packed(0, 64, window);
	CHECK_COUNTS(ROUNDS(1));
	CHECK_EQUAL(statistic("missing_bytes"), 64);
}

TEST(mappings_may_come_in_a_feature)
{
	etm_begin((struct etm_setup){0});
	perf_take_records();
	perf_mmap(at(0, 0), app());
	GString maps = perf_take_records();
	etm_begin((struct etm_setup){0});
	perf_add_feature(FEATURE_FIRST_MAPS, maps.str, maps.len);
	etm_write(at(0, 20), WINDOW);
	CHECK_TEXT(CHECK_COUNTS(ROUNDS(1)), "");
}

TEST(trace_that_was_decoded_on_the_device_is_refused_by_name)
{
	BEGIN_APP();
	perf_announce(at(0, 15), 0, 4096, 0);
	perf_add_feature(FEATURE_BRANCH_LIST, "list", 4);
	perf_save("perf.data");
	CHECK_CONTAINS(shell("trace2prof export -o out").err, "--decode-etm");
}

TEST(its_own_records_are_passed_over_in_silence)
{
	BEGIN_APP();
	perf_raw_record(SPLIT, 0, "odd", 3);
	perf_raw_record(SPLIT_END, 0, "", 0);
	/* Unlike perf's, this one holds its data. */
	perf_user_record(TRACING_DATA, WORDS(12, 0));
	etm_write(at(0, 20), WINDOW);
	CHECK_TEXT(CHECK_COUNTS(ROUNDS(1)), "");
}

static void add_event_with_call_chains(uint64_t id)
{
	perf_add_event((struct perf_event_attr){.type = PERF_TYPE_TRACEPOINT,
						.config = 91,
						.exclude_kernel = true,
						.sample_id_all = true,
						.sample_type = PERF_SAMPLE_IDENTIFIER |
							       PERF_SAMPLE_IP | PERF_SAMPLE_TID |
							       PERF_SAMPLE_TIME |
							       PERF_SAMPLE_CALLCHAIN},
		       id);
}

TEST(meta_info_names_events_and_tells_of_loss)
{
	begin_samples(false);
	add_event_with_call_chains(8);
	ADD_META_INFO("event_type_info\0task-clock,1,0\nsched:sched_switch,2,91\0"
		      "record_stat\0kernelspace_lost_records=9,userspace_lost_samples=5,userspace_"
		      "lost_non_samples=2");
	perf_user_record(EVENT_ID, WORDS(1, 1, 55));
	sample_at(address_of("leaf"));
	perf_raw_record(PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER,
			BYTES_OF(55, address_of("leaf"), THREAD_100, 20, 0));
	perf_save("perf.data");
	CHECK_TEXT(sampled_events(), "task-clock:1 sched:sched_switch:u:1");
	folded("");
	CHECK_EQUAL(statistic("lost_samples"), 5);
	CHECK_EQUAL(statistic("lost_records"), 2);
}

TEST(its_call_chains_hold_the_calls_and_not_their_return_addresses)
{
	begin_samples(false);
	add_event_with_call_chains(8);
	mark_as_simpleperf();
	uint64_t caller = address_of("leaf"), callee = address_of("call");
	perf_raw_record(PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER,
			BYTES_OF(8, callee, THREAD_100, 20, 3, PERF_CONTEXT_USER, callee, caller));
	perf_save("perf.data");
	CHECK_TEXT(folded("").out, "leaf;start:1");
}

enum kind {
	KERNEL,
	KERNEL_MODULE,
	ELF,
	DEX
};

#define JIT_ADDRESS 0x9b300000
#define DEX_ADDRESS 0x7100000000
#define MODULE_ADDRESS 0xffff800001000000

/* Each has two functions of 16 bytes, 32 bytes apart. */
static const struct listed {
	const char *path, *name;
	enum kind kind;
	uint64_t code_address, code_offset;
	uint64_t symbol, runs_at;
} listed[] = {
	{"/system/lib64/libc.so", "native", ELF, 0x11000, 0x1000, 0x11040, LIBRARY_ADDRESS + 0x40},
	{"jit_app_cache:0-900", "jit", ELF, 0, 0, JIT_ADDRESS, JIT_ADDRESS},
	{"/system/framework/core.jar", "java", DEX, 0, 0, 0x2040, DEX_ADDRESS + 0x40},
	{"[kernel.kallsyms]", "kernel", KERNEL, 0, 0, KERNEL_ADDRESS + 0x40, KERNEL_ADDRESS + 0x40},
	{"/vendor/wlan.ko", "driver", KERNEL_MODULE, 0x20, 0x220, 0x40, MODULE_ADDRESS + 0x240},
};

static void put_number(GString *out, uint64_t value, size_t size)
{
	g_string_append_len(out, (const char *)&value, size);
}

static void put_text(GString *out, const char *string)
{
	g_string_append_len(out, string, strlen(string) + 1);
}

static void put_plain_entry(GString *out, const struct listed *file)
{
	put_text(out, file->path);
	put_number(out, file->kind, 4);
	put_number(out, file->code_address, 8);
	put_number(out, 2, 4);
	for (int i = 0; i < 2; i++) {
		put_number(out, file->symbol + 32 * i, 8);
		put_number(out, 16, 4);
		put_text(out, text("%s%d", file->name, i));
	}
	if (file->kind != KERNEL)
		put_number(out, file->code_offset, file->kind == DEX ? 4 : 8);
}

/* Protocol buffers leave out a field that is 0. */
static void put_varint_field(GString *out, int number, uint64_t value)
{
	if (value)
		g_string_append_c(out, number << 3);
	for (; value; value >>= 7)
		g_string_append_c(out, (value & 0x7f) | (value > 0x7f) << 7);
}

/* Frees `bytes`. */
static void put_bytes_field(GString *out, int number, GString *bytes)
{
	g_string_append_printf(out, "%c%c", number << 3 | 2, (int)bytes->len);
	g_string_append_len(out, bytes->str, bytes->len);
	g_string_free(bytes, true);
}

static void put_protobuf_entry(GString *out, const struct listed *file)
{
	put_bytes_field(out, 1, g_string_new(file->path));
	put_varint_field(out, 2, file->kind);
	put_varint_field(out, 3, file->code_address);
	for (int i = 0; i < 2; i++) {
		GString *symbol = g_string_new("");
		put_varint_field(symbol, 1, file->symbol + 32 * i);
		put_varint_field(symbol, 2, 16);
		put_bytes_field(symbol, 3, g_string_new(text("%s%d", file->name, i)));
		put_bytes_field(out, 4, symbol);
	}
	GString *details = g_string_new("");
	put_varint_field(details, 1, file->code_offset);
	put_bytes_field(out, file->kind == KERNEL_MODULE ? 7 : file->kind == DEX ? 5 : 6, details);
}

static void record_listed_files(void)
{
	begin_samples(false);
	mark_as_simpleperf();
	struct origin kernel = {-1, 0, 0, 0};
	perf_mmap(kernel, (struct perf_map){listed[3].path, KERNEL_ADDRESS, 0x1000, 0, NULL});
	perf_mmap(kernel, (struct perf_map){listed[4].path, MODULE_ADDRESS, 0x1000, 0, NULL});
	perf_mmap(at(0, 12),
		  (struct perf_map){listed[0].path, LIBRARY_ADDRESS, 0x1000, 0x1000, NULL});
	for (int i = 0; i < 2; i++)
		perf_mmap_with(at(0, 13),
			       (struct perf_map){listed[1].path, JIT_ADDRESS + 32 * i, 16, 0, NULL},
			       PROT_JIT_METHOD, 0);
	perf_mmap_with(at(0, 14),
		       (struct perf_map){listed[2].path, DEX_ADDRESS, 0x1000, 0x2000, NULL},
		       PROT_READ, PERF_RECORD_MISC_MMAP_DATA);
	for (size_t i = 0; i < G_N_ELEMENTS(listed); i++) {
		sample_at(listed[i].runs_at);
		sample_at(listed[i].runs_at + 32 + 15);
	}
	sample_at(listed[0].runs_at + 16);
}

TEST(functions_are_named_without_their_files)
{
	for (int is_protobuf = 0; is_protobuf < 2; is_protobuf++) {
		record_listed_files();
		g_autoptr(GString) feature = g_string_new("");
		for (size_t i = 0; i < G_N_ELEMENTS(listed); i++) {
			g_autoptr(GString) entry = g_string_new("");
			(is_protobuf ? put_protobuf_entry : put_plain_entry)(entry, &listed[i]);
			put_number(feature, entry->len, 4);
			g_string_append_len(feature, entry->str, entry->len);
		}
		/* An entry that is cut spoils no other. */
		put_number(feature, 1000, 6);
		perf_add_feature(is_protobuf ? FEATURE_FILE2 : FEATURE_FILE, feature->str,
				 feature->len);
		perf_save("perf.data");
		struct result result = folded("");
		CHECK_TEXT(result.err, "");
		CHECK_TEXT(result.out,
			   "driver0:1 driver1:1 java0:1 java1:1 jit0:1 jit1:1 kernel0:1 kernel1:1 "
			   "libc.so+0x1050:1 native0:1 native1:1");
	}
}
