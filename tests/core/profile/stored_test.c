/* The stored form and merging, on profiles made by hand. */
#include "core/profile/stored/stored.h"

#include <libdeflate.h>

#include "core/profile/canonical.h"
#include "core/profile/merge.h"
#include "tests/core/profile/stored_read.h"
#include "tests/support/outputs.h"

#define APPEND(array, type, ...) g_array_append_vals(array, &(type){__VA_ARGS__}, 1)

/*
 * Every struct here is filled by position, so the compiler objects when the model gains a field.
 * That field then needs a place in proto/counts.proto, core/profile/columns.c and merge.c.
 */
static const struct module full_module = {
	1,  "/a \xff\n", {3, {1, 2, 3}}, 11, true, true, true, 0xffff800000000000,
	12, 13,		 NULL,		 14, 0};

G_GNUC_UNUSED static const struct profile every_member = {
	{NULL, NULL}, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL,
	NULL,	      NULL, NULL, true, true, NULL, 0,	  NULL, {1, 2, 3, 4, {5}, {6}},
	true};

static struct profile *full_profile(void)
{
	struct profile *profile = profile_new();
	struct module *module =
		modules_intern(&profile->modules, full_module.path, &full_module.build_id);
	char *path = module->path;
	*module = full_module;
	module->path = path;
	names_add(module, 15, 16, "f\xfd");

	location_t low = location_at(1, 8), high = location_at(1, MAX_FILE_OFFSET);
	APPEND(profile->threads, struct thread, 21, -1, g_strdup("t\xfe"), 22, true);
	APPEND(profile->contexts, struct context, CONTEXT_THREAD, 0, 0, NOWHERE);
	APPEND(profile->contexts, struct context, CONTEXT_GAP, 0, 0, NOWHERE);
	APPEND(profile->contexts, struct context, CONTEXT_CALL, 1, 0, high);
	for (enum isa isa = ISA_A64; isa <= ISA_X86_32; isa++)
		APPEND(profile->ranges, struct range_count, low, high, 31, .isa = isa);
	APPEND(profile->branches, struct branch_count, low, high, 41);
	APPEND(profile->branches, struct branch_count, high, NOWHERE, 42);
	APPEND(profile->samples, struct sample_count, low, 51, 52, 0);
	APPEND(profile->context_ranges, struct range_count, low, low, 61, ISA_T32, 2, 62, 63, 64);
	APPEND(profile->context_calls, struct context_call, {high, low, 71}, 1, 2);
	APPEND(profile->context_samples, struct sample_count, NOWHERE, 81, INT64_MAX, 2);
	APPEND(profile->sampled_ranges, struct range_count, low, high, 91, ISA_X86_64, 2, 92, 93,
	       0);
	APPEND(profile->function_totals, struct function_total, low, 94, 95);
	APPEND(profile->call_totals, struct call_total, low, high, 96, 97, 98);
	profile->cycles_collapsed = profile->recursion_folded = true;
	profile->event = g_strdup("cycles:u");
	for (size_t i = 0; i < sizeof(struct stats) / sizeof(uint64_t); i++)
		((uint64_t *)&profile->stats)[i] = 100 + i;
	return profile;
}

static GString *bytes_of(const struct profile *profile)
{
	GString *bytes = g_string_new("");
	REQUIRE(stored_write(profile, bytes, NULL));
	return bytes;
}

static bool merge_bytes(struct merge *merge, const GString *bytes, uint64_t weight, GError **error)
{
	g_autoptr(Profile) part = profile_new();
	return stored_read(cursor_over(bytes->str, bytes->len), part, error) &&
	       merge_add(merge, part, weight, error);
}

/* Returns "" if the bytes can be read and summed. */
static const char *complaint_about(const GString *bytes, uint64_t weight)
{
	g_autoptr(Profile) sum = profile_new();
	g_autoptr(GError) error = NULL;
	g_autoptr(Merge) merge = merge_new(sum);
	if (!merge_bytes(merge, bytes, weight, &error))
		return text("%s", error->message);
	merge_finish(merge);
	return "";
}

