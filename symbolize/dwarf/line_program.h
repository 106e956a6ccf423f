/*
 * Runs a unit's DWARF line program. libdw's reader refuses a discriminator of 2^24 or more, mixes
 * the rows of discarded functions into those of live code, and takes seven times as long.
 */
#pragma once

#include "symbolize/dwarf/line_header.h"

struct line_row {
	uint32_t offset; /* from the start of its sequence */
	uint32_t file, line, discriminator;
};

enum line_choice {
	LINES_OF_INSTRUCTIONS, /* the one row that describes the code at each address */
	LINES_OF_STATEMENTS,   /* the rows that begin a statement, which can share an address */
	LINE_CHOICES
};

struct line_rows;

/* Returns the chosen rows of the live code, or NULL if the program is damaged. */
struct line_rows *line_program_run(const struct line_header *header, enum line_choice choice);
void line_rows_free(struct line_rows *rows);

/* The row in force at `address`, or NULL. Lowers `until` to where that may change. */
const struct line_row *line_rows_covering(struct line_rows *rows, uint64_t address,
					  uint64_t *until);

/* The first of the `count` rows that begin exactly at `address`. */
const struct line_row *line_rows_at(const struct line_rows *rows, uint64_t address, size_t *count);
