/*
 * Where the code of a vmlinux or a .ko lies in memory. Laying a file out replaces its
 * `code_segments`, whose offsets are then those of core/profile/kinds.h.
 */
#pragma once

#include "symbolize/kernel/linker.h"

/* Gives `symbol` offset 0, or fails if the file does not show it. "" keeps file offsets. */
bool layout_kernel(struct elf_file *file, const char *symbol);

/*
 * Follows the kernel's loader. How much room that leaves for AArch64's stubs depends on the
 * kernel's build and on the CPU, so the offsets of functions in `listed`, a table by name or NULL,
 * take precedence. Returns the offset of the stubs' table, or 0.
 */
uint64_t layout_module(struct elf_file *file, GHashTable *listed);

/* Returns a copy of a laid-out file's code, by offset. The caller frees its bytes. */
struct code_buffer layout_copy_code(const struct elf_file *file);

/* Returns a new table of the offsets of its global functions, by name. */
GHashTable *layout_exports(const struct elf_file *file, const struct elf_file *debug);

/* The offset of any symbol of a kernel that is laid out, or 0. */
uint64_t layout_kernel_offset(const struct elf_file *file, const char *symbol);

static inline bool offset_by_name(GHashTable *table, const char *name, uint64_t *offset)
{
	void *value = NULL;
	bool found = table && g_hash_table_lookup_extended(table, name, NULL, &value);
	*offset = GPOINTER_TO_SIZE(value);
	return found;
}
