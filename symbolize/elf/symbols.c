#include "symbolize/elf/symbols.h"

#include "core/base/table.h"
#include "symbolize/elf/eh_frame.h"

#include <string.h>

#define A64_BTI_C 0xd503245f
#define A64_BR_X17 0xd61f0220
#define X86_ENDBR64 0xfa1e0ff3
#define X86_BND_PREFIX 0xf2
#define X86_JMP_RIP_RELATIVE 0x25ff

static bool may_name_function(const GElf_Sym *symbol, const char *name)
{
	if (!name || !*name || symbol->st_shndx >= SHN_LORESERVE)
		return false;
	unsigned type = GELF_ST_TYPE(symbol->st_info);
	/* Assembly often leaves out the type. Arm's $x and $d only mark code and data. */
	if (type == STT_NOTYPE)
		return *name != '$' && *name != '.';
	return type == STT_FUNC || type == STT_GNU_IFUNC;
}

static void read_table(const struct elf_file *file, const struct section *table,
		       struct symbols *symbols)
{
	Elf_Data *data = section_data(table);
	GElf_Sym entry;
	for (int i = 0; gelf_getsym(data, i, &entry); i++) {
		const char *name = elf_strptr(file->elf, table->header.sh_link, entry.st_name);
		if (!g_strcmp0(name, "__llvm_fs_discriminator__"))
			symbols->marks_flow_sensitive = true;
		GElf_Shdr section;
		if (!may_name_function(&entry, name) ||
		    !gelf_getshdr(elf_getscn(file->elf, entry.st_shndx), &section) ||
		    !(section.sh_flags & SHF_EXECINSTR))
			continue;
		uint64_t thumb_bit = file->header.e_machine == EM_ARM;
		uint64_t base = file->header.e_type == ET_REL ? section.sh_addr : 0;
		struct symbol symbol = {name, base + (entry.st_value & ~thumb_bit), entry.st_size,
					section.sh_addr + section.sh_size};
		if (symbol.address >= section.sh_addr && symbol.address < symbol.section_end)
			g_array_append_val(symbols->all, symbol);
	}
}

/* Among aliases, people know `free` better than `__libc_free` or `cfree`. */
static int by_address_then_preference(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;
	return COMPARE(a->address, b->address) ?: COMPARE(b->size, a->size) ?:
	       COMPARE(strspn(a->name, "_"), strspn(b->name, "_")) ?:
	       COMPARE(strlen(a->name), strlen(b->name)) ?: strcmp(a->name, b->name);
}

static int by_address(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;
	return COMPARE(a->address, b->address);
}

static const char *name_at(GArray *all, uint64_t address)
{
	unsigned index;
	if (!g_array_binary_search(all, &(struct symbol){.address = address}, by_address, &index))
		return NULL;
	while (index && g_array_index(all, struct symbol, index - 1).address == address)
		index--;
	return g_array_index(all, struct symbol, index).name;
}

/*
 * Adds the function that a symbol starts. One without a size reaches to `limit` at most, and is a
 * mere label if it lies inside another function.
 */
static void add_symbol(GArray *named, const struct symbol *symbol, uint64_t limit,
		       const GArray *fdes)
{
	uint64_t end = symbol->address + symbol->size;
	if (!symbol->size) {
		const struct span *around = spans_find(fdes, symbol->address);
		if (around && around->start < symbol->address)
			return;
		end = around ? around->end : limit;
	}
	spans_add(named, symbol->address, end, (void *)symbol->name);
}

/* The start of the first span at or after `*next` that lies beyond `address`. */
static uint64_t next_start(const GArray *spans, size_t *next, uint64_t address)
{
	while (*next < spans->len && g_array_index(spans, struct span, *next).start <= address)
		++*next;
	return *next < spans->len ? g_array_index(spans, struct span, *next).start : UINT64_MAX;
}

static void add_symbols(GArray *named, const GArray *all, const GArray *fdes)
{
	const struct symbol *symbols = (const struct symbol *)all->data;
	uint64_t covered = 0;
	for (size_t i = 0, next, next_fde = 0; i < all->len; i = next) {
		const struct symbol *symbol = &symbols[i];
		for (next = i + 1; next < all->len && symbols[next].address == symbol->address;)
			next++;
		uint64_t limit = next_start(fdes, &next_fde, symbol->address);
		limit = MIN(limit, symbol->section_end);
		if (next < all->len)
			limit = MIN(limit, symbols[next].address);
		if (symbol->size || symbol->address >= covered)
			add_symbol(named, symbol, limit, fdes);
		covered = MAX(covered, symbol->address + symbol->size);
	}
}

