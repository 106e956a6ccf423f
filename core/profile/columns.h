/*
 * The profile's arrays, described column by column, so that storing, weighing and renumbering treat
 * every field alike. The names are those of proto/counts.proto.
 */
#pragma once

#include "core/profile/profile.h"

enum column_kind {
	COLUMN_AMOUNT,	     /* a uint64_t that is summed */
	COLUMN_LOCATION,     /* a location_t */
	COLUMN_CONTEXT,	     /* a uint32_t index into the contexts */
	COLUMN_ISA,	     /* an enum isa */
	COLUMN_CONTEXT_KIND, /* an enum context_kind */
};

struct column {
	const char *name;
	enum column_kind kind;
	size_t offset; /* in a row */
};

struct list {
	const char *name;
	size_t offset;		      /* of its GArray in struct profile */
	const struct column *columns; /* amounts come last, and a NULL name ends them */
	bool has_stacks;
};

enum {
	LIST_OF_CONTEXTS = 3,
	LIST_COUNT = 10,
	MAX_COLUMNS = 8,
};

extern const struct list lists[LIST_COUNT];

/* NOLINTBEGIN(bugprone-macro-parentheses): these declare their first argument. */
#define LISTS_FOREACH(each) for (const struct list *each = lists; each < lists + LIST_COUNT; each++)
#define COLUMNS_FOREACH(each, list) \
	for (const struct column *each = (list)->columns; each->name; each++)
/* NOLINTEND(bugprone-macro-parentheses) */

static inline GArray **list_rows(const struct list *list, const struct profile *profile)
{
	return G_STRUCT_MEMBER_P(profile, list->offset);
}

/* One column of one array, which must not grow meanwhile. */
struct cells {
	char *first;
	size_t count, stride;
	bool is_wide;
};

static inline struct cells cells_at(char *rows, size_t count, size_t row_size,
				    const struct column *column)
{
	return (struct cells){count ? rows + column->offset : NULL, count, row_size,
			      .is_wide = column->kind == COLUMN_AMOUNT ||
					 column->kind == COLUMN_LOCATION};
}

static inline struct cells cells_of(GArray *rows, const struct column *column)
{
	return cells_at(rows->data, rows->len, g_array_get_element_size(rows), column);
}

static inline uint64_t cells_get(const struct cells *cells, size_t row)
{
	const void *cell = cells->first + row * cells->stride;
	return cells->is_wide ? *(const uint64_t *)cell : *(const uint32_t *)cell;
}

static inline void cells_set(const struct cells *cells, size_t row, uint64_t value)
{
	void *cell = cells->first + row * cells->stride;
	if (cells->is_wide)
		*(uint64_t *)cell = value;
	else
		*(uint32_t *)cell = value;
}

/* The offsets, in a list's rows, of the columns of one kind. */
struct offsets {
	size_t count, of[MAX_COLUMNS];
};

/* A list's columns by kind, for loops over millions of rows. */
struct row_shape {
	size_t size;
	struct offsets contexts, locations, amounts;
	struct offsets codes; /* an instruction set, or a kind of context */
};

struct row_shape row_shape_of(const struct list *list, const struct profile *profile);

#define ROW_U32(row, offset) G_STRUCT_MEMBER(uint32_t, row, offset)
#define ROW_U64(row, offset) G_STRUCT_MEMBER(uint64_t, row, offset)

/* The order of profile_normalize, for any list but that of the contexts. */
static inline int rows_compare(const struct row_shape *shape, const char *a, const char *b)
{
#define RETURN_IF_DIFFERENT(cell, offset)       \
	if (cell(a, offset) != cell(b, offset)) \
	return cell(a, offset) < cell(b, offset) ? -1 : 1

	if (shape->contexts.count)
		RETURN_IF_DIFFERENT(ROW_U32, shape->contexts.of[0]);
	RETURN_IF_DIFFERENT(ROW_U64, shape->locations.of[0]);
	if (shape->locations.count > 1)
		RETURN_IF_DIFFERENT(ROW_U64, shape->locations.of[1]);
	if (shape->codes.count)
		RETURN_IF_DIFFERENT(ROW_U32, shape->codes.of[0]);
	if (shape->contexts.count > 1)
		RETURN_IF_DIFFERENT(ROW_U32, shape->contexts.of[1]);
	return 0;
#undef RETURN_IF_DIFFERENT
}

/* Gives each module and context in the list its new index. Either array may be NULL. */
void columns_renumber(const struct list *list, struct profile *profile, const uint32_t *modules,
		      const uint32_t *contexts);

/* The figures of struct stats, with their names in the stored form. */
struct figure {
	const char *name;
	size_t offset;
};

/* A NULL name ends them. */
extern const struct figure figures[];
