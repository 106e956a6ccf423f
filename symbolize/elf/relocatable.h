/* Files that no linker has given addresses, as kernel modules are. */
#pragma once

#include "symbolize/elf/elf_file.h"

/* Gives each section of code an address: the same in a stripped file as in its debug file. */
void relocatable_place(Elf *elf);

/* Points the DWARF of a placed file at those addresses. The file must be a private copy. */
void relocatable_link_dwarf(Elf *elf);

struct relocation {
	uint64_t offset; /* in the section */
	uint32_t type, symbol_index;
	int64_t addend;
	const char *name; /* of the symbol */
	uint32_t home;	  /* the index of its section; SHN_UNDEF if another file defines it */
	uint64_t address; /* of the symbol, if this file defines it */
};

/* Returns a new array of a RELA section's entries, and finds the section that they change. */
GArray *relocations_read(Elf *elf, const struct section *table, struct section *target);
