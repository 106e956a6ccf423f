/* The header of a unit's line table, in DWARF 2 to 5. */
#pragma once

#include "core/base/cursor.h"

/* What a line table is read from. The results below point into these bytes. */
struct line_source {
	struct cursor table;		     /* .debug_line, from the unit's offset on */
	struct cursor strings, line_strings; /* .debug_str and .debug_line_str */
	const char *directory;		     /* in which the unit was compiled, or NULL */
};

struct line_header {
	unsigned version, offset_size;
	uint8_t instruction_size, line_range, first_special;
	int8_t line_base;
	bool starts_with_statement;
	const uint8_t *operand_counts; /* of the standard opcodes, from 1 */
	struct cursor names;	       /* the tables of directories and files */
	struct cursor program;
};

/* Fails if the header is damaged. */
bool line_header_read(const struct line_source *source, struct line_header *header);

struct line_file {
	const char *directory, *name; /* each NULL if unknown */
};

/* Returns a new array of struct line_file by file number, or NULL if it is damaged. */
GArray *line_header_files(const struct line_header *header, const struct line_source *source);
