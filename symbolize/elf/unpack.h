/* ELF files that are compressed as a whole, as distributions ship kernel modules. */
#pragma once

#include <libelf.h>
#include <stdbool.h>

/*
 * As elf_begin with a private mapping, but decompresses a file whose name ends in .gz, .xz or .zst.
 * The descriptor stays the caller's.
 */
Elf *unpack_elf(const char *path, int fd);

/* Lets the descriptor be closed. False if that would lose part of the file. */
static inline bool elf_detach(Elf *elf)
{
	size_t size;
	bool is_in_memory = elf_rawfile(elf, &size);
	elf_cntl(elf, ELF_C_FDDONE);
	return is_in_memory;
}
