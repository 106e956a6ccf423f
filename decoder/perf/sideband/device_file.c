#include "decoder/perf/sideband/device_file.h"

#include "core/base/array.h"

enum wire_type {
	WIRE_VARINT = 0,
	WIRE_64_BITS = 1,
	WIRE_BYTES = 2,
	WIRE_32_BITS = 5,
};

/* Field numbers of the messages FileFeature and FileFeature.Symbol. */
enum {
	FILE_PATH = 1,
	FILE_KIND = 2,
	FILE_CODE_ADDRESS = 3,
	FILE_SYMBOL = 4,
	FILE_ELF = 6,
	FILE_KERNEL_MODULE = 7,

	SYMBOL_ADDRESS = 1,
	SYMBOL_SIZE = 2,
	SYMBOL_NAME = 3,
};

struct field {
	uint64_t number, value;
	struct cursor bytes;
};

static void symbol_clear(void *symbol)
{
	g_free(((struct device_symbol *)symbol)->name);
}

static struct device_file *file_new(void)
{
	struct device_file *file = g_new0(struct device_file, 1);
	file->symbols = ARRAY_OF(struct device_symbol);
	g_array_set_clear_func(file->symbols, symbol_clear);
	return file;
}

void device_file_free(void *pointer)
{
	struct device_file *file = pointer;
	g_array_unref(file->symbols);
	g_free(file->path);
	g_free(file);
}

static struct device_file *if_whole(struct device_file *file, const struct cursor *entry)
{
	if (entry->overrun)
		g_clear_pointer(&file, device_file_free);
	return file;
}

struct device_file *device_file_parse(struct cursor entry)
{
	struct device_file *file = file_new();
	file->path = g_strdup(cursor_string(&entry));
	file->kind = cursor_u32(&entry);
	file->code_address = cursor_u64(&entry);
	for (uint32_t count = cursor_u32(&entry); count && !entry.overrun; count--) {
		struct device_symbol symbol;
		symbol.address = cursor_u64(&entry);
		symbol.size = cursor_u32(&entry);
		symbol.name = g_strdup(cursor_string(&entry));
		g_array_append_val(file->symbols, symbol);
	}
	file->code_offset = entry.left >= 8 ? cursor_u64(&entry) : UNKNOWN_OFFSET;
	return if_whole(file, &entry);
}

static bool next_field(struct cursor *message, struct field *field)
{
	if (!message->left)
		return false;
	uint64_t key = cursor_uleb128(message);
	*field = (struct field){.number = key >> 3};
	if ((key & 7) == WIRE_VARINT)
		field->value = cursor_uleb128(message);
	else if ((key & 7) == WIRE_BYTES)
		field->bytes = cursor_part(message, cursor_uleb128(message));
	else if ((key & 7) == WIRE_64_BITS || (key & 7) == WIRE_32_BITS)
		cursor_take(message, (key & 7) == WIRE_64_BITS ? 8 : 4);
	else
		message->overrun = true;
	return !message->overrun;
}

/* An absent field is 0 or empty. */
static struct field find_field(struct cursor message, uint64_t number)
{
	for (struct field field; next_field(&message, &field);)
		if (field.number == number)
			return field;
	return (struct field){0};
}

static char *text_of(struct field field)
{
	return g_strndup(field.bytes.left ? (const char *)field.bytes.at : "", field.bytes.left);
}

struct device_file *device_file_parse_protobuf(struct cursor entry)
{
	struct device_file *file = file_new();
	file->path = text_of(find_field(entry, FILE_PATH));
	file->kind = find_field(entry, FILE_KIND).value;
	file->code_address = find_field(entry, FILE_CODE_ADDRESS).value;
	for (struct field field; next_field(&entry, &field);) {
		if (field.number == FILE_ELF || field.number == FILE_KERNEL_MODULE)
			file->code_offset = find_field(field.bytes, 1).value; /* their only one */
		if (field.number != FILE_SYMBOL)
			continue;
		struct device_symbol symbol = {find_field(field.bytes, SYMBOL_ADDRESS).value,
					       find_field(field.bytes, SYMBOL_SIZE).value,
					       text_of(find_field(field.bytes, SYMBOL_NAME))};
		g_array_append_val(file->symbols, symbol);
	}
	return if_whole(file, &entry);
}
