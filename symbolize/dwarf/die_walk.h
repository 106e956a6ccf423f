/*
 * Finds the entries that describe code, in one pass over a unit's bytes. Most entries describe
 * types and variables, and libdw takes several times as long to step over them.
 */
#pragma once

#include "core/base/cursor.h"

#include <elfutils/libdw.h>

/* How to step over each kind of entry in one unit, learned as they are met. */
struct die_shapes;

struct die_shapes *die_shapes_new(Dwarf_Die *unit);
void die_shapes_free(struct die_shapes *shapes);

struct die_walk {
	Dwarf_Die die;	     /* the latest one found */
	unsigned depth;	     /* of `die`; 1 for a child of the root */
	unsigned shallowest; /* the least depth on the way there from the one before */

	struct die_shapes *shapes;
	struct cursor bytes; /* has overrun if damage ended the walk */
	unsigned next_depth;
};

struct die_walk die_walk_below(struct die_shapes *shapes, const Dwarf_Die *root);

/*
 * Moves on to the next entry that has this tag and code, or fails at the end. The inlined
 * subroutines of a function within the root are not the root's, and are passed over.
 */
bool die_walk_to_code(struct die_walk *walk, unsigned tag);
