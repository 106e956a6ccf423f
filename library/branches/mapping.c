#include "library/branches/mapping.h"

#include "core/profile/kinds.h"
#include "symbolize/elf/elf_file.h"

enum {
	PROFGEN_PAGE_SIZE = 4096
};

/*
 * llvm-profgen 19 refuses a mapping that starts before the code's own page, as one does under QEMU
 * or with larger pages.
 */
static void start_at_code(struct perf_mapping *mapping, const struct binary *binary)
{
	const struct elf_file *file = binary ? binary_elf(binary) : NULL;
	if (!file || !file->code_segments->len)
		return;
	uint64_t code = g_array_index(file->code_segments, GElf_Phdr, 0).p_offset;
	uint64_t lead = code - code % PROFGEN_PAGE_SIZE - mapping->offset;
	if (lead >= mapping->size)
		return;
	mapping->start += lead;
	mapping->size -= lead;
	mapping->offset += lead;
}

struct perf_mapping mapping_for_readers(struct binaries *binaries, const struct mapping *mapping)
{
	const struct extent *extent = &mapping->extent;
	const struct module *module = mapping->module;
	struct perf_mapping result = {extent->start,
				      extent->size,
				      extent->offset,
				      module->path,
				      module->build_id,
				      module->is_kernel,
				      .code_digest = module->code_digest};
	enum module_kind kind = module_kind(module);
	if (kind == MODULE_FILE)
		start_at_code(&result, binaries_find(binaries, module));
	else if (kind == MODULE_JIT)
		result.path = "//anon";
	else if (kind == MODULE_KERNEL) /* the address of the symbol that ends its path */
		result.offset = extent->start - extent->offset;
	return result;
}
