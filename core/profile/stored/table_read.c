#include <zstd.h>

#include "core/base/cursor.h"
#include "core/profile/stored/table.h"

enum {
	MAX_EXPANSION = ZSTD_BLOCKSIZE_MAX / 4 /* no block of a zstd frame is under 4 bytes */
};

/* Where reading stands. Its loop keeps a copy in registers. */
struct table_cursor {
	struct cursor numbers;
	uint64_t context, left_in_group, key, reference;
};

struct table_reader {
	struct row_shape shape;
	struct table_key *keys;
	size_t key_count, context_count, rows_left;
	uint8_t *plain;
	struct table_cursor position;
};

static inline uint64_t take_number(struct cursor *numbers)
{
	if (G_LIKELY(numbers->left && *numbers->at < 0x80)) {
		numbers->left--;
		return *numbers->at++;
	}
	return cursor_uleb128(numbers);
}

static inline uint64_t take_difference(struct cursor *numbers)
{
	uint64_t zigzag = take_number(numbers);
	return zigzag >> 1 ^ -(zigzag & 1);
}

/* Returns 0 if the frame does not state a size that it could hold. */
static uint64_t plain_size(ProtobufCBinaryData frame)
{
	uint64_t size = frame.len ? ZSTD_getFrameContentSize(frame.data, frame.len) : 0;
	return size <= MIN(MAX_TABLE_SIZE, frame.len * MAX_EXPANSION) ? size : 0;
}

/* Each key and each row takes a byte at least. Arrays grow to powers of two. */
uint64_t table_memory(const Trace2prof__Table *table, size_t row_size)
{
	uint64_t keys = plain_size(table->keys), rows = plain_size(table->rows);
	if (!table->key_count || table->key_count > keys || table->row_count > rows)
		return 0;
	return keys + rows + table->key_count * sizeof(struct table_key) +
	       2 * table->row_count * row_size;
}

/* Returns the memory that `numbers` reads, or NULL. */
static uint8_t *decompress(ProtobufCBinaryData frame, struct cursor *numbers)
{
	size_t size = plain_size(frame);
	g_autofree uint8_t *plain = g_malloc(size);
	if (ZSTD_decompress(plain, size, frame.data, frame.len) != size)
		return NULL;
	*numbers = cursor_over(plain, size);
	return g_steal_pointer(&plain);
}

static bool renumber(location_t *location, const struct table_bounds *bounds)
{
	uint32_t module = location_module(*location);
	if (module >= bounds->module_count)
		return false;
	*location = location_at(bounds->module_index[module], location_offset(*location));
	return true;
}

static bool read_keys(struct table_reader *reader, struct cursor numbers, enum column_kind kind,
		      const struct table_bounds *bounds)
{
	const struct row_shape *shape = &reader->shape;
	struct table_key *keys = reader->keys, *end = keys + reader->key_count;
	location_t first = 0;
	for (struct table_key *key = keys; key < end; key++)
		key->locations[0] = first += take_difference(&numbers);
	for (struct table_key *key = keys; key < end; key++) {
		if (shape->locations.count > 1)
			key->locations[1] = key->locations[0] + take_difference(&numbers);
		if (!renumber(&key->locations[0], bounds) || !renumber(&key->locations[1], bounds))
			return false;
	}
	for (struct table_key *key = keys; shape->codes.count && key < end; key++) {
		uint64_t code = take_number(&numbers) - stored_bias(kind);
		if (!stored_code_is_valid(kind, code) ||
		    (kind == COLUMN_ISA && !is_range(key->locations[0], key->locations[1])))
			return false;
		key->code = code;
	}
	return !numbers.overrun && !numbers.left;
}

struct table_reader *table_reader_new(const Trace2prof__Table *table, const struct list *list,
				      const struct profile *profile,
				      const struct table_bounds *bounds)
{
	struct table_reader *reader = g_new0(struct table_reader, 1);
	reader->shape = row_shape_of(list, profile);
	reader->key_count = table->key_count;
	reader->keys = g_new0(struct table_key, table->key_count);
	reader->context_count = reader->shape.contexts.count ? bounds->context_count : 1;
	reader->rows_left = table->row_count;
	reader->plain = decompress(table->rows, &reader->position.numbers);
	struct cursor numbers = {0};
	g_autofree uint8_t *plain_keys = decompress(table->keys, &numbers);
	if (!reader->plain || !plain_keys || table->amount_count > reader->shape.amounts.count ||
	    !read_keys(reader, numbers, code_kind(list), bounds)) {
		table_reader_free(reader);
		return NULL;
	}
	reader->shape.amounts.count = table->amount_count;
	return reader;
}

void table_reader_free(struct table_reader *reader)
{
	g_free(reader->keys);
	g_free(reader->plain);
	g_free(reader);
}

static inline bool begin_group(const struct table_reader *reader, struct table_cursor *at)
{
	at->context += take_difference(&at->numbers);
	at->left_in_group = take_number(&at->numbers);
	at->key = at->reference = 0;
	return at->context < reader->context_count && at->left_in_group;
}

static inline uint64_t take_amount(struct table_cursor *at)
{
	/* Which of the three it is cannot be predicted, so this has no branch. */
	uint64_t number = take_number(&at->numbers);
	return number - (number != AMOUNT_ZERO) +
	       (at->reference & -(uint64_t)(number == AMOUNT_SAME));
}

static inline bool read_row(const struct table_reader *reader, struct table_cursor *at, char *row)
{
	const struct row_shape *shape = &reader->shape;
	if (!at->left_in_group && !begin_group(reader, at))
		return false;
	at->left_in_group--;
	at->key += take_difference(&at->numbers);
	if (at->key >= reader->key_count)
		return false;
	const struct table_key *key = &reader->keys[at->key];
	ROW_U64(row, shape->locations.of[0]) = key->locations[0];
	if (shape->locations.count > 1)
		ROW_U64(row, shape->locations.of[1]) = key->locations[1];
	if (shape->codes.count)
		ROW_U32(row, shape->codes.of[0]) = key->code;
	if (shape->contexts.count)
		ROW_U32(row, shape->contexts.of[0]) = at->context;
	if (shape->contexts.count > 1) {
		uint64_t second = at->context + take_difference(&at->numbers);
		if (second >= reader->context_count)
			return false;
		ROW_U32(row, shape->contexts.of[1]) = second;
	}
	if (shape->amounts.count)
		ROW_U64(row, shape->amounts.of[0]) = at->reference = take_amount(at);
	for (size_t i = 1; i < shape->amounts.count; i++)
		ROW_U64(row, shape->amounts.of[i]) = take_amount(at);
	return true;
}

bool table_read(struct table_reader *reader, GArray *rows, size_t count)
{
	size_t size = reader->shape.size, start = rows->len;
	char *row = g_array_set_size(rows, start + count)->data + start * size;
	struct table_cursor at = reader->position;
	for (const char *end = row + count * size; row < end; row += size)
		if (!read_row(reader, &at, row))
			return false;
	reader->position = at;
	reader->rows_left -= count;
	return !at.numbers.overrun &&
	       (reader->rows_left || (!at.numbers.left && !at.left_in_group));
}