static bool are_same_rows(const struct list *list, GArray *a, GArray *b)
{
	bool same = a->len && a->len == b->len;
	COLUMNS_FOREACH(column, list) {
		struct cells left = cells_of(a, column), right = cells_of(b, column);
		for (size_t row = 0; same && row < a->len; row++)
			same = cells_get(&left, row) == cells_get(&right, row);
	}
	return same;
}

TEST(every_field_comes_back)
{
	g_autoptr(Profile) written = full_profile(), read = profile_new();
	g_autoptr(GString) bytes = bytes_of(written);
	REQUIRE(stored_read(cursor_over(bytes->str, bytes->len), read, NULL));

	LISTS_FOREACH(list)
		CU_ASSERT(are_same_rows(list, *list_rows(list, written), *list_rows(list, read)));
	struct module module;
	memcpy(&module, modules_at(&read->modules, 1), sizeof(module));
	CHECK_TEXT(module.path, full_module.path);
	CHECK_TEXT(names_find(&module, 30), "f\xfd");
	CU_ASSERT(!names_find(&module, 14) && !names_find(&module, 31));
	module.path = full_module.path;
	module.names = NULL;
	/* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): both began as zeros. */
	CU_ASSERT(!memcmp(&module, &full_module, sizeof(module)));
	const struct thread *thread = &g_array_index(read->threads, struct thread, 0);
	CHECK_TEXT(text("%d %d %s", thread->pid, thread->tid, thread->name), "21 -1 t\xfe");
	CU_ASSERT(!memcmp(&read->stats, &written->stats, sizeof(struct stats)));
	CU_ASSERT(thread->instructions == 22 && thread->is_sampled);
	CU_ASSERT(read->recursion_folded && read->cycles_collapsed);
	CHECK_TEXT(read->event, "cycles:u");
}

TEST(protoc_reads_a_file_by_the_schema)
{
	g_autoptr(Profile) profile = full_profile();
	g_autoptr(GString) bytes = bytes_of(profile);
	write_bytes("file", bytes->str, bytes->len);
	const char *shown =
		one_line(SHELL_OK("protoc-c -I '%s' --decode trace2prof.Counts counts.proto <file",
				  source_path("proto")));
	CHECK_CONTAINS(shown, "magic: \"trace2prof counts\" version: 2 event: \"cycles:u\"");
	CHECK_CONTAINS(shown, "tables { list: RANGES key_count: 5 row_count: 5 amount_count: 1 ");
	/* zstd leaves so few bytes as they are: context 2, one row, key 0, and 61 to 64. */
	CHECK_CONTAINS(shown, "\\004\\001\\000>?@A\" } tables { list: CONTEXT_CALLS ");
}

TEST(every_cut_and_every_flipped_bit_is_refused)
{
	g_autoptr(Profile) profile = full_profile();
	g_autoptr(GString) bytes = bytes_of(profile);
	CHECK_TEXT(complaint_about(bytes, 1), "");
	for (size_t bit = 0; bit < bytes->len * 8; bit++) {
		bytes->str[bit / 8] ^= 1 << bit % 8;
		CU_ASSERT(*complaint_about(bytes, 1));
		bytes->str[bit / 8] ^= 1 << bit % 8;
	}
	while (bytes->len)
		CHECK_CONTAINS(complaint_about(g_string_truncate(bytes, bytes->len - 1), 1),
			       "cut short or damaged");
}

static void mend_checksum(GString *bytes)
{
	uint32_t checksum =
		GUINT32_TO_LE(libdeflate_crc32(0, (uint8_t *)bytes->str, bytes->len - 5));
	memcpy(bytes->str + bytes->len - 4, &checksum, 4);
}

