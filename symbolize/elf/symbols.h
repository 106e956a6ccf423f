/* The functions of an ELF file as far as they are known without DWARF. Immutable once read. */
#pragma once

#include "core/base/spans.h"
#include "symbolize/elf/elf_file.h"

struct symbol {
	const char *name;
	uint64_t address, size;
	uint64_t section_end;
};

struct symbols {
	GArray *all;	   /* of struct symbol: those in code, by address, the best alias first */
	GArray *functions; /* of struct span, owned by a name, or by NULL if there is none */
	GStringChunk *own_names;   /* those that are in no file */
	bool marks_flow_sensitive; /* clang gave the code flow-sensitive discriminators */
};

/*
 * Reads .symtab, .dynsym, the PLT and .eh_frame. The first comes from `debug`, which may be `file`
 * itself, if it has one. The result must not outlive either.
 */
struct symbols *symbols_read(const struct elf_file *file, const struct elf_file *debug);
void symbols_free(struct symbols *symbols);

/* For code that has a list of names and no ELF file. `all` stays empty, and names are copied. */
struct symbols *symbols_new(void);
void symbols_add(struct symbols *symbols, const char *name, uint64_t start, uint64_t end);

/*
 * Returns a new table from a name to a GPtrArray of the struct symbol that agree with it up to the
 * first dot, as `f`, `f.cold` and `f.part.0` do.
 */
GHashTable *symbols_by_stem(const struct symbols *symbols);
