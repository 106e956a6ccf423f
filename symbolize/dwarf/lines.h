/* The line tables of a file's units, each read when it is first needed. */
#pragma once

#include "symbolize/dwarf/frames.h"

#include <elfutils/libdw.h>

struct lines;

/* `frames` must outlive the result. */
struct lines *lines_new(struct frames *frames);
void lines_free(struct lines *lines);

/* The entries of a split unit number their files by the table of its skeleton. */
void lines_join_split(struct lines *lines, Dwarf_CU *split, Dwarf_CU *skeleton);

/*
 * Sets the file, line and discriminator of the instruction at `address`, if a row covers it. Fails
 * if the unit's table is damaged. Lowers `until` to where the row ends.
 */
bool lines_locate(struct lines *lines, Dwarf_CU *unit, uint64_t address, struct frame *frame,
		  uint64_t *until);

/* Adds each struct statement that begins at `address`. `unit` must not be a split one. */
void lines_add_statements(struct lines *lines, Dwarf_CU *unit, uint64_t address,
			  GArray *statements);

/*
 * The file that an attribute such as DW_AT_decl_file numbers, from frames_file. The attribute may
 * be NULL.
 */
const char *lines_file(struct lines *lines, Dwarf_Attribute *attribute);
