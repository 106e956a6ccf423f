/*
 * A stub jumps through a slot, and the slot's relocation names the target. Decoding the jump works
 * with every linker's layout, which counting stubs does not.
 */
#include "symbolize/elf/plt.h"

#include "core/base/array.h"
#include "core/base/cursor.h"
#include "core/base/table.h"

#define A64_BTI_C 0xd503245f
#define A64_BR_X17 0xd61f0220
#define X86_ENDBR64 0xfa1e0ff3
#define X86_BND_PREFIX 0xf2
#define X86_JMP_RIP_RELATIVE 0x25ff

DEFINE_TABLE(stub_indexes, uint64_t, slot, size_t index);

/* `by_slot` maps the address of a slot to the index in `stubs` of the stub that jumps through it.
 */
struct plt {
	GArray *stubs;
	struct stub_indexes by_slot;
};

static void add_stub(struct plt *plt, uint64_t start, uint64_t end, uint64_t slot)
{
	struct plt_stub stub = {.start = start, .end = end};
	stub_indexes_get(&plt->by_slot, slot)->index = plt->stubs->len;
	g_array_append_val(plt->stubs, stub);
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

static void find_stubs(struct plt *plt, const struct elf_file *file, const struct section *section)
{
	if (file->header.e_machine == EM_AARCH64)
		find_a64_stubs(plt, section, section_bytes(section));
	if (file->header.e_machine == EM_X86_64)
		find_x86_stubs(plt, section, section_bytes(section));
}

static const char *symbol_name(Elf *elf, size_t table_index, size_t index)
{
	Elf_Scn *table = elf_getscn(elf, table_index);
	GElf_Shdr header;
	GElf_Sym symbol;
	if (!gelf_getshdr(table, &header) || !gelf_getsym(elf_getdata(table, NULL), index, &symbol))
		return NULL;
	return elf_strptr(elf, header.sh_link, symbol.st_name);
}

static void name_targets(struct plt *plt, Elf *elf, const struct section *relocations)
{
	Elf_Data *data = section_data(relocations);
	GElf_Rela relocation;
	for (int i = 0; gelf_getrela(data, i, &relocation); i++) {
		const struct stub_indexes_entry *found =
			stub_indexes_find(&plt->by_slot, relocation.r_offset);
		if (!found)
			continue;
		struct plt_stub *stub = &g_array_index(plt->stubs, struct plt_stub, found->index);
		size_t symbol = GELF_R_SYM(relocation.r_info);
		if (symbol)
			stub->target = symbol_name(elf, relocations->header.sh_link, symbol);
		else
			stub->resolver = relocation.r_addend;
	}
}

GArray *plt_stubs(const struct elf_file *file)
{
	struct plt plt = {.stubs = ARRAY_OF(struct plt_stub)};
	stub_indexes_init(&plt.by_slot);
	for (struct section section = {0}; section_next(file->elf, &section);)
		if (g_str_has_prefix(section.name, ".plt") || g_str_equal(section.name, ".iplt"))
			find_stubs(&plt, file, &section);
	for (struct section section = {0}; section_next(file->elf, &section);)
		if (section.header.sh_type == SHT_RELA && (section.header.sh_flags & SHF_ALLOC))
			name_targets(&plt, file->elf, &section);
	stub_indexes_clear(&plt.by_slot);
	return plt.stubs;
}
