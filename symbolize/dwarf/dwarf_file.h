/*
 * libdw's handle on a file, whose sections we decompress and, in a kernel module, relocate. libelf
 * 0.188 knows no zstd, and takes three times as long as libdeflate to inflate.
 */
#pragma once

#include "symbolize/elf/elf_file.h"

#include <elfutils/libdw.h>
#include <glib.h>

struct dwarf_file {
	Dwarf *dwarf;
	Elf *elf; /* a private copy, in which sections are decompressed in place */
	GPtrArray *buffers;
	uint64_t unpacked_size; /* of those together */
	struct cursor addresses, ranges, range_lists;
};

/* Reads the file that `source` opened, whatever has its name now. NULL without readable DWARF. */
struct dwarf_file *dwarf_file_open(const struct elf_file *source);

/* Likewise for a .dwo or .dwp file, of which only `elf` is set. */
struct dwarf_file *dwarf_file_open_sections(const struct elf_file *source);
void dwarf_file_free(struct dwarf_file *file);
