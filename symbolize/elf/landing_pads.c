#include "symbolize/elf/landing_pads.h"

#include "symbolize/elf/eh_frame.h"
#include "symbolize/elf/spans.h"

#include <dwarf.h>

struct landing_pads {
	const struct elf_file *file;
	GArray *functions; /* of struct span, each owned by the address of its table */
	struct cursor tables;
	uint64_t address; /* of those */
};

struct landing_pads *landing_pads_read(const struct elf_file *file)
{
	struct landing_pads pads = {.file = file, .functions = ARRAY_OF(struct span)};
	for (struct section section = {0}; section_next(file->elf, &section);) {
		if (g_str_equal(section.name, ".gcc_except_table")) {
			pads.tables = section_bytes(&section);
			pads.address = section.header.sh_addr;
		}
	}
	if (pads.tables.left)
		eh_frame_add_handlers(file, pads.functions);
	spans_sort(pads.functions);
	return g_memdup2(&pads, sizeof(pads));
}

void landing_pads_free(struct landing_pads *pads)
{
	g_array_unref(pads->functions);
	g_free(pads);
}

/* Returns the call sites, and sets their encoding and what their pads are relative to. */
static struct cursor read_header(const struct landing_pads *pads, const struct span *function,
				 uint8_t *encoding, uint64_t *base)
{
	struct cursor table = pads->tables;
	cursor_take(&table, (uintptr_t)function->owner - pads->address);
	uint8_t base_encoding = cursor_u8(&table);
	*base = base_encoding == DW_EH_PE_omit
			? function->start
			: eh_frame_pointer(pads->file, &table, base_encoding,
					   pads->address + (pads->tables.left - table.left));
	if (cursor_u8(&table) != DW_EH_PE_omit)
		cursor_uleb128(&table); /* where the types lie */
	*encoding = cursor_u8(&table);
	return cursor_part(&table, cursor_uleb128(&table));
}

bool landing_pads_find(const struct landing_pads *pads, uint64_t address, uint64_t *pad)
{
	const struct span *function = spans_find(pads->functions, address);
	if (!function)
		return false;
	uint8_t encoding;
	uint64_t base;
	for (struct cursor sites = read_header(pads, function, &encoding, &base); sites.left;) {
		uint64_t start =
			function->start + eh_frame_pointer(pads->file, &sites, encoding, 0);
		uint64_t size = eh_frame_pointer(pads->file, &sites, encoding, 0);
		uint64_t offset = eh_frame_pointer(pads->file, &sites, encoding, 0);
		cursor_uleb128(&sites); /* the action */
		*pad = base + offset;
		if (sites.overrun || address - start < size)
			return !sites.overrun && offset;
	}
	return false;
}
