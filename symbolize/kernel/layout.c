#include "symbolize/kernel/layout.h"

#include "core/base/array.h"
#include "core/profile/kinds.h"

enum {
	STUB_TABLE_ALIGNMENT = 64,
	MAX_PADDING = 1 << 26,
};

struct defined_symbol {
	const char *name;
	uint64_t address;
	uint32_t section;
	bool is_global;
};

static GArray *read_definitions(const struct elf_file *file)
{
	GArray *definitions = ARRAY_OF(struct defined_symbol);
	for (struct section table = {0}; section_next(file->elf, &table);) {
		Elf_Data *data = table.header.sh_type == SHT_SYMTAB ? section_data(&table) : NULL;
		GElf_Sym entry;
		GElf_Shdr holder;
		for (int i = 0; gelf_getsym(data, i, &entry); i++) {
			struct defined_symbol definition = {
				elf_strptr(file->elf, table.header.sh_link, entry.st_name) ?: "",
				entry.st_value, entry.st_shndx,
				GELF_ST_BIND(entry.st_info) != STB_LOCAL};
			if (file->header.e_type == ET_REL &&
			    gelf_getshdr(elf_getscn(file->elf, entry.st_shndx), &holder))
				definition.address += holder.sh_addr;
			if (entry.st_shndx != SHN_UNDEF && *definition.name)
				g_array_append_val(definitions, definition);
		}
	}
	return definitions;
}

static bool find_symbol(const struct elf_file *file, const char *name, uint64_t *address)
{
	g_autoptr(GArray) definitions = read_definitions(file);
	ARRAY_FOREACH(struct defined_symbol, definition, definitions) {
		if (g_str_equal(definition->name, name)) {
			*address = definition->address;
			return true;
		}
	}
	return false;
}

/* Without symbols: _stext begins .text, and _text the first code, which may come earlier. */
static bool find_by_section(const struct elf_file *file, const char *name, uint64_t *address)
{
	bool wants_first = !*name || g_str_equal(name, "_text");
	for (struct section section = {0}; section_next(file->elf, &section);) {
		*address = section.header.sh_addr - (*name ? 0 : section.header.sh_offset);
		if (wants_first ? section_is_code(&section)
				: g_str_equal(name, "_stext") && g_str_equal(section.name, ".text"))
			return true;
	}
	return false;
}

/* Only padding makes code take more room in memory than its file has. */
static bool is_plausible(const struct elf_file *file, uint64_t offset)
{
	return offset < MIN(file->size + MAX_PADDING, MAX_KERNEL_SIZE);
}

static void add_segment(struct elf_file *file, uint64_t address, uint64_t size, uint64_t offset)
{
	GElf_Phdr segment = {.p_offset = offset, .p_vaddr = address, .p_filesz = size};
	if (is_plausible(file, offset) && size < MAX_KERNEL_SIZE - offset)
		g_array_append_val(file->code_segments, segment);
}

bool layout_kernel(struct elf_file *file, const char *symbol)
{
	uint64_t origin;
	if (!find_symbol(file, symbol, &origin) && !find_by_section(file, symbol, &origin))
		return false;
	g_array_set_size(file->code_segments, 0);
	for (struct section section = {0}; section_next(file->elf, &section);) {
		uint64_t start = MAX(section.header.sh_addr, origin);
		uint64_t end = section.header.sh_addr + section.header.sh_size;
		if (section_is_code(&section) && start < end)
			add_segment(file, start, end - start, start - origin);
	}
	return true;
}

uint64_t layout_kernel_offset(const struct elf_file *file, const char *symbol)
{
	uint64_t address;
	if (!file->code_segments->len || !find_symbol(file, symbol, &address))
		return 0;
	const GElf_Phdr *first = &g_array_index(file->code_segments, GElf_Phdr, 0);
	return address - first->p_vaddr + first->p_offset;
}

/* Returns a new table of the sections' offsets, by index, for those with a function in `listed`. */
static GHashTable *listed_sections(const struct elf_file *file, GHashTable *listed)
{
	GHashTable *offsets = g_hash_table_new(NULL, NULL);
	g_autoptr(GArray) definitions = read_definitions(file);
	ARRAY_FOREACH(struct defined_symbol, definition, definitions) {
		struct section holder;
		uint64_t offset;
		if (offset_by_name(listed, definition->name, &offset) &&
		    section_at(file->elf, definition->section, &holder))
			g_hash_table_insert(offsets, holder.handle,
					    GSIZE_TO_POINTER(offset - (definition->address -
								       holder.header.sh_addr)));
	}
	return offsets;
}

/* These sections hold one byte in the file, and the loader makes room in them. */
static void size_for_stubs(const struct elf_file *file, struct section *section)
{
	if (file->header.e_machine != EM_AARCH64)
		return;
	if (g_str_equal(section->name, ".plt")) {
		section->header.sh_flags |= SHF_ALLOC | SHF_EXECINSTR;
		section->header.sh_addralign = STUB_TABLE_ALIGNMENT;
		section->header.sh_size = (linker_count_stubs(file) + 1) * STUB_SIZE;
	} else if (g_str_equal(section->name, ".text.ftrace_trampoline")) {
		section->header.sh_addralign = 4;
		section->header.sh_size = STUB_SIZE;
	}
}

uint64_t layout_module(struct elf_file *file, GHashTable *listed)
{
	g_autoptr(GHashTable) known = listed_sections(file, listed);
	uint64_t offset = 0, stubs = 0;
	for (struct section section = {0}; section_next(file->elf, &section);) {
		uint64_t size_in_file = section.header.sh_size;
		size_for_stubs(file, &section);
		if (!section_is_code(&section) || section_is_for_init(&section))
			continue;
		void *listed_offset;
		offset += -offset % MAX(section.header.sh_addralign, 1);
		if (g_hash_table_lookup_extended(known, section.handle, NULL, &listed_offset))
			offset = GPOINTER_TO_SIZE(listed_offset);
		if (g_str_equal(section.name, ".plt"))
			stubs = is_plausible(file, offset) ? offset : 0;
		else
			add_segment(file, section.header.sh_addr, size_in_file, offset);
		offset += section.header.sh_size;
	}
	return stubs;
}

static void copy_section(const struct elf_file *file, const struct section *section,
			 struct code_buffer *code)
{
	Elf_Data *data = section_is_code(section) ? section_data(section) : NULL;
	ARRAY_FOREACH(GElf_Phdr, segment, file->code_segments) {
		uint64_t skipped = segment->p_vaddr - section->header.sh_addr;
		if (!data || skipped >= data->d_size)
			continue;
		size_t size = MIN(segment->p_filesz, data->d_size - skipped);
		uint8_t *bytes = code_buffer_at(code, segment->p_offset, size);
		if (bytes)
			memcpy(bytes, (const char *)data->d_buf + skipped, size);
	}
}

struct code_buffer layout_copy_code(const struct elf_file *file)
{
	struct code_buffer code = {0};
	for (struct section section = {0}; section_next(file->elf, &section);)
		copy_section(file, &section, &code);
	return code;
}

GHashTable *layout_exports(const struct elf_file *file, const struct elf_file *debug)
{
	GHashTable *exports = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GArray) definitions =
		read_definitions(elf_file_section(file, ".symtab").left ? file : debug);
	uint64_t offset;
	ARRAY_FOREACH(struct defined_symbol, definition, definitions)
		if (definition->is_global && elf_file_offset(file, definition->address, &offset))
			g_hash_table_insert(exports, (void *)definition->name,
					    GSIZE_TO_POINTER(offset));
	return exports;
}
