/* Points a kernel module's branches at their targets, as the kernel's loader did. */
#pragma once

#include "symbolize/elf/elf_file.h"

/* An AArch64 branch that cannot reach its target goes through a stub. */
enum {
	STUB_SIZE = 12
};

/* Kernel code by offset. Files choose the offsets, so a small one can ask for much memory. */
struct code_buffer {
	uint8_t *bytes;
	size_t size;
	bool is_out_of_memory;
};

/* Pads with zeros so that it holds these bytes, and returns them; NULL if memory is short. */
uint8_t *code_buffer_at(struct code_buffer *code, uint64_t offset, uint64_t size);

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
			struct code_buffer *code);

/* The loader puts such a section elsewhere, and frees it once the module has started. */
static inline bool section_is_for_init(const struct section *section)
{
	return g_str_has_prefix(section->name, ".init");
}