/* A PLT stub, by the GOT slot that it jumps through: its index in the array of functions. */
DEFINE_TABLE(stub_indexes, uint64_t, slot, size_t index);

struct plt {
	struct symbols *symbols;
	struct stub_indexes by_slot;
	int64_t name_budget; /* in bytes, as many stubs can share one long name */
};

static void add_stub(struct plt *plt, uint64_t start, uint64_t end, uint64_t slot)
{
	if (start < end)
		stub_indexes_get(&plt->by_slot, slot)->index = plt->symbols->functions->len;
	spans_add(plt->symbols->functions, start, end, NULL);
}

static uint64_t a64_adrp_page(uint32_t opcode, uint64_t address)
{
	uint64_t pages = bit_field(opcode, 23, 5) << 2 | bit_field(opcode, 30, 29);
	uint64_t sign = UINT64_C(1) << 20;
	return ((address >> 12) + (pages ^ sign) - sign) << 12;
}

/* [bti c;] adrp x16, page; ldr x17, [x16, offset]; ...; br x17 */
static void find_a64_stubs(struct plt *plt, const struct section *section, struct cursor code)
{
	uint64_t start = 0, slot = 0, address = section->header.sh_addr;
	for (uint32_t previous = 0, opcode; code.left >= 4; previous = opcode, address += 4) {
		opcode = cursor_u32(&code);
		if ((opcode & 0x9f00001f) == 0x90000010) {
			start = previous == A64_BTI_C ? address - 4 : address;
			slot = a64_adrp_page(opcode, address);
		} else if ((opcode & 0xffc003ff) == 0xf9400211) {
			slot += bit_field(opcode, 21, 10) * 8;
		} else if (opcode == A64_BR_X17) {
			add_stub(plt, start, address + 4, slot);
		}
	}
}

/* [endbr64;] [bnd] jmp *slot(%rip); ... */
static void find_x86_stubs(struct plt *plt, const struct section *section, struct cursor code)
{
	size_t size = section->header.sh_entsize == 8 ? 8 : 16;
	for (uint64_t start = section->header.sh_addr; code.left >= size; start += size) {
		struct cursor stub = cursor_over(cursor_take(&code, size), size);
		if (load_u32(stub.at) == X86_ENDBR64)
			cursor_u32(&stub);
		if (*stub.at == X86_BND_PREFIX)
			cursor_u8(&stub);
		if (cursor_u16(&stub) != X86_JMP_RIP_RELATIVE)
			continue;
		int32_t displacement = cursor_u32(&stub);
		add_stub(plt, start, start + size, start + size - stub.left + displacement);
	}
}

/* A relocation without a symbol has the address of an indirect function's resolver. */
static void name_stubs(struct plt *plt, Elf *elf, const struct section *relocations)
{
	struct section dynsym = {0};
	section_at(elf, relocations->header.sh_link, &dynsym);
	Elf_Data *data = section_data(relocations);
	GElf_Rela entry;
	GElf_Sym symbol;
	for (int i = 0; gelf_getrela(data, i, &entry); i++) {
		const struct stub_indexes_entry *stub =
			stub_indexes_find(&plt->by_slot, entry.r_offset);
		if (!stub)
			continue;
		const char *target = NULL;
		if (!GELF_R_SYM(entry.r_info))
			target = name_at(plt->symbols->all, entry.r_addend);
		else if (gelf_getsym(section_data(&dynsym), GELF_R_SYM(entry.r_info), &symbol))
			target = elf_strptr(elf, dynsym.header.sh_link, symbol.st_name);
		if (!target || plt->name_budget < 0)
			continue;
		plt->name_budget -= strlen(target);
		g_autofree char *name = g_strconcat(target, "@plt", NULL);
		g_array_index(plt->symbols->functions, struct span, stub->index).owner =
			g_string_chunk_insert(plt->symbols->own_names, name);
	}
}

