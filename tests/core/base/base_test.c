#include "core/base/cursor.h"
#include "core/base/table.h"
#include "tests/support/check.h"

TEST(cursor_reads_little_endian_and_stops_at_the_end)
{
	struct cursor cursor = cursor_over("\x01\x02\xe5\x8e\x26hi\0\x07", 9);
	CHECK_EQUAL(cursor_u16(&cursor), 0x0201);
	CHECK_EQUAL(cursor_uleb128(&cursor), 624485);
	CHECK_TEXT(cursor_string(&cursor), "hi");
	CU_ASSERT_FALSE(cursor.overrun);
	CHECK_EQUAL(cursor_u32(&cursor), 0);
	CU_ASSERT_TRUE(cursor.overrun);
	CHECK_EQUAL(cursor_u8(&cursor), 0);
}

TEST(cursor_refuses_a_string_without_terminator)
{
	struct cursor cursor = cursor_over("abc", 3);
	CHECK_TEXT(cursor_string(&cursor), "");
	CU_ASSERT_TRUE(cursor.overrun);
}

DEFINE_TABLE2(pair_table, uint64_t, first, uint64_t, second, uint64_t count);

TEST(table_keeps_every_entry_as_it_grows)
{
	struct pair_table table;
	pair_table_init(&table);
	for (uint64_t i = 1; i <= 10000; i++) {
		pair_table_get(&table, i, 0)->count += i;
		pair_table_get(&table, 0, i << 40)->count += 1;
	}
	uint64_t sum = 0;
	TABLE_FOREACH(entry, &table)
		sum += entry->count;
	CHECK_EQUAL(sum, 10000 * 10001 / 2 + 10000);
	CHECK_EQUAL(pair_table_get(&table, 777, 0)->count, 777);
	CHECK_EQUAL(table.used, 20000);
	CU_ASSERT_PTR_NULL(pair_table_find(&table, 777, 1));
	for (uint64_t i = 1; i <= 10000; i++)
		CU_ASSERT_PTR_EQUAL(pair_table_find_hot(&table, i, 0), &table.entries[2 * i - 1]);
	for (uint64_t i = 1; i <= 10000; i++)
		CU_ASSERT_PTR_EQUAL(pair_table_find(&table, 0, i << 40), &table.entries[2 * i]);
	CU_ASSERT_PTR_NULL(pair_table_find_hot(&table, 0, 0));

	pair_table_empty(&table);
	CU_ASSERT_PTR_NULL(pair_table_find(&table, 777, 0));
	pair_table_clear(&table);
}
