#include "symbolize/elf/eh_frame.h"

#include "core/base/cursor.h"
#include "symbolize/elf/spans.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

enum {
	FORMAT_MASK = 0x0f, /* of a pointer encoding; the other bits say what it is relative to */
};

struct eh_frame {
	const struct elf_file *file;
	Elf_Data *data;
	uint64_t address;
	bool wants_handlers;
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

uint64_t eh_frame_pointer(const struct elf_file *file, struct cursor *cursor, uint8_t encoding,
			  uint64_t address)
{
	uint64_t value = read_value(file, cursor, encoding);
	return value && (encoding & ~FORMAT_MASK) == DW_EH_PE_pcrel ? value + address : value;
}

static uint64_t read_pointer(const struct eh_frame *frames, struct cursor *cursor, uint8_t encoding)
{
	uint64_t address = frames->address + (cursor->at - (const uint8_t *)frames->data->d_buf);
	return eh_frame_pointer(frames->file, cursor, encoding, address);
}

struct encodings {
	uint8_t address, table;
};

/* Those of the functions that share the common entry at `offset`. */
static struct encodings read_encodings(const struct eh_frame *frames, Dwarf_Off offset)
{
	Dwarf_CFI_Entry entry;
	Dwarf_Off next;
	if (dwarf_next_cfi(frames->file->header.e_ident, frames->data, true, offset, &next,
			   &entry) ||
	    !dwarf_cfi_cie_p(&entry))
		return (struct encodings){DW_EH_PE_omit, DW_EH_PE_omit};
	struct encodings encodings = {DW_EH_PE_absptr, DW_EH_PE_omit};
	struct cursor data =
		cursor_over(entry.cie.augmentation_data, entry.cie.augmentation_data_size);
	for (const char *letter = entry.cie.augmentation; *letter; letter++) {
		if (*letter == 'R')
			encodings.address = cursor_u8(&data);
		if (*letter == 'L')
			encodings.table = cursor_u8(&data);
		if (*letter == 'P')
			read_value(frames->file, &data, cursor_u8(&data));
	}
	return encodings;
}

static void add_function(const struct eh_frame *frames, const Dwarf_FDE *entry, GArray *spans)
{
	struct encodings encodings = read_encodings(frames, entry->CIE_pointer);
	struct cursor cursor = cursor_over(entry->start, entry->end - entry->start);
	uint64_t start = read_pointer(frames, &cursor, encodings.address);
	uint64_t size = read_value(frames->file, &cursor, encodings.address), table = 0;
	if (frames->wants_handlers && encodings.table != DW_EH_PE_omit && cursor_uleb128(&cursor))
		table = read_pointer(frames, &cursor, encodings.table);
	if (!cursor.overrun && (table || !frames->wants_handlers))
		spans_add(spans, start, start + size, (void *)(uintptr_t)table);
}

static void add_functions(const struct elf_file *file, bool wants_handlers, GArray *spans)
{
	for (struct section section = {0}; section_next(file->elf, &section);) {
		if (!g_str_equal(section.name, ".eh_frame"))
			continue;
		struct eh_frame frames = {file, section_data(&section), section.header.sh_addr,
					  wants_handlers};
		Dwarf_CFI_Entry entry;
		for (Dwarf_Off at = 0, next;
		     frames.data &&
		     !dwarf_next_cfi(file->header.e_ident, frames.data, true, at, &next, &entry);
		     at = next)
			if (!dwarf_cfi_cie_p(&entry))
				add_function(&frames, &entry.fde, spans);
	}
}

void eh_frame_add_functions(const struct elf_file *file, GArray *spans)
{
	add_functions(file, false, spans);
}

void eh_frame_add_handlers(const struct elf_file *file, GArray *spans)
{
	add_functions(file, true, spans);
}