TEST(nonsense_under_a_good_checksum_is_refused_by_part)
{
	g_autoptr(Profile) profile = full_profile();
	g_autoptr(GString) bytes = bytes_of(profile), complaints = g_string_new("");
	for (size_t at = strlen(STORED_MAGIC); at < bytes->len - 5; at++) {
		char right = bytes->str[at];
		for (int wrong = 0; wrong < 256; wrong += wrong < 8 ? 1 : 41) {
			bytes->str[at] = wrong;
			mend_checksum(bytes);
			g_string_append(complaints, complaint_about(bytes, 1));
		}
		bytes->str[at] = right;
	}
	LISTS_FOREACH(list)
		CHECK_CONTAINS(complaints->str, text("malformed in their %s;", list->name));
	CHECK_CONTAINS(complaints->str, "malformed in their modules;");
	CHECK_CONTAINS(complaints->str, "malformed in their threads;");
}

TEST(a_function_that_ran_alike_under_many_stacks_is_stored_once)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	struct range_count body[50];
	for (size_t i = 0; i < G_N_ELEMENTS(body); i++)
		body[i] = (struct range_count){64 * i, 64 * i + 8, .count = g_rand_int(random)};
	g_autoptr(Profile) profile = profile_new(), read = profile_new();
	uint32_t root = profile_add_thread(profile, 1, 1, "");
	for (location_t site = 1; site <= 1000; site++) {
		uint32_t context = profile_add_context(profile, root, CONTEXT_CALL, site);
		for (size_t i = 0; i < G_N_ELEMENTS(body); i++)
			body[i].context = context;
		g_array_append_vals(profile->context_ranges, body, G_N_ELEMENTS(body));
	}
	g_autoptr(GString) bytes = bytes_of(profile);
	CU_ASSERT(bytes->len < 1000);
	REQUIRE(stored_read(cursor_over(bytes->str, bytes->len), read, NULL));
	CU_ASSERT(are_same_rows(&lists[LIST_OF_CONTEXTS + 1], profile->context_ranges,
				read->context_ranges));
}

TEST(a_total_that_would_overflow_is_refused)
{
	g_autoptr(Profile) profile = full_profile();
	g_autoptr(GString) bytes = bytes_of(profile);
	CHECK_CONTAINS(complaint_about(bytes, 2), "would pass 2^63");
	CHECK_CONTAINS(complaint_about(bytes, UINT64_C(1) << 62), "would pass 2^63");
}

/* Few choices, so that parts share most of their modules, threads and contexts, in any order. */
static GString *random_part(GRand *random)
{
#define PICK(count) ((uint32_t)g_rand_int_range(random, 0, count))
#define PLACE location_at(PICK(profile->modules.list->len), PICK(3))
	g_autoptr(Profile) profile = profile_new();
	for (int i = 0; i < 3; i++) {
		struct build_id id = {PICK(2) ? 8 + 12 * PICK(2) : 0, {0}};
		id.bytes[0] = id.size ? 1 + PICK(2) : 0;
		struct module *module =
			modules_intern(&profile->modules, text("/%u", PICK(3)), &id);
		module->is_program = !PICK(4);
		names_add(module, PICK(2), 1, PICK(2) ? "f" : "g");
		module->map_size = PICK(3);
		module->map_start = module->map_size ? PICK(3) : 0;
	}
	for (int i = 0; i < 20; i++) {
		int32_t id = (int32_t)PICK(MAX_THREADS_PER_NAME + 8) - !PICK(8);
		profile_add_thread(profile, id, id, PICK(6) ? "common" : "rare");
	}
	for (int i = 0; i < 60; i++) {
		uint32_t parent = PICK(profile->contexts->len);
		uint32_t child =
			PICK(4) ? profile_add_context(profile, parent, CONTEXT_CALL, PLACE)
				: profile_add_context(profile, parent, CONTEXT_GAP, NOWHERE);
		location_t at = PLACE;
		APPEND(profile->ranges, struct range_count, at, at + PICK(2), 1, .isa = PICK(2));
		APPEND(profile->context_ranges, struct range_count, at, at, 3, ISA_A64, child, 2, 1,
		       5);
		APPEND(profile->context_calls, struct context_call, {at, PLACE, 1}, parent, child);
	}
	profile_make_canonical(profile, false);
	return bytes_of(profile);
}

