#include "symbolize/eh_frame.h"

#include "core/base/cursor.h"
#include "symbolize/spans.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

enum {
	FORMAT_MASK = 0x0f, /* of a pointer encoding; the other bits say what it is relative to */
};

struct eh_frame {
	const unsigned char *ident;
	Elf_Data *data;
	uint64_t address;
};

static uint64_t read_value(const struct eh_frame *frames, struct cursor *cursor, uint8_t encoding)
{
	switch (encoding & FORMAT_MASK) {
	case DW_EH_PE_absptr:
		return cursor_uint(cursor, frames->ident[EI_CLASS] == ELFCLASS32 ? 4 : 8);
	case DW_EH_PE_udata4:
		return cursor_u32(cursor);
	case DW_EH_PE_sdata4:
		return (int32_t)cursor_u32(cursor);
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return cursor_u64(cursor);
	default: /* no linker can relocate the others */
		cursor->overrun = true;
		return 0;
	}
}

/* How the functions that share the common entry at `offset` encode their addresses. */
static uint8_t address_encoding(const struct eh_frame *frames, Dwarf_Off offset)
{
	Dwarf_CFI_Entry entry;
	Dwarf_Off next;
	if (dwarf_next_cfi(frames->ident, frames->data, true, offset, &next, &entry) ||
	    !dwarf_cfi_cie_p(&entry))
		return DW_EH_PE_omit;
	struct cursor data =
		cursor_over(entry.cie.augmentation_data, entry.cie.augmentation_data_size);
	for (const char *letter = entry.cie.augmentation; *letter; letter++) {
		if (*letter == 'R')
			return cursor_u8(&data);
		if (*letter == 'L')
			cursor_u8(&data);
		if (*letter == 'P')
			read_value(frames, &data, cursor_u8(&data));
	}
	return DW_EH_PE_absptr;
}

static void add_function(const struct eh_frame *frames, const Dwarf_FDE *entry, GArray *spans)
{
	uint8_t encoding = address_encoding(frames, entry->CIE_pointer);
	struct cursor cursor = cursor_over(entry->start, entry->end - entry->start);
	uint64_t start = read_value(frames, &cursor, encoding);
	uint64_t size = read_value(frames, &cursor, encoding);
	if ((encoding & ~FORMAT_MASK) == DW_EH_PE_pcrel)
		start += frames->address + (entry->start - (const uint8_t *)frames->data->d_buf);
	if (!cursor.overrun)
		spans_add(spans, start, start + size, NULL);
}

static void add_functions(const struct eh_frame *frames, GArray *spans)
{
	Dwarf_CFI_Entry entry;
	for (Dwarf_Off at = 0, next;
	     !dwarf_next_cfi(frames->ident, frames->data, true, at, &next, &entry); at = next)
		if (!dwarf_cfi_cie_p(&entry))
			add_function(frames, &entry.fde, spans);
}

void eh_frame_add_functions(const struct elf_file *file, GArray *spans)
{
	for (struct section section = {0}; section_next(file->elf, &section);) {
		if (!g_str_equal(section.name, ".eh_frame"))
			continue;
		struct eh_frame frames = {file->header.e_ident, section_data(&section),
					  section.header.sh_addr};
		if (frames.data)
			add_functions(&frames, spans);
	}
}
