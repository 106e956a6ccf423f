/*
 * Reads a GCC AutoFDO file to its last byte, and shows each position as a line such as
 * "main/5:inlined/2.1 40 callee:40". GCC 11, 12 and 16 accept files of the shape it demands.
 */
#pragma once

#include "core/base/cursor.h"
#include "tests/support/shell.h"

#include <inttypes.h>

struct afdo {
	struct cursor in;
	unsigned layout;
	GPtrArray *names;
	GString *text;
	uint64_t total, largest_count, largest_head, lines, functions;
};

static inline void afdo_read_names(struct afdo *afdo)
{
	REQUIRE(cursor_u32(&afdo->in) == 0xaa000000);
	cursor_u32(&afdo->in);
	REQUIRE(afdo->layout < 3 || cursor_u32(&afdo->in) == 0);
	for (uint32_t left = cursor_u32(&afdo->in); left--;) {
		size_t unit = afdo->layout == 1 ? 4 : 1, size = cursor_u32(&afdo->in) * unit;
		struct cursor field = cursor_part(&afdo->in, size);
		const char *name = cursor_string(&field);
		REQUIRE(!field.overrun && field.left < unit);
		REQUIRE(!*name == !afdo->names->len && !strchr(name, '.'));
		REQUIRE(!g_ptr_array_find_with_equal_func(afdo->names, name, g_str_equal, NULL));
		REQUIRE(afdo->layout < 3 || cursor_u32(&afdo->in) == 0xffffffff);
		g_ptr_array_add(afdo->names, (void *)name);
	}
}

static inline const char *afdo_read_name(struct afdo *afdo, size_t size)
{
	uint64_t index = cursor_uint(&afdo->in, size);
	REQUIRE(index && index < afdo->names->len);
	return g_ptr_array_index(afdo->names, index);
}

static inline const char *afdo_read_key(struct afdo *afdo)
{
	unsigned discriminator = cursor_u16(&afdo->in), line = cursor_u16(&afdo->in);
	return discriminator ? text("%u.%u", line, discriminator) : text("%u", line);
}

static inline void afdo_read_position(struct afdo *afdo, const char *path)
{
	const char *key = afdo_read_key(afdo);
	uint32_t targets = cursor_u32(&afdo->in);
	uint64_t count = cursor_u64(&afdo->in);
	g_string_append_printf(afdo->text, "%s/%s %" PRIu64, path, key, count);
	while (targets--) {
		REQUIRE(cursor_u32(&afdo->in) == 7);
		const char *name = afdo_read_name(afdo, 8);
		g_string_append_printf(afdo->text, " %s:%" PRIu64, name, cursor_u64(&afdo->in));
	}
	g_string_append_c(afdo->text, '\n');
	afdo->total += count;
	afdo->largest_count = MAX(afdo->largest_count, count);
	afdo->lines++;
}

static inline const char *afdo_read_instance(struct afdo *afdo, const char *callers)
{
	const char *path = text("%s%s", callers, afdo_read_name(afdo, 4));
	uint32_t positions = cursor_u32(&afdo->in), calls = cursor_u32(&afdo->in);
	while (positions-- && !afdo->in.overrun)
		afdo_read_position(afdo, path);
	while (calls--)
		afdo_read_instance(afdo, text("%s/%s:", path, afdo_read_key(afdo)));
	return path;
}

static inline void afdo_read_functions(struct afdo *afdo)
{
	REQUIRE(cursor_u32(&afdo->in) == 0xac000000);
	cursor_u32(&afdo->in);
	afdo->functions = cursor_u32(&afdo->in);
	for (uint64_t i = 0; i < afdo->functions; i++) {
		uint64_t head = cursor_u64(&afdo->in);
		REQUIRE(afdo->layout < 3 || cursor_u64(&afdo->in) == 0);
		const char *name = afdo_read_instance(afdo, "");
		g_string_append_printf(afdo->text, "%s head %" PRIu64 "\n", name, head);
		afdo->largest_head = MAX(afdo->largest_head, head);
	}
}

static inline void afdo_check_summary(const struct afdo *afdo, struct cursor summary)
{
	CHECK_EQUAL(cursor_u32(&summary), 0xa8000000);
	const uint64_t fields[] = {afdo->total, afdo->largest_count, afdo->largest_head,
				   afdo->lines, afdo->functions,     16};
	for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
		CHECK_EQUAL(cursor_u64(&summary), fields[i]);
	CHECK_EQUAL(cursor_u32(&summary), 10000);
	CHECK_EQUAL(cursor_u64(&summary), afdo->largest_count);
}

static inline const char *afdo_text(const char *path, unsigned layout)
{
	char *bytes;
	size_t size;
	REQUIRE(g_file_get_contents(path, &bytes, &size, NULL));
	g_autoptr(GPtrArray) names = g_ptr_array_new();
	g_autoptr(GString) shown = g_string_new("\n");
	struct afdo afdo = {cursor_over(until_test_ends(bytes), size), layout, names,
			    .text = shown};
	REQUIRE(cursor_u32(&afdo.in) == 0x67636461 && cursor_u64(&afdo.in) == layout);
	struct cursor summary = cursor_part(&afdo.in, layout == 3 ? 4 + 6 * 8 + 16 * 20 : 0);
	afdo_read_names(&afdo);
	afdo_read_functions(&afdo);
	if (layout == 3)
		afdo_check_summary(&afdo, summary);
	REQUIRE(cursor_u32(&afdo.in) == 0xae000000 && cursor_u64(&afdo.in) == 0);
	REQUIRE(cursor_u32(&afdo.in) == 0xaf000000);
	REQUIRE(cursor_u32(&afdo.in) == 384);
	CHECK_EQUAL(afdo.in.left, 384UL * 4);
	return text("%s", shown->str);
}
