/* Units built with -gsplit-dwarf: a skeleton with the lines, and a .dwo file with the functions. */
#pragma once

#include <elfutils/libdw.h>
#include <stdbool.h>

bool unit_is_skeleton(Dwarf_Die *unit);

/* Opens the .dwo file of a skeleton, and gives the unit in it. */
bool split_unit_open(Dwarf_Die *skeleton, Dwarf_Die *split);

/*
 * Returns a new message on why that failed and what to do. `debug_path` is the file that holds the
 * skeleton, and `code_path` the binary.
 */
char *split_unit_problem(Dwarf_Die *skeleton, const char *debug_path, const char *code_path);
