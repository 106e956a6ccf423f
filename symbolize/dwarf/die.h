/* What the symbolizer reads from one DIE (debugging information entry). */
#pragma once

#include "symbolize/dwarf/lines.h"

/* The linkage name, else the plain one, else NULL. */
const char *die_name(Dwarf_Die *die);

/* A string attribute, also of its origin or specification; NULL if that is absent or empty. */
const char *die_string(Dwarf_Die *die, unsigned name);

/* The entry that an inlined subroutine is a copy of; else `die` itself. */
Dwarf_Die die_origin(Dwarf_Die *die);

/* The function of a subprogram; NULL if it has no name. */
const struct function *die_function(Dwarf_Die *die, struct frames *frames, struct lines *lines);

/* Sets the file, line and discriminator of the call that an inlined subroutine replaced. */
void die_call_site(Dwarf_Die *die, struct lines *lines, struct frame *site);
