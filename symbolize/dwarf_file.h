/* libdw's handle on a file, whose sections we decompress and, in a kernel module, relocate. */
#pragma once

#include <elfutils/libdw.h>
#include <glib.h>

struct dwarf_file {
	Dwarf *dwarf;
	Elf *elf; /* a private copy, in which sections are decompressed in place */
	GPtrArray *buffers;
};

/* Returns NULL if the file has no readable DWARF. */
struct dwarf_file *dwarf_file_open(const char *path);
void dwarf_file_free(struct dwarf_file *file);
