#include "symbolize/dwarf/die_walk.h"

#include "core/base/table.h"

#include <dwarf.h>
#include <limits.h>

enum {
	VARIES = -1,
	MAX_ATTRIBUTES = 256, /* of one entry; more than DWARF defines */
};

/* A value whose size varies, and the bytes of fixed size that follow it. */
struct variable_form {
	unsigned form;
	uint32_t then_skip;
};

/* What the entries with one abbreviation have in common. */
struct abbrev {
	Dwarf_Abbrev *handle;
	unsigned tag;
	bool has_children, has_code;
	uint32_t first_skip, form_count;
	struct variable_form forms[];
};

DEFINE_TABLE(abbrevs_by_code, uint64_t, code, struct abbrev *abbrev);

struct abbrev_table {
	Dwarf_CU *unit;
	const uint8_t *end; /* of the unit; NULL if it is cut short */
	Dwarf_Half version;
	uint8_t address_size, offset_size;
	struct abbrevs_by_code by_code;
};

static const uint8_t *end_of(Dwarf_Die *unit)
{
	Dwarf *dwarf = dwarf_cu_getdwarf(unit->cu);
	Dwarf_Off start = dwarf_dieoffset(unit) - dwarf_cuoffset(unit), next;
	Dwarf_Die last_byte;
	if (dwarf_nextcu(dwarf, start, &next, NULL, NULL, NULL, NULL) ||
	    !dwarf_offdie(dwarf, next - 1, &last_byte) || last_byte.cu != unit->cu)
		return NULL;
	return (const uint8_t *)last_byte.addr + 1;
}

struct abbrev_table *abbrev_table_new(Dwarf_Die *unit)
{
	struct abbrev_table *abbrevs = g_new(struct abbrev_table, 1);
	*abbrevs = (struct abbrev_table){.unit = unit->cu, .end = end_of(unit)};
	dwarf_cu_info(unit->cu, &abbrevs->version, NULL, NULL, NULL, NULL, &abbrevs->address_size,
		      &abbrevs->offset_size);
	abbrevs_by_code_init(&abbrevs->by_code);
	return abbrevs;
}

void abbrev_table_free(struct abbrev_table *abbrevs)
{
	TABLE_FOREACH(entry, &abbrevs->by_code)
		g_free(entry->abbrev);
	abbrevs_by_code_clear(&abbrevs->by_code);
	g_free(abbrevs);
}

static int size_of(const struct abbrev_table *abbrevs, uint64_t form)
{
	switch (form) {
	case DW_FORM_flag_present:
	case DW_FORM_implicit_const:
		return 0;
	case DW_FORM_flag:
	case DW_FORM_data1:
	case DW_FORM_ref1:
	case DW_FORM_strx1:
	case DW_FORM_addrx1:
		return 1;
	case DW_FORM_data2:
	case DW_FORM_ref2:
	case DW_FORM_strx2:
	case DW_FORM_addrx2:
		return 2;
	case DW_FORM_strx3:
	case DW_FORM_addrx3:
		return 3;
	case DW_FORM_data4:
	case DW_FORM_ref4:
	case DW_FORM_ref_sup4:
	case DW_FORM_strx4:
	case DW_FORM_addrx4:
		return 4;
	case DW_FORM_data8:
	case DW_FORM_ref8:
	case DW_FORM_ref_sig8:
	case DW_FORM_ref_sup8:
		return 8;
	case DW_FORM_data16:
		return 16;
	case DW_FORM_addr:
		return abbrevs->address_size;
	case DW_FORM_ref_addr:
		return abbrevs->version == 2 ? abbrevs->address_size : abbrevs->offset_size;
	case DW_FORM_sec_offset:
	case DW_FORM_strp:
	case DW_FORM_line_strp:
	case DW_FORM_strp_sup:
	case DW_FORM_GNU_ref_alt:
	case DW_FORM_GNU_strp_alt:
		return abbrevs->offset_size;
	default:
		return VARIES;
	}
}

/* Reads a value's length prefix, or all of a LEB128 or a string. Returns the bytes left to skip. */
static uint64_t read_size(const struct abbrev_table *abbrevs, struct cursor *bytes, uint64_t form)
{
	while (form == DW_FORM_indirect)
		form = cursor_uleb128(bytes);
	switch (form) {
	case DW_FORM_exprloc:
	case DW_FORM_block:
		return cursor_uleb128(bytes);
	case DW_FORM_block1:
		return cursor_u8(bytes);
	case DW_FORM_block2:
		return cursor_u16(bytes);
	case DW_FORM_block4:
		return cursor_u32(bytes);
	case DW_FORM_string:
		cursor_string(bytes);
		return 0;
	case DW_FORM_sdata:
	case DW_FORM_udata:
	case DW_FORM_ref_udata:
	case DW_FORM_strx:
	case DW_FORM_addrx:
	case DW_FORM_loclistx:
	case DW_FORM_rnglistx:
	case DW_FORM_GNU_addr_index:
	case DW_FORM_GNU_str_index:
		cursor_uleb128(bytes);
		return 0;
	default: /* an unknown form takes more bytes than there are */
		return size_of(abbrevs, form) == VARIES ? UINT64_MAX
							: (uint64_t)size_of(abbrevs, form);
	}
}