/*
 * PLT stubs have no symbols. Each jumps through a slot, whose relocation names the target. Decoding
 * the jump works with every linker's layout, which counting stubs does not.
 */
static void add_stubs(struct symbols *symbols, const struct elf_file *file)
{
	struct plt plt = {symbols, .name_budget = file->size};
	stub_indexes_init(&plt.by_slot);
	for (struct section section = {0}; section_next(file->elf, &section);) {
		bool is_plt = g_str_has_prefix(section.name, ".plt") ||
			      g_str_equal(section.name, ".iplt");
		if (is_plt && file->header.e_machine == EM_AARCH64)
			find_a64_stubs(&plt, &section, section_bytes(&section));
		if (is_plt && file->header.e_machine == EM_X86_64)
			find_x86_stubs(&plt, &section, section_bytes(&section));
	}
	for (struct section section = {0}; section_next(file->elf, &section);)
		if (section.header.sh_type == SHT_RELA && (section.header.sh_flags & SHF_ALLOC))
			name_stubs(&plt, file->elf, &section);
	stub_indexes_clear(&plt.by_slot);
}

/* Adds the functions of .eh_frame that no symbol covers. */
static void add_nameless(GArray *functions, const GArray *fdes)
{
	g_autoptr(GArray) named = g_array_copy(functions);
	spans_sort(named);
	ARRAY_FOREACH(struct span, span, fdes)
		if (!spans_find(named, span->start))
			spans_add(functions, span->start, span->end, NULL);
}

static void read_tables(const struct elf_file *file, unsigned type, struct symbols *symbols)
{
	for (struct section section = {0}; section_next(file->elf, &section);)
		if (section.header.sh_type == type)
			read_table(file, &section, symbols);
}

struct symbols *symbols_new(void)
{
	struct symbols *symbols = g_new(struct symbols, 1);
	*symbols = (struct symbols){ARRAY_OF(struct symbol), ARRAY_OF(struct span),
				    g_string_chunk_new(4096), false};
	return symbols;
}

void symbols_add(struct symbols *symbols, const char *name, uint64_t start, uint64_t end)
{
	spans_add(symbols->functions, start, end, g_string_chunk_insert(symbols->own_names, name));
}

struct symbols *symbols_read(const struct elf_file *file, const struct elf_file *debug)
{
	struct symbols *symbols = symbols_new();
	bool is_linked = file->header.e_type != ET_REL;
	read_tables(file, SHT_DYNSYM, symbols);
	read_tables(elf_file_section(debug, ".symtab").left ? debug : file, SHT_SYMTAB, symbols);
	g_array_sort(symbols->all, by_address_then_preference);

	g_autoptr(GArray) fdes = ARRAY_OF(struct span);
	if (is_linked)
		eh_frame_add_functions(file, false, fdes);
	spans_sort(fdes);

	add_symbols(symbols->functions, symbols->all, fdes);
	if (is_linked)
		add_stubs(symbols, file);
	add_nameless(symbols->functions, fdes);
	spans_sort(symbols->functions);
	return symbols;
}

void symbols_free(struct symbols *symbols)
{
	g_array_unref(symbols->all);
	g_array_unref(symbols->functions);
	g_string_chunk_free(symbols->own_names);
	g_free(symbols);
}

static unsigned stem_hash(const void *name)
{
	unsigned hash = 0;
	for (const char *letter = name; *letter && *letter != '.'; letter++)
		hash = hash * 33 + *letter;
	return hash;
}

static int stem_equal(const void *a, const void *b)
{
	size_t length = strcspn(a, ".");
	return length == strcspn(b, ".") && !memcmp(a, b, length);
}

GHashTable *symbols_by_stem(const struct symbols *symbols)
{
	GHashTable *stems = g_hash_table_new_full(stem_hash, stem_equal, NULL,
						  (GDestroyNotify)g_ptr_array_unref);
	ARRAY_FOREACH(struct symbol, symbol, symbols->all) {
		GPtrArray *variants = g_hash_table_lookup(stems, symbol->name);
		if (!variants) {
			variants = g_ptr_array_new();
			g_hash_table_insert(stems, (void *)symbol->name, variants);
		}
		g_ptr_array_add(variants, symbol);
	}
	return stems;
}
