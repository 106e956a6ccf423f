#include "exporter/branches/extent.h"

#include "symbolize/elf_file.h"

enum {
	PROFGEN_PAGE_SIZE = 4096
};

/*
 * llvm-profgen 19 refuses a mapping that starts before the code's own page, as one does under QEMU
 * or with larger pages.
 */
static struct extent start_at_code(struct extent extent, const struct elf_file *file)
{
	if (!file || !file->code_segments->len)
		return extent;
	uint64_t code = g_array_index(file->code_segments, GElf_Phdr, 0).p_offset;
	uint64_t lead = code - code % PROFGEN_PAGE_SIZE - extent.offset;
	if (lead >= extent.size)
		return extent;
	return (struct extent){extent.start + lead, extent.size - lead, extent.offset + lead};
}

struct extent extent_for_readers(struct binaries *binaries, const struct mapping *mapping)
{
	struct extent extent = mapping->extent;
	/* The kernel's offset is the address of the symbol that ends its path. */
	if (g_str_has_prefix(mapping->module->path, "[kernel.kallsyms]"))
		extent.offset = extent.start - extent.offset;
	if (mapping->module->is_kernel)
		return extent;
	const struct binary *binary = binaries_find(binaries, mapping->module);
	return binary ? start_at_code(extent, binary_elf(binary)) : extent;
}
