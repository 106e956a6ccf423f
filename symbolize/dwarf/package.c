#include "symbolize/dwarf/package.h"

#include "core/base/table.h"

/* The two versions agree on these, but for the last, which only version 5 has. */
enum {
	COLUMN_INFO = 1,
	COLUMN_ABBREVS = 3,
	COLUMN_STRING_OFFSETS = 6,
	COLUMN_RANGE_LISTS = 8,
	MAX_COLUMNS = 16,
};

DEFINE_TABLE(package_rows, uint64_t, id, uint32_t row);

struct package_index {
	uint32_t version, column_count;
	const uint8_t *columns, *offsets, *sizes;
	struct package_rows rows; /* counted from 1 */
};

struct package_index *package_index_read(struct cursor bytes)
{
	struct package_index index = {.version = cursor_u32(&bytes)};
	index.column_count = cursor_u32(&bytes);
	uint64_t units = cursor_u32(&bytes), slots = cursor_u32(&bytes);
	if ((index.version != 2 && index.version != 5) || index.column_count > MAX_COLUMNS)
		return NULL;
	uint64_t row_size = index.column_count * sizeof(uint32_t);
	struct cursor ids = cursor_part(&bytes, slots * sizeof(uint64_t));
	struct cursor rows = cursor_part(&bytes, slots * sizeof(uint32_t));
	index.columns = cursor_take(&bytes, row_size);
	index.offsets = cursor_take(&bytes, units * row_size);
	index.sizes = cursor_take(&bytes, units * row_size);
	if (bytes.overrun)
		return NULL;
	/* The file's own hash table may be full, and then each miss would visit all of it. */
	package_rows_init(&index.rows);
	while (ids.left) {
		uint64_t id = cursor_u64(&ids);
		uint32_t row = cursor_u32(&rows);
		if (id && row && row <= units)
			package_rows_get(&index.rows, id)->row = row;
	}
	return g_memdup2(&index, sizeof(index));
}

void package_index_free(struct package_index *index)
{
	package_rows_clear(&index->rows);
	g_free(index);
}

/* Empty if the unit has no part in that section. */
static struct cursor part_of(const struct package_index *index, uint64_t row, uint32_t column,
			     struct cursor section)
{
	for (size_t i = 0; i < index->column_count; i++) {
		if (load_u32(index->columns + i * sizeof(uint32_t)) != column)
			continue;
		size_t cell = ((row - 1) * index->column_count + i) * sizeof(uint32_t);
		cursor_take(&section, load_u32(index->offsets + cell));
		return cursor_part(&section, load_u32(index->sizes + cell));
	}
	return cursor_over(NULL, 0);
}

bool package_index_select(const struct package_index *index, uint64_t id,
			  struct split_sections *sections)
{
	const struct package_rows_entry *unit = id ? package_rows_find(&index->rows, id) : NULL;
	if (!unit)
		return false;
	sections->info = part_of(index, unit->row, COLUMN_INFO, sections->info);
	sections->abbrevs = part_of(index, unit->row, COLUMN_ABBREVS, sections->abbrevs);
	sections->string_offsets =
		part_of(index, unit->row, COLUMN_STRING_OFFSETS, sections->string_offsets);
	if (index->version == 5)
		sections->range_lists =
			part_of(index, unit->row, COLUMN_RANGE_LISTS, sections->range_lists);
	return true;
}
