#include "symbolize/elf/relocatable.h"

#include "core/base/array.h"

GArray *relocations_read(Elf *elf, const struct section *table, struct section *target)
{
	GArray *relocations = ARRAY_OF(struct relocation);
	struct section symbols;
	if (table->header.sh_type != SHT_RELA || !section_at(elf, table->header.sh_info, target) ||
	    !section_at(elf, table->header.sh_link, &symbols))
		return relocations;
	Elf_Data *entries = section_data(table), *symbol_entries = section_data(&symbols);
	GElf_Rela entry;
	GElf_Sym symbol;
	for (int i = 0; gelf_getrela(entries, i, &entry); i++) {
		if (!gelf_getsym(symbol_entries, GELF_R_SYM(entry.r_info), &symbol))
			continue;
		GElf_Shdr section = {0};
		gelf_getshdr(elf_getscn(elf, symbol.st_shndx), &section);
		struct relocation relocation = {
			.offset = entry.r_offset,
			.type = GELF_R_TYPE(entry.r_info),
			.symbol_index = GELF_R_SYM(entry.r_info),
			.addend = entry.r_addend,
			.name = elf_strptr(elf, symbols.header.sh_link, symbol.st_name) ?: "",
			.symbol_section = symbol.st_shndx,
			.address = symbol.st_value + section.sh_addr,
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
