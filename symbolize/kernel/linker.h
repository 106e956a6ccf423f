/* Points a kernel module's branches at their targets, as the kernel's loader did. */
#pragma once

#include "symbolize/elf/elf_file.h"

/* An AArch64 branch that cannot reach its target goes through a stub. */
enum {
	STUB_SIZE = 12
};

struct linking {
	uint64_t base;	/* the module's address */
	uint64_t stubs; /* the offset of their table */

	/* The address of a function outside the module, or 0. */
	uint64_t (*find)(void *self, const char *name);
	void *self;
};

/* How many stubs the loader makes room for. */
size_t linker_count_stubs(const struct elf_file *file);

/*
 * Changes the code of a laid-out file. Other instructions stay as they are, since no trace depends
 * on their operands. Branches to a function that is not found lead to the end of the code; returns
 * the name of the first, or NULL.
 */
const char *linker_link(const struct elf_file *file, const struct linking *linking,
			GByteArray *code);

/* The loader puts such a section elsewhere, and frees it once the module has started. */
static inline bool section_is_for_init(const struct section *section)
{
	return g_str_has_prefix(section->name, ".init");
}

/* Pads with zeros up to `size`. */
static inline void code_grow(GByteArray *code, size_t size)
{
	size_t before = code->len;
	if (size > before)
		memset(g_byte_array_set_size(code, size)->data + before, 0, size - before);
}