/* Returns NULL if the entry's abbreviation is not defined. */
static struct abbrev *read_abbrev(const struct abbrev_table *abbrevs, const uint8_t *entry)
{
	Dwarf_Die die = {.addr = (void *)entry, .cu = abbrevs->unit};
	struct abbrev abbrev = {.tag = dwarf_tag(&die)};
	if (abbrev.tag == DW_TAG_invalid)
		return NULL;
	abbrev.handle = die.abbrev;
	abbrev.has_children = dwarf_abbrevhaschildren(die.abbrev) > 0;
	abbrev.has_code =
		abbrev.tag == DW_TAG_inlined_subroutine; /* perhaps only in its children */
	struct variable_form forms[MAX_ATTRIBUTES];
	uint32_t *skip = &abbrev.first_skip;
	/* dwarf_getattrcnt stops at a DW_FORM_implicit_const. */
	for (unsigned i = 0, name, form; !dwarf_getabbrevattr(die.abbrev, i, &name, &form, NULL);
	     i++) {
		if (i == MAX_ATTRIBUTES)
			return NULL;
		abbrev.has_code |= name == DW_AT_low_pc || name == DW_AT_ranges;
		if (size_of(abbrevs, form) == VARIES) {
			forms[abbrev.form_count] = (struct variable_form){form, 0};
			skip = &forms[abbrev.form_count++].then_skip;
		} else {
			*skip += size_of(abbrevs, form);
		}
	}
	struct abbrev *kept = g_malloc(sizeof(abbrev) + abbrev.form_count * sizeof(*forms));
	*kept = abbrev;
	memcpy(kept->forms, forms, abbrev.form_count * sizeof(*forms));
	return kept;
}

/* Returns NULL for the null entry that ends a list of children, and at damage. */
static inline const struct abbrev *skip_die(struct abbrev_table *abbrevs, struct cursor *bytes)
{
	const uint8_t *entry = bytes->at;
	uint64_t code = cursor_uleb128(bytes);
	if (!code || bytes->overrun)
		return NULL;
	struct abbrevs_by_code_entry *slot = abbrevs_by_code_get(&abbrevs->by_code, code);
	if (!slot->abbrev)
		slot->abbrev = read_abbrev(abbrevs, entry);
	const struct abbrev *abbrev = slot->abbrev;
	if (!abbrev) {
		bytes->overrun = true;
		return NULL;
	}
	cursor_take(bytes, abbrev->first_skip);
	for (size_t i = 0; i < abbrev->form_count; i++) {
		cursor_take(bytes, read_size(abbrevs, bytes, abbrev->forms[i].form));
		cursor_take(bytes, abbrev->forms[i].then_skip);
	}
	return bytes->overrun ? NULL : abbrev;
}

struct die_walk die_walk_below(struct abbrev_table *abbrevs, const Dwarf_Die *root)
{
	const uint8_t *start = root->addr;
	size_t size = abbrevs->end && start < abbrevs->end ? abbrevs->end - start : 0;
	struct die_walk walk = {.abbrevs = abbrevs, .bytes = cursor_over(start, size)};
	const struct abbrev *abbrev = skip_die(abbrevs, &walk.bytes);
	walk.next_depth = abbrev && abbrev->has_children;
	return walk;
}

bool die_walk_to_code(struct die_walk *walk, unsigned tag)
{
	unsigned inner_function_depth = UINT_MAX;
	walk->shallowest = UINT_MAX;
	/* Some compilers leave out the null entries at the very end of a unit. */
	while (walk->next_depth && walk->bytes.left && !walk->bytes.overrun) {
		const uint8_t *entry = walk->bytes.at;
		const struct abbrev *abbrev = skip_die(walk->abbrevs, &walk->bytes);
		unsigned depth = walk->next_depth;
		walk->shallowest = MIN(walk->shallowest, depth);
		walk->next_depth += abbrev ? abbrev->has_children : -1;
		if (!abbrev || depth > inner_function_depth)
			continue;
		if (abbrev->tag == tag && abbrev->has_code) {
			walk->die = (Dwarf_Die){(void *)entry, walk->abbrevs->unit,
						.abbrev = abbrev->handle};
			walk->depth = depth;
			return true;
		}
		bool is_inner_function = abbrev->tag == DW_TAG_subprogram && tag != abbrev->tag;
		inner_function_depth = is_inner_function ? depth : UINT_MAX;
	}
	return false;
}