static GString *sum_of(GString *const *parts, size_t count, uint64_t weight)
{
	g_autoptr(Profile) sum = profile_new();
	g_autoptr(Merge) merge = merge_new(sum);
	for (size_t i = 0; i < count; i++)
		REQUIRE(merge_bytes(merge, parts[i], weight, NULL));
	merge_finish(merge);
	return bytes_of(sum);
}

#define SUM_OF(...) \
	sum_of((GString *[]){__VA_ARGS__}, G_N_ELEMENTS(((GString *[]){__VA_ARGS__})), 1)

TEST(order_and_grouping_never_change_a_byte)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	for (int round = 0; round < 100; round++) {
		g_autoptr(GString) a = random_part(random), b = random_part(random);
		g_autoptr(GString) c = random_part(random), all = SUM_OF(a, b, c);
		g_autoptr(GString) ab = SUM_OF(a, b), cb = SUM_OF(c, b), alone = SUM_OF(a);
		g_autoptr(GString) c_ab = SUM_OF(c, ab), a_cb = SUM_OF(a, cb),
				   bca = SUM_OF(b, c, a);
		g_autoptr(GString) thrice = SUM_OF(a, a, a), weighed = sum_of(&a, 1, 3);
		CU_ASSERT(g_string_equal(all, c_ab) && g_string_equal(all, a_cb));
		CU_ASSERT(g_string_equal(all, bca) && !g_string_equal(all, ab));
		CU_ASSERT(g_string_equal(alone, a));
		CU_ASSERT(g_string_equal(thrice, weighed));
	}
}

/* Rows find their equals before and after the last one found, near and far, or have none. */
TEST(a_sum_of_parts_in_any_order_has_every_row_once)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	uint64_t expected[3000] = {0};
	g_autoptr(Profile) sum = profile_new();
	g_autoptr(Merge) merge = merge_new(sum);
	for (uint64_t weight = 1; weight <= 40; weight++) {
		g_autoptr(Profile) part = profile_new();
		for (int i = 0; i < 300; i++) {
			location_t from = PICK(G_N_ELEMENTS(expected));
			APPEND(part->branches, struct branch_count, from / 2, from % 2, 7);
			expected[from] += 7 * weight;
		}
		if (weight % 2)
			profile_normalize(part);
		REQUIRE(merge_add(merge, part, weight, NULL));
	}
	merge_finish(merge);
	ARRAY_FOREACH(const struct branch_count, branch, sum->branches) {
		CU_ASSERT(branch->count == expected[2 * branch->from + branch->to]);
		expected[2 * branch->from + branch->to] = 0;
	}
	for (size_t i = 0; i < G_N_ELEMENTS(expected); i++)
		CU_ASSERT(!expected[i]);
}

static const char *threads_after_summing(int32_t workers)
{
	g_autoptr(Profile) sum = profile_new();
	g_autoptr(Merge) merge = merge_new(sum);
	for (int32_t id = 1; id <= workers; id++) {
		g_autoptr(Profile) part = profile_new();
		profile_add_thread(part, 99, 99, "keeper");
		uint32_t root = profile_add_thread(part, id, id, "worker");
		APPEND(part->context_samples, struct sample_count, NOWHERE, 1, 1, root);
		REQUIRE(merge_add(merge, part, 1, NULL));
	}
	merge_finish(merge);
	const struct thread *first = &g_array_index(sum->threads, struct thread, 0);
	return text("%u threads; %s %d has %d", sum->threads->len, first->name, first->tid,
		    (int)g_array_index(sum->context_samples, struct sample_count, 0).count);
}

TEST(a_crowd_of_threads_with_one_name_becomes_one)
{
	CHECK_TEXT(threads_after_summing(MAX_THREADS_PER_NAME), "17 threads; worker 1 has 1");
	CHECK_TEXT(threads_after_summing(1000), "2 threads; worker -1 has 1000");
}
