#include <zstd.h>

#include "core/base/table.h"
#include "core/profile/stored/table.h"

enum {
	COMPRESSION_LEVEL = 7,
	CODE_COUNT = ISA_X86_32 + 1,
};

DEFINE_TABLE2(key_index, location_t, first, location_t, second, uint32_t index);

struct table_writer {
	struct row_shape shape;
	const GArray *rows;
	struct key_index indexes[CODE_COUNT]; /* by the key's code */
};

static void put_number(GString *out, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		g_string_append_c(out, (char)(value | 0x80));
	g_string_append_c(out, (char)value);
}

static void put_difference(GString *out, uint64_t value, uint64_t base)
{
	uint64_t difference = value - base;
	put_number(out, difference << 1 ^ -(difference >> 63));
}

static const char *row_at(const struct table_writer *writer, size_t index)
{
	return writer->rows->data + index * writer->shape.size;
}

static struct table_key key_of(const struct row_shape *shape, const char *row)
{
	return (struct table_key){
		{ROW_U64(row, shape->locations.of[0]),
		 shape->locations.count > 1 ? ROW_U64(row, shape->locations.of[1]) : 0},
		shape->codes.count ? ROW_U32(row, shape->codes.of[0]) : 0};
}

static uint32_t *index_of(struct table_writer *writer, struct table_key key)
{
	return &key_index_get(&writer->indexes[key.code], key.locations[0], key.locations[1])
			->index;
}

static int compare_keys(const void *left, const void *right)
{
	const struct table_key *a = left, *b = right;
	return COMPARE(a->locations[0], b->locations[0]) ?: COMPARE(a->locations[1], b->locations[1]) ?: COMPARE(a->code, b->code);
}

/* Returns the distinct keys in order, and notes the index of each. */
static GArray *number_keys(struct table_writer *writer)
{
	GArray *keys = ARRAY_OF(struct table_key);
	for (size_t i = 0; i < writer->rows->len; i++) {
		struct table_key key = key_of(&writer->shape, row_at(writer, i));
		uint32_t *is_seen = index_of(writer, key);
		if (!*is_seen)
			g_array_append_val(keys, key);
		*is_seen = true;
	}
	g_array_sort(keys, compare_keys);
	for (uint32_t i = 0; i < keys->len; i++)
		*index_of(writer, g_array_index(keys, struct table_key, i)) = i;
	return keys;
}

static void put_keys(GString *out, const struct row_shape *shape, const GArray *keys, uint64_t bias)
{
	location_t previous = 0;
	ARRAY_FOREACH(const struct table_key, key, keys) {
		put_difference(out, key->locations[0], previous);
		previous = key->locations[0];
	}
	if (shape->locations.count > 1)
		ARRAY_FOREACH(const struct table_key, key, keys)
			put_difference(out, key->locations[1], key->locations[0]);
	if (shape->codes.count)
		ARRAY_FOREACH(const struct table_key, key, keys)
			put_number(out, key->code + bias);
}

/* Leaves out the last columns if they hold only zeros, as that of cycles mostly does. */
static size_t count_amounts(const struct table_writer *writer)
{
	const struct offsets *amounts = &writer->shape.amounts;
	for (size_t count = amounts->count; count; count--)
		for (size_t i = 0; i < writer->rows->len; i++)
			if (ROW_U64(row_at(writer, i), amounts->of[count - 1]))
				return count;
	return 0;
}

static uint32_t context_at(const struct table_writer *writer, size_t index)
{
	const struct offsets *contexts = &writer->shape.contexts;
	return contexts->count ? ROW_U32(row_at(writer, index), contexts->of[0]) : 0;
}

static void put_group(GString *out, struct table_writer *writer, size_t first, size_t end)
{
	const struct row_shape *shape = &writer->shape;
	uint64_t previous_key = 0, reference = 0;
	put_number(out, end - first);
	for (size_t index = first; index < end; index++) {
		const char *row = row_at(writer, index);
		uint32_t key = *index_of(writer, key_of(shape, row));
		put_difference(out, key, previous_key);
		previous_key = key;
		if (shape->contexts.count > 1)
			put_difference(out, ROW_U32(row, shape->contexts.of[1]),
				       context_at(writer, index));
		for (size_t i = 0; i < shape->amounts.count; i++) {
			uint64_t amount = ROW_U64(row, shape->amounts.of[i]);
			put_number(out, !amount		      ? AMOUNT_ZERO
					: amount == reference ? AMOUNT_SAME
							      : amount + 1);
			reference = i ? reference : amount;
		}
	}
}

static void put_rows(GString *out, struct table_writer *writer)
{
	uint32_t previous = 0;
	for (size_t first = 0, end = 0; first < writer->rows->len; first = end) {
		uint32_t context = context_at(writer, first);
		while (end < writer->rows->len && context_at(writer, end) == context)
			end++;
		put_difference(out, context, previous);
		put_group(out, writer, first, end);
		previous = context;
	}
}

static bool compress(const GString *plain, ProtobufCBinaryData *frame)
{
	if (plain->len > MAX_TABLE_SIZE)
		return false;
	size_t room = ZSTD_compressBound(plain->len);
	frame->data = g_malloc(room);
	frame->len = ZSTD_compress(frame->data, room, plain->str, plain->len, COMPRESSION_LEVEL);
	return !ZSTD_isError(frame->len);
}

bool table_write(const struct list *list, const struct profile *profile, Trace2prof__Table *table)
{
	struct table_writer writer = {row_shape_of(list, profile),
				      .rows = *list_rows(list, profile)};
	writer.shape.amounts.count = count_amounts(&writer);
	for (size_t code = 0; code < CODE_COUNT; code++)
		key_index_init(&writer.indexes[code]);
	g_autoptr(GArray) keys = number_keys(&writer);
	g_autoptr(GString) plain_keys = g_string_new(""), plain_rows = g_string_new("");
	put_keys(plain_keys, &writer.shape, keys, stored_bias(code_kind(list)));
	put_rows(plain_rows, &writer);
	for (size_t code = 0; code < CODE_COUNT; code++)
		key_index_clear(&writer.indexes[code]);

	trace2prof__table__init(table);
	table->list = list - lists + 1;
	table->key_count = keys->len;
	table->row_count = writer.rows->len;
	table->amount_count = writer.shape.amounts.count;
	return compress(plain_keys, &table->keys) && compress(plain_rows, &table->rows);
}
