/*
 * The code that a DIE covers. libdw can tell that for a split unit only if it found the .dwo file
 * itself, and before 0.191 it finds no package.
 */
#pragma once

#include "symbolize/dwarf/dwarf_file.h"

/* What the addresses and range lists of one unit's DIEs refer to. */
struct unit_ranges {
	struct cursor addresses; /* its part of .debug_addr */
	struct cursor lists;	 /* from where offsets of lists count */
	struct cursor indexed;	 /* from where the table of DW_FORM_rnglistx begins */
	uint64_t base;		 /* the unit's DW_AT_low_pc */
	Dwarf_Half version;
	uint8_t address_size, offset_size;
};

struct unit_ranges ranges_of_unit(const struct dwarf_file *file, Dwarf_Die *die);

/* `own_lists` is the split unit's part of .debug_rnglists.dwo, which DWARF 4 lacks. */
struct unit_ranges ranges_of_split_unit(const struct dwarf_file *file, Dwarf_Die *skeleton,
					struct cursor own_lists);

/*
 * Adds the entry's code to an array of struct span, without what the linker discarded. False if its
 * range list is damaged, or longer than `budget`, from which its length is taken.
 */
bool ranges_add(const struct unit_ranges *unit, Dwarf_Die *die, GArray *spans, void *owner,
		uint64_t *budget);
