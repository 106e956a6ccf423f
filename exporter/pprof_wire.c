#include "exporter/pprof_wire.h"

#include <libdeflate.h>
#include <string.h>

/* A field's number in pprof.proto, and the wire type of all that has a length. */
enum tag {
	PROFILE_SAMPLE = 2 << 3 | 2,
	SAMPLE_LOCATION_IDS = 1 << 3 | 2,
	SAMPLE_VALUES = 2 << 3 | 2,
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

static char *put_header(char *at, enum tag tag, size_t length)
{
	return put_number(put_number(at, tag), length);
}

/* Returns the new bytes. */
static char *extend(GString *out, size_t size)
{
	g_string_set_size(out, out->len + size);
	return out->str + out->len - size;
}

void wire_append_number(GString *out, uint64_t number)
{
	put_number(extend(out, number_size(number)), number);
}

void wire_append_sample(GString *out, const struct wire_sample *sample)
{
	size_t ids_size = number_size(sample->leaf) + sample->callers->len, values_size = 0;
	for (size_t i = 0; i < sample->value_count; i++)
		values_size += number_size(sample->values[i]);
	size_t size = field_size(ids_size) + field_size(values_size) + sample->labels->len;

	char *at = put_header(extend(out, field_size(size)), PROFILE_SAMPLE, size);
	at = put_number(put_header(at, SAMPLE_LOCATION_IDS, ids_size), sample->leaf);
	at = mempcpy(at, sample->callers->str, sample->callers->len);
	at = put_header(at, SAMPLE_VALUES, values_size);
	for (size_t i = 0; i < sample->value_count; i++)
		at = put_number(at, sample->values[i]);
	memcpy(at, sample->labels->str, sample->labels->len);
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
