#include "symbolize/elf/relocatable.h"

#include "core/base/array.h"

/* Address 0 means discarded code to readers of DWARF, and a gap keeps sections' ends apart. */
enum {
	SECTION_GAP = 0x1000
};

void relocatable_place(Elf *elf)
{
	uint64_t address = SECTION_GAP;
	for (struct section section = {0}; section_next(elf, &section);) {
		if (!section_is_code(&section))
			continue;
		section.header.sh_addr = address;
		gelf_update_shdr(section.handle, &section.header);
		address += (section.header.sh_size / SECTION_GAP + 2) * SECTION_GAP;
	}
}

GArray *relocations_read(Elf *elf, const struct section *table, struct section *target)
{
	GArray *relocations = ARRAY_OF(struct relocation);
	struct section symbols, home;
	if (table->header.sh_type != SHT_RELA || !section_at(elf, table->header.sh_info, target) ||
	    !section_at(elf, table->header.sh_link, &symbols))
		return relocations;
	Elf_Data *entries = section_data(table), *symbol_entries = section_data(&symbols);
	GElf_Rela entry;
	GElf_Sym symbol;
	for (int i = 0; gelf_getrela(entries, i, &entry); i++) {
		if (!gelf_getsym(symbol_entries, GELF_R_SYM(entry.r_info), &symbol))
			continue;
		bool has_home = gelf_getshdr(elf_getscn(elf, symbol.st_shndx), &home.header);
		struct relocation relocation = {
			.offset = entry.r_offset,
			.type = GELF_R_TYPE(entry.r_info),
			.symbol_index = GELF_R_SYM(entry.r_info),
			.addend = entry.r_addend,
			.name = elf_strptr(elf, symbols.header.sh_link, symbol.st_name) ?: "",
			.home = symbol.st_shndx,
			.address = symbol.st_value + (has_home ? home.header.sh_addr : 0),
		};
		g_array_append_val(relocations, relocation);
	}
	return relocations;
}

/* 0 for the kinds that only describe variables. The numbers of the two machines do not overlap. */
static size_t absolute_size(uint32_t type)
{
	switch (type) {
	case R_X86_64_64:
	case R_AARCH64_ABS64:
		return 8;
	case R_X86_64_32:
	case R_AARCH64_ABS32:
		return 4;
	default:
		return 0;
	}
}

static void link_section(const struct section *section, const GArray *relocations)
{
	if (section->header.sh_flags & SHF_COMPRESSED)
		elf_compress(section->handle, 0, 0);
	Elf_Data *data = section_data(section);
	if (!data)
		return;
	ARRAY_FOREACH(struct relocation, relocation, relocations) {
		size_t size = absolute_size(relocation->type);
		uint64_t value = GUINT64_TO_LE(relocation->address + relocation->addend);
		if (relocation->offset < data->d_size && size <= data->d_size - relocation->offset)
			memcpy((char *)data->d_buf + relocation->offset, &value, size);
	}
}

void relocatable_link_dwarf(Elf *elf)
{
	for (struct section table = {0}, target = {0}; section_next(elf, &table);) {
		if (!g_str_has_prefix(table.name, ".rela.debug_"))
			continue;
		g_autoptr(GArray) relocations = relocations_read(elf, &table, &target);
		if (relocations->len)
			link_section(&target, relocations);
	}
}
