/* A unit's line table. */
#pragma once

#include "symbolize/frames.h"

#include <elfutils/libdw.h>

struct lines;

/* A table that is absent or unreadable has no rows. */
struct lines *lines_read(Dwarf_Die *unit);
void lines_free(struct lines *lines);

/* Whether the unit has a table that could not be read. */
bool lines_unreadable(const struct lines *lines);

/* Sets the file, line and discriminator of the instruction at `address`, if a row covers it. */
void lines_locate(const struct lines *lines, uint64_t address, struct frames *frames,
		  struct frame *frame);
