/*
 * A checked reader of little-endian bytes. Reading past the end yields zeros and sets `overrun`,
 * so a parser reads a whole structure and checks once.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct cursor {
	const uint8_t *at;
	size_t left;
	bool overrun;
};

static inline struct cursor cursor_over(const void *bytes, size_t size)
{
	return (struct cursor){.at = bytes, .left = size};
}

/* Returns the next `size` bytes, or NULL. */
static inline const uint8_t *cursor_take(struct cursor *cursor, uint64_t size)
{
	if (size > cursor->left) {
		cursor->left = 0;
		cursor->overrun = true;
		return NULL;
	}
	const uint8_t *bytes = cursor->at;
	if (size) /* an empty cursor may lie at NULL */
		cursor->at += size;
	cursor->left -= size;
	return bytes;
}

/* Returns a cursor over the next `size` bytes. It has overrun if they are not there. */
static inline struct cursor cursor_part(struct cursor *cursor, uint64_t size)
{
	const uint8_t *bytes = cursor_take(cursor, size);
	return (struct cursor){bytes, bytes ? size : 0, .overrun = !bytes};
}

/* Reads an integer of at most 8 bytes. */
static inline uint64_t cursor_uint(struct cursor *cursor, size_t size)
{
	const uint8_t *bytes = cursor_take(cursor, size);
	uint64_t value = 0;
	if (bytes)
		memcpy(&value, bytes, size);
	return GUINT64_FROM_LE(value);
}

static inline uint8_t cursor_u8(struct cursor *cursor)
{
	return cursor_uint(cursor, 1);
}

static inline uint16_t cursor_u16(struct cursor *cursor)
{
	return cursor_uint(cursor, 2);
}

static inline uint32_t cursor_u32(struct cursor *cursor)
{
	return cursor_uint(cursor, 4);
}

static inline uint64_t cursor_u64(struct cursor *cursor)
{
	return cursor_uint(cursor, 8);
}

/* Reads 7-bit groups, low first, while bit 7 is set. Bits beyond 64 are dropped. */
static inline uint64_t cursor_uleb128(struct cursor *cursor)
{
	uint64_t value = 0;
	for (uint64_t shift = 0;; shift += 7) {
		uint8_t byte = cursor_u8(cursor);
		if (shift < 64)
			value |= (uint64_t)(byte & 0x7f) << shift;
		if (!(byte & 0x80))
			return value;
	}
}

/* Likewise, with the last group's top bit as the sign. */
static inline int64_t cursor_sleb128(struct cursor *cursor)
{
	size_t before = cursor->left;
	uint64_t value = cursor_uleb128(cursor), bits = 7 * (before - cursor->left);
	uint64_t sign = bits && bits < 64 ? UINT64_C(1) << (bits - 1) : 0;
	return (value ^ sign) - sign;
}

/* Returns the NUL-terminated string at the cursor, or "" if it has no terminator. */
static inline const char *cursor_string(struct cursor *cursor)
{
	size_t length = cursor->left ? strnlen((const char *)cursor->at, cursor->left) : 0;
	const uint8_t *bytes = cursor_take(cursor, length + 1);
	return bytes ? (const char *)bytes : "";
}

/* Unchecked, for hot loops that have checked a margin once. */
static inline uint64_t load_u64(const uint8_t *bytes)
{
	uint64_t value;
	memcpy(&value, bytes, sizeof(value));
	return GUINT64_FROM_LE(value);
}

static inline uint32_t load_u32(const uint8_t *bytes)
{
	uint32_t value;
	memcpy(&value, bytes, sizeof(value));
	return GUINT32_FROM_LE(value);
}

/* Bits `high` down to `low`, as the architecture manuals number them. */
static inline uint64_t bit_field(uint64_t value, unsigned high, unsigned low)
{
	return (value >> low) & (UINT64_MAX >> (63 - (high - low)));
}
