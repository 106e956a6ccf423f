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

/*
 * Binary search: the first `index` below `count` for which `is_before` is false, or `count`. The
 * condition must hold for all earlier indexes and no later ones.
 */
/* NOLINTBEGIN(bugprone-macro-parentheses): `index` is declared here. */
#define ARRAY_PARTITION(index, count, is_before)           \
	({                                                 \
		size_t low_ = 0, high_ = (count);          \
		while (low_ < high_) {                     \
			size_t index = (low_ + high_) / 2; \
			if (is_before)                     \
				low_ = index + 1;          \
			else                               \
				high_ = index;             \
		}                                          \
		low_;                                      \
	})
/* NOLINTEND(bugprone-macro-parentheses) */
