/* Conveniences for GArray. */
#pragma once

#include <glib.h>

/* NOLINTBEGIN(bugprone-macro-parentheses): `type` cannot be parenthesized. */
#define ARRAY_OF(type) g_array_new(false, true, sizeof(type))

/* The body must not grow the array. */
#define ARRAY_FOREACH(type, item, array)         \
	for (type *item = (type *)(array)->data; \
	     item && item < (type *)(array)->data + (array)->len; item++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* A three-way comparison for sorting; chain keys with `?:`. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
