/*
 * Finds the entries that describe code, in one pass over a unit's bytes. Most entries describe
 * types and variables, and libdw takes several times as long to step over them.
 */
#pragma once

#include "core/base/cursor.h"

#include <elfutils/libdw.h>

/* One unit's abbreviations, each read when it is first met. They say how to skip a DIE. */
struct abbrev_table;

struct abbrev_table *abbrev_table_new(Dwarf_Die *unit);
void abbrev_table_free(struct abbrev_table *abbrevs);

struct die_walk {
	Dwarf_Die die;	     /* the latest one found */
	unsigned depth;	     /* of `die`; 1 for a child of the root */
	unsigned shallowest; /* the least depth that was passed since the previous one */

	struct abbrev_table *abbrevs;
	struct cursor bytes; /* has overrun if damage ended the walk */
	unsigned next_depth;
};

struct die_walk die_walk_below(struct abbrev_table *abbrevs, const Dwarf_Die *root);

/*
 * Moves on to the next entry that has this tag and code, or fails at the end. The inlined
 * subroutines of a function within the root are not the root's, and are passed over.
 */
bool die_walk_to_code(struct die_walk *walk, unsigned tag);
