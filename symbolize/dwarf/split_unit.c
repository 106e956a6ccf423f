#include "symbolize/dwarf/split_unit.h"

#include "core/base/spans.h"
#include "symbolize/dwarf/die_walk.h"

#include <dwarf.h>

#define SECTION_NAMES "\0.debug_info.dwo\0.debug_abbrev.dwo\0.debug_str_offsets.dwo\0.debug_str.dwo"

enum {
	FIRST_SECTION = 2, /* after the null section and the names */
	SECTION_COUNT = 4,
};

/* An ELF file whose sections are empty until they are pointed elsewhere. */
struct empty_file {
	Elf64_Ehdr header;
	Elf64_Shdr sections[FIRST_SECTION + SECTION_COUNT];
	char names[sizeof(SECTION_NAMES)];
};

static struct empty_file *empty_file_new(void)
{
	struct empty_file file = {.header = {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3,
							 ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
					     .e_version = EV_CURRENT,
					     .e_ehsize = sizeof(Elf64_Ehdr),
					     .e_shoff = offsetof(struct empty_file, sections),
					     .e_shentsize = sizeof(Elf64_Shdr),
					     .e_shnum = FIRST_SECTION + SECTION_COUNT,
					     .e_shstrndx = 1},
				  .sections[1] = {.sh_type = SHT_STRTAB,
						  .sh_offset = offsetof(struct empty_file, names),
						  .sh_size = sizeof(SECTION_NAMES)},
				  .names = SECTION_NAMES};
	for (size_t i = 0, name = 1; i < SECTION_COUNT; i++, name += strlen(file.names + name) + 1)
		file.sections[FIRST_SECTION + i] =
			(Elf64_Shdr){.sh_name = name, .sh_type = SHT_PROGBITS};
	return g_memdup2(&file, sizeof(file));
}

static Dwarf *begin_dwarf(Elf *elf, const struct split_sections *sections)
{
	const struct cursor contents[SECTION_COUNT] = {sections->info, sections->abbrevs,
						       sections->string_offsets, sections->strings};
	for (size_t i = 0; i < SECTION_COUNT; i++)
		if (!section_replace(elf_getscn(elf, FIRST_SECTION + i), contents[i]))
			return NULL;
	return dwarf_begin_elf(elf, DWARF_C_READ, NULL);
}

static bool find_root(Dwarf *dwarf, uint64_t wanted, Dwarf_Die *root)
{
	uint8_t kind;
	uint64_t id;
	for (Dwarf_CU *at = NULL; !dwarf_get_units(dwarf, at, &at, NULL, &kind, root, NULL);)
		if (root->cu && kind != DW_UT_type && kind != DW_UT_split_type &&
		    !dwarf_cu_info(at, NULL, NULL, NULL, NULL, &id, NULL, NULL) && id == wanted)
			return true;
	return false;
}

struct split_unit *split_unit_open(const struct split_sections *sections,
				   const struct skeleton *skeleton)
{
	struct split_unit *unit = g_new(struct split_unit, 1);
	*unit = (struct split_unit){.ranges = ranges_of_split_unit(skeleton->file, skeleton->die,
								   sections->range_lists),
				    .size = sections->info.left + sections->range_lists.left,
				    .headers = empty_file_new()};
	unit->elf = elf_memory(unit->headers, sizeof(struct empty_file));
	unit->dwarf = begin_dwarf(unit->elf, sections);
	if (!unit->dwarf || !find_root(unit->dwarf, skeleton->id, &unit->root))
		g_clear_pointer(&unit, split_unit_free);
	return unit;
}

void split_unit_free(struct split_unit *unit)
{
	dwarf_end(unit->dwarf);
	elf_end(unit->elf);
	g_free(unit->headers);
	g_free(unit);
}

bool split_unit_fits(struct split_unit *unit, const GArray *functions)
{
	g_autoptr(GArray) spans = ARRAY_OF(struct span);
	uint64_t budget = unit->size;
	struct abbrev_table *abbrevs = abbrev_table_new(&unit->root);
	struct die_walk walk = die_walk_below(abbrevs, &unit->root);
	while (die_walk_to_code(&walk, DW_TAG_subprogram))
		ranges_add(&unit->ranges, &walk.die, spans, NULL, &budget);
	abbrev_table_free(abbrevs);
	ARRAY_FOREACH(struct span, span, spans) {
		const struct span *function = spans_find(functions, span->start);
		if (function && function->start == span->start && function->end != span->end)
			return false;
	}
	return true;
}
