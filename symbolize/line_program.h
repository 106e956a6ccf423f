/*
 * Runs a unit's DWARF line program. libdw merges a unit's sequences by address, so the rows of
 * functions that the linker discarded, which count up from 0, get mixed into those of live code.
 */
#pragma once

#include <elfutils/libdw.h>
#include <glib.h>

struct line_row {
	uint64_t address;
	uint32_t file, line, discriminator;
	bool ends_sequence; /* the row describes no instruction */
};

/* Returns an array of the live code's struct line_row by address, or NULL if it is damaged. */
GArray *line_program_rows(Dwarf_Die *unit);
