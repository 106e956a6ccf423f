#include "symbolize/elf/eh_frame.h"

#include "core/base/spans.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

enum {
	FORMAT_MASK = 0x0f, /* of a pointer encoding; the other bits say what it is relative to */
};

struct eh_frame {
	const struct elf_file *file;
	Elf_Data *data;
	uint64_t address;
	bool wants_lsda;
};

static uint64_t read_value(const struct elf_file *file, struct cursor *cursor, uint8_t encoding)
{
	switch (encoding & FORMAT_MASK) {
	case DW_EH_PE_absptr:
		return cursor_uint(cursor, file->header.e_ident[EI_CLASS] == ELFCLASS32 ? 4 : 8);
	case DW_EH_PE_uleb128:
		return cursor_uleb128(cursor);
	case DW_EH_PE_udata4:
		return cursor_u32(cursor);
	case DW_EH_PE_sdata4:
		return (int32_t)cursor_u32(cursor);
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return cursor_u64(cursor);
	default: /* no compiler writes the others */
		cursor->overrun = true;
		return 0;
	}
}

/* Reads a value in one of the DW_EH_PE encodings, which lies at `address`. */
static uint64_t read_encoded(const struct elf_file *file, struct cursor *cursor, uint8_t encoding,
			     uint64_t address)
{
	uint64_t value = read_value(file, cursor, encoding);
	return value && (encoding & ~FORMAT_MASK) == DW_EH_PE_pcrel ? value + address : value;
}

static uint64_t read_pointer(const struct eh_frame *frames, struct cursor *cursor, uint8_t encoding)
{
	uint64_t address = frames->address + (cursor->at - (const uint8_t *)frames->data->d_buf);
	return read_encoded(frames->file, cursor, encoding, address);
}

struct cie_encodings {
	uint8_t address, lsda;
};

/* Those of the functions that share the CIE at `offset`. */
static struct cie_encodings read_encodings(const struct eh_frame *frames, Dwarf_Off offset)
{
	Dwarf_CFI_Entry entry;
	Dwarf_Off next;
	if (dwarf_next_cfi(frames->file->header.e_ident, frames->data, true, offset, &next,
			   &entry) ||
	    !dwarf_cfi_cie_p(&entry))
		return (struct cie_encodings){DW_EH_PE_omit, DW_EH_PE_omit};
	struct cie_encodings encodings = {DW_EH_PE_absptr, DW_EH_PE_omit};
	struct cursor data =
		cursor_over(entry.cie.augmentation_data, entry.cie.augmentation_data_size);
	for (const char *letter = entry.cie.augmentation; *letter; letter++) {
		if (*letter == 'R')
			encodings.address = cursor_u8(&data);
		if (*letter == 'L')
			encodings.lsda = cursor_u8(&data);
		if (*letter == 'P')
			read_value(frames->file, &data, cursor_u8(&data));
	}
	return encodings;
}

static void add_function(const struct eh_frame *frames, const Dwarf_FDE *entry, GArray *spans)
{
	struct cie_encodings encodings = read_encodings(frames, entry->CIE_pointer);
	struct cursor cursor = cursor_over(entry->start, entry->end - entry->start);
	uint64_t start = read_pointer(frames, &cursor, encodings.address);
	uint64_t size = read_value(frames->file, &cursor, encodings.address), table = 0;
	if (frames->wants_lsda && encodings.lsda != DW_EH_PE_omit && cursor_uleb128(&cursor))
		table = read_pointer(frames, &cursor, encodings.lsda);
	if (!cursor.overrun && (table || !frames->wants_lsda))
		spans_add(spans, start, start + size, (void *)(uintptr_t)table);
}

void eh_frame_add_functions(const struct elf_file *file, bool wants_lsda, GArray *spans)
{
	for (struct section section = {0}; section_next(file->elf, &section);) {
		if (!g_str_equal(section.name, ".eh_frame"))
			continue;
		struct eh_frame frames = {file, section_data(&section), section.header.sh_addr,
					  wants_lsda};
		Dwarf_CFI_Entry entry;
		for (Dwarf_Off at = 0, next;
		     frames.data &&
		     !dwarf_next_cfi(file->header.e_ident, frames.data, true, at, &next, &entry);
		     at = next)
			if (!dwarf_cfi_cie_p(&entry))
				add_function(&frames, &entry.fde, spans);
	}
}

struct landing_pads {
	const struct elf_file *file;
	GArray *functions; /* of struct span, each owned by the address of its LSDA */
	struct cursor tables;
	uint64_t address; /* of `tables` */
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
		eh_frame_add_functions(file, true, pads.functions);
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
			: read_encoded(pads->file, &table, base_encoding,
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
		uint64_t start = function->start + read_encoded(pads->file, &sites, encoding, 0);
		uint64_t size = read_encoded(pads->file, &sites, encoding, 0);
		uint64_t offset = read_encoded(pads->file, &sites, encoding, 0);
		cursor_uleb128(&sites); /* the action */
		*pad = base + offset;
		if (sites.overrun || address - start < size)
			return !sites.overrun && offset;
	}
	return false;
}
