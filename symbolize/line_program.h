/* Runs a unit's DWARF line program, for the tables that libdw cannot give us. */
#pragma once

#include "symbolize/line_header.h"

struct line_row {
	uint64_t address;
	uint32_t file, line, discriminator;
	bool ends_sequence; /* the row describes no instruction */
};

/* Returns a new array of the live code's struct line_row by address, or NULL if it is damaged. */
GArray *line_program_rows(const struct line_header *header);

/* Likewise, but of the rows that begin a statement or end a sequence. They can share an address. */
GArray *line_program_statements(const struct line_header *header);
