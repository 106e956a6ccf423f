/* The header of a unit's line table in DWARF 2 to 5, for the tables that libdw cannot give us. */
#pragma once

#include "core/base/cursor.h"

#include <elfutils/libdw.h>

struct line_header {
	unsigned version, offset_size;
	uint8_t instruction_size, line_range, first_special;
	int8_t line_base;
	bool starts_with_statement;
	const uint8_t *operand_counts; /* of the standard opcodes, from 1 */
	struct cursor names;	       /* the tables of directories and files */
	struct cursor program;
};

/* Fails if the unit has no table, or a damaged one. */
bool line_header_read(Dwarf_Die *unit, struct line_header *header);

/* Returns a new array of paths by file number, NULL where unknown; or NULL if it is damaged. */
GPtrArray *line_header_files(const struct line_header *header, Dwarf_Die *unit);
