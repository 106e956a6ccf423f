#include "exporter/pprof/wire.h"

#include <libdeflate.h>
#include <string.h>

/* A field's number in pprof.proto, and its wire type: 0 for a number, 2 for all with a length. */
enum tag {
	PROFILE_SAMPLE = 2 << 3 | 2,
	PROFILE_LOCATION = 4 << 3 | 2,
	PROFILE_STRING = 6 << 3 | 2,
	SAMPLE_LOCATION_IDS = 1 << 3 | 2,
	SAMPLE_VALUES = 2 << 3 | 2,
	LOCATION_ID = 1 << 3,
	LOCATION_MAPPING_ID = 2 << 3,
	LOCATION_ADDRESS = 3 << 3,
	LOCATION_LINE = 4 << 3 | 2,
	LINE_FUNCTION_ID = 1 << 3,
	LINE_LINE = 2 << 3,
};

enum {
	FASTEST_LEVEL = 1,
};

static size_t number_size(uint64_t number)
{
	return (g_bit_storage(number) + 6) / 7;
}

static size_t field_size(size_t length)
{
	return 1 + number_size(length) + length;
}

static char *put_number(char *at, uint64_t number)
{
	for (; number >> 7; number >>= 7)
		*at++ = (char)(number | 0x80);
	*at = (char)number;
	return at + 1;
}

/* For a field that has a length, `number` is that, and the contents must follow. */
static char *put_field(char *at, enum tag tag, uint64_t number)
{
	*at = (char)tag;
	return put_number(at + 1, number);
}

/* Returns the new bytes. */
static char *extend(GString *out, size_t size)
{
	g_string_set_size(out, out->len + size);
	return out->str + out->len - size;
}

void wire_append_number(GString *out, uint64_t number)
{
	for (; number >> 7; number >>= 7)
		g_string_append_c(out, (char)(number | 0x80));
	g_string_append_c(out, (char)number);
}

/* The values go first, so that all which repeats is in one piece for the compressor. */
void wire_append_sample(GString *out, const struct wire_sample *sample)
{
	size_t ids_size = number_size(sample->leaf) + sample->callers->len, values_size = 0;
	for (size_t i = 0; i < sample->value_count; i++)
		values_size += number_size(sample->values[i]);
	size_t size = field_size(ids_size) + field_size(values_size) + sample->labels->len;

	char *at = put_field(extend(out, field_size(size)), PROFILE_SAMPLE, size);
	at = put_field(at, SAMPLE_VALUES, values_size);
	for (size_t i = 0; i < sample->value_count; i++)
		at = put_number(at, sample->values[i]);
	at = put_number(put_field(at, SAMPLE_LOCATION_IDS, ids_size), sample->leaf);
	at = mempcpy(at, sample->callers->str, sample->callers->len);
	memcpy(at, sample->labels->str, sample->labels->len);
}

void wire_append_line(GString *lines, uint64_t function_id, uint64_t line)
{
	size_t size = 2 + number_size(function_id) + number_size(line);
	char *at = put_field(extend(lines, field_size(size)), LOCATION_LINE, size);
	put_field(put_field(at, LINE_FUNCTION_ID, function_id), LINE_LINE, line);
}

void wire_append_location(GString *out, const struct wire_location *location)
{
	size_t size = 3 + number_size(location->id) + number_size(location->mapping_id) +
		      number_size(location->address) + location->lines->len;
	char *at = put_field(extend(out, field_size(size)), PROFILE_LOCATION, size);
	at = put_field(at, LOCATION_ID, location->id);
	at = put_field(at, LOCATION_MAPPING_ID, location->mapping_id);
	at = put_field(at, LOCATION_ADDRESS, location->address);
	memcpy(at, location->lines->str, location->lines->len);
}

void wire_append_string(GString *out, const char *text)
{
	size_t size = strlen(text);
	memcpy(put_field(extend(out, field_size(size)), PROFILE_STRING, size), text, size);
}

void wire_append_gzip(GString *out, const GString *plain)
{
	struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(FASTEST_LEVEL);
	if (!compressor)
		g_error("out of memory"); /* as any GLib allocation would end */
	size_t room = libdeflate_gzip_compress_bound(compressor, plain->len);
	size_t used = libdeflate_gzip_compress(compressor, plain->str, plain->len,
					       extend(out, room), room);
	g_string_truncate(out, out->len - room + used);
	libdeflate_free_compressor(compressor);
}
