/* The index of a .dwp package, in GNU's version 2 or DWARF's version 5. */
#pragma once

#include "core/base/cursor.h"

/* The sections of split DWARF that we read, or one unit's parts of them. */
struct split_sections {
	struct cursor info, abbrevs, string_offsets, range_lists, strings;
};

struct package_index;

/* Reads .debug_cu_index, which must outlive the result. NULL if it is damaged. */
struct package_index *package_index_read(struct cursor bytes);
void package_index_free(struct package_index *index);

/* Narrows a package's sections to the unit with this id. False if it has none. */
bool package_index_select(const struct package_index *index, uint64_t id,
			  struct split_sections *sections);
