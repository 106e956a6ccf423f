#include "symbolize/kernel/linker.h"

#include "core/base/array.h"
#include "symbolize/elf/relocatable.h"

#include <stdlib.h>

#define A64_ADRP_X16 0x90000010
#define A64_ADD_X16 0x91000210
#define A64_BR_X16 0xd61f0200

struct linker {
	const struct elf_file *file;
	const struct linking *linking;
	struct code_buffer *code;
	uint64_t end;			 /* the address past all code and stubs */
	uint64_t next_stub, stub_target; /* the target of the latest */
	const char *missing;
};

uint8_t *code_buffer_at(struct code_buffer *code, uint64_t offset, uint64_t size)
{
	if (offset + size > code->size) {
		uint8_t *grown = g_try_realloc(code->bytes, offset + size);
		code->is_out_of_memory |= !grown;
		if (!grown)
			return NULL;
		memset(grown + code->size, 0, offset + size - code->size);
		code->bytes = grown;
		code->size = offset + size;
	}
	return code->bytes ? code->bytes + offset : NULL;
}

/* The order in which the loader makes stubs. */
static int by_target(const void *left, const void *right)
{
	const struct relocation *a = left, *b = right;
	return COMPARE(a->type, b->type) ?: COMPARE(a->symbol_index, b->symbol_index) ?:
	       COMPARE(a->addend, b->addend);
}

static bool may_use_stub(const struct relocation *relocation)
{
	return relocation->type == R_AARCH64_CALL26 || relocation->type == R_AARCH64_JUMP26;
}

static bool gets_room_for_stub(const struct relocation *relocation, const struct section *table)
{
	return may_use_stub(relocation) && relocation->symbol_section != table->header.sh_info;
}

/* If all of a table's entries are such branches, the loader leaves the last one where it is. */
static void sort_as_loader(GArray *relocations, const struct section *table)
{
	size_t count = 0;
	ARRAY_FOREACH(struct relocation, relocation, relocations)
		count += gets_room_for_stub(relocation, table);
	if (count)
		qsort(relocations->data, relocations->len - (count == relocations->len),
		      sizeof(struct relocation), by_target);
}

/* Returns a new array, which is empty unless `table` changes code that stays loaded. */
static GArray *code_relocations(const struct elf_file *file, const struct section *table,
				struct section *target)
{
	if (!section_at(file->elf, table->header.sh_info, target) || !section_is_code(target) ||
	    section_is_for_init(target))
		return ARRAY_OF(struct relocation);
	GArray *relocations = relocations_read(file->elf, table, target);
	sort_as_loader(relocations, table);
	return relocations;
}

size_t linker_count_stubs(const struct elf_file *file)
{
	size_t count = 0;
	for (struct section table = {0}, target; section_next(file->elf, &table);) {
		g_autoptr(GArray) relocations = code_relocations(file, &table, &target);
		const struct relocation *previous = NULL;
		ARRAY_FOREACH(struct relocation, relocation, relocations) {
			if (gets_room_for_stub(relocation, &table))
				count += relocation->addend || !previous ||
					 by_target(previous, relocation);
			previous = relocation;
		}
	}
	return count;
}

/* x86 measures from the end of the instruction, so its addend is `bias` short of the target. */
static uint64_t target_of(struct linker *linker, const struct relocation *relocation, int bias)
{
	const struct linking *linking = linker->linking;
	uint64_t addend = relocation->addend + bias, offset;
	if (relocation->symbol_section != SHN_UNDEF)
		return elf_file_offset(linker->file, relocation->address + addend, &offset)
			       ? linking->base + offset
			       : linker->end;
	uint64_t address = linking->find(linking->self, relocation->name);
	if (!address && !linker->missing)
		linker->missing = relocation->name;
	return address ? address + addend : linker->end;
}

static void store(struct linker *linker, uint64_t at, uint32_t word)
{
	word = GUINT32_TO_LE(word);
	uint8_t *bytes = code_buffer_at(linker->code, at, sizeof(word));
	if (bytes)
		memcpy(bytes, &word, sizeof(word));
}

static bool follows_x86_branch(const uint8_t *code, uint64_t at)
{
	return (at >= 1 && (code[at - 1] == 0xe8 || code[at - 1] == 0xe9)) ||
	       (at >= 2 && code[at - 2] == 0x0f && code[at - 1] >> 4 == 0x8);
}

static void link_x86(struct linker *linker, const struct relocation *relocation, uint64_t at)
{
	if ((relocation->type == R_X86_64_PLT32 || relocation->type == R_X86_64_PC32) &&
	    follows_x86_branch(linker->code->bytes, at))
		store(linker, at,
		      target_of(linker, relocation, 4) - (linker->linking->base + at + 4));
}

static uint64_t stub_to(struct linker *linker, uint64_t target)
{
	uint64_t base = linker->linking->base, at = linker->next_stub;
	if (target == linker->stub_target)
		return base + at - STUB_SIZE;
	uint64_t pages = (target >> 12) - ((base + at) >> 12);
	store(linker, at,
	      A64_ADRP_X16 | bit_field(pages, 1, 0) << 29 | bit_field(pages, 20, 2) << 5);
	store(linker, at + 4, A64_ADD_X16 | bit_field(target, 11, 0) << 10);
	store(linker, at + 8, A64_BR_X16);
	linker->stub_target = target;
	linker->next_stub += STUB_SIZE;
	return base + at;
}

static void link_a64(struct linker *linker, const struct relocation *relocation, uint64_t at)
{
	unsigned bits = may_use_stub(relocation)		 ? 26
			: relocation->type == R_AARCH64_CONDBR19 ? 19
			: relocation->type == R_AARCH64_TSTBR14	 ? 14
								 : 0;
	if (!bits)
		return;
	uint64_t site = linker->linking->base + at, target = target_of(linker, relocation, 0);
	uint64_t reach = UINT64_C(2) << bits;
	if (may_use_stub(relocation) && target - site + reach >= 2 * reach)
		target = stub_to(linker, target);
	unsigned shift = may_use_stub(relocation) ? 0 : 5;
	uint32_t mask = ((UINT32_C(1) << bits) - 1) << shift;
	store(linker, at,
	      (load_u32(linker->code->bytes + at) & ~mask) |
		      ((target - site) >> 2 << shift & mask));
}

const char *linker_link(const struct elf_file *file, const struct linking *linking,
			struct code_buffer *code)
{
	bool is_a64 = file->header.e_machine == EM_AARCH64;
	uint64_t stubs_end = is_a64 ? linking->stubs + linker_count_stubs(file) * STUB_SIZE : 0;
	uint64_t size = code->size, end = MAX(size, stubs_end);
	struct linker linker = {file, linking, code, .end = linking->base + end + -end % 4,
				.next_stub = linking->stubs};
	for (struct section table = {0}, target; section_next(file->elf, &table);) {
		g_autoptr(GArray) relocations = code_relocations(file, &table, &target);
		ARRAY_FOREACH(struct relocation, relocation, relocations) {
			uint64_t at;
			if (elf_file_offset(file, target.header.sh_addr + relocation->offset,
					    &at) &&
			    at + 4 <= size)
				(is_a64 ? link_a64 : link_x86)(&linker, relocation, at);
		}
	}
	return linker.missing;
}
