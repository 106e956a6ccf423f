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

TEST(table_keeps_every_entry_as_it_grows)
{
	struct table table;
	table_init(&table);
	for (uint64_t i = 1; i <= 10000; i++) {
		table_get(&table, i, 0)->count += i;
		table_get(&table, 0, i << 40)->count += 1;
	}
	uint64_t sum = 0;
	TABLE_FOREACH(entry, &table)
		sum += entry->count;
	CHECK_EQUAL(sum, 10000 * 10001 / 2 + 10000);
	CHECK_EQUAL(table_get(&table, 777, 0)->count, 777);
	CHECK_EQUAL(table.used, 20000);
	CU_ASSERT_PTR_NULL(table_find(&table, 777, 1));

	table_empty(&table);
	CU_ASSERT_PTR_NULL(table_find(&table, 777, 0));
	table_clear(&table);
}
