/* An ELF file's identity and layout. */
#pragma once

#include "core/profile/module.h"

#include <gelf.h>

struct elf_file {
	Elf *elf; /* for one thread at a time; the other fields never change */
	GElf_Ehdr header;
	struct build_id build_id;
	GArray *code_segments; /* of GElf_Phdr */
	const char *defect;    /* why it cannot supply code, to follow its path; or NULL */
};

/* Returns NULL if the file is not ELF. `fd` may be closed afterwards. */
struct elf_file *elf_file_new(int fd);
void elf_file_free(struct elf_file *file);

/* Convert between file offsets and link-time addresses, and fail outside the code. */
bool elf_file_address(const struct elf_file *file, uint64_t offset, uint64_t *address);
bool elf_file_offset(const struct elf_file *file, uint64_t address, uint64_t *offset);

/* A section, for `for (struct section s = {0}; section_next(elf, &s);)`. */
struct section {
	Elf_Scn *handle;
	GElf_Shdr header;
	const char *name; /* "" if unreadable */
};

bool section_next(Elf *elf, struct section *section);

/* Returns NULL if the file lacks the section's contents. */
Elf_Data *section_data(const struct section *section);
