/* Files that no linker has given addresses, as kernel modules are. */
#pragma once

#include "symbolize/elf/elf_file.h"

static inline bool relocatable_is_supported(const struct elf_file *file)
{
	return file->header.e_ident[EI_DATA] == ELFDATA2LSB &&
	       (file->header.e_machine == EM_AARCH64 || file->header.e_machine == EM_X86_64);
}

/* Applies the relocations of the DWARF sections. `elf` must come from elf_map_private. */
void relocatable_link_dwarf(Elf *elf);

struct relocation {
	uint64_t offset; /* in the section */
	uint32_t type, symbol_index;
	int64_t addend;
	const char *name;	 /* of the symbol */
	uint32_t symbol_section; /* an index; SHN_UNDEF if another file defines it */
	uint64_t address;	 /* of the symbol, if this file defines it */
};

/* Returns a new array of a RELA section's entries, and finds the section that they change. */
GArray *relocations_read(Elf *elf, const struct section *table, struct section *target);
