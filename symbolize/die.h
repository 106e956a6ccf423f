/* What the symbolizer reads from one DWARF entry. */
#pragma once

#include "symbolize/lines.h"

/* Bounds our recursion through damaged DWARF. Real nesting stays far below it. */
#define MAX_DIE_DEPTH 1000

/* NOLINTBEGIN(bugprone-macro-parentheses): `child` is declared here. */
#define DIE_FOREACH_CHILD(child, parent)                                                           \
	for (Dwarf_Die child##_storage, *child = die_first_child(parent, &child##_storage); child; \
	     child = dwarf_siblingof(child, child) ? NULL : child)
/* NOLINTEND(bugprone-macro-parentheses) */

static inline Dwarf_Die *die_first_child(Dwarf_Die *parent, Dwarf_Die *child)
{
	return dwarf_child(parent, child) ? NULL : child;
}

/* Adds the entry's code to an array of struct span, without what the linker discarded. */
void die_add_spans(Dwarf_Die *die, GArray *spans, void *owner);

/* The linkage name, else the plain one, else NULL. */
const char *die_name(Dwarf_Die *die);

/* The compiler of the entry's unit, or NULL. */
const char *die_producer(Dwarf_Die *die);

/* The function of a subprogram or inlined subroutine; NULL if it has no name. */
const struct function *die_function(Dwarf_Die *die, struct frames *frames, struct lines *lines);

/* Sets the file, line and discriminator of the call that an inlined subroutine replaced. */
void die_call_site(Dwarf_Die *die, struct lines *lines, struct frame *site);
