#include "symbolize/dwarf/die_walk.h"

#include "core/base/table.h"

#include <dwarf.h>
#include <limits.h>

enum {
	VARIES = -1,
	MAX_ATTRIBUTES = 256, /* of one entry; more than DWARF defines */
};

/* A value whose size varies, and the bytes of fixed size that follow it. */
struct step {
	unsigned form;
	uint32_t then_skip;
};

/* What the entries with one abbreviation have in common. */
struct shape {
	Dwarf_Abbrev *abbreviation;
	unsigned tag;
	bool has_children, has_code;
	uint32_t first_skip, step_count;
	struct step steps[];
};

DEFINE_TABLE(shape_table, uint64_t, code, struct shape *shape);

struct die_shapes {
	Dwarf_CU *unit;
	const uint8_t *end; /* of the unit; NULL if it is cut short */
	Dwarf_Half version;
	uint8_t address_size, offset_size;
	struct shape_table by_code;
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

struct die_shapes *die_shapes_new(Dwarf_Die *unit)
{
	struct die_shapes *shapes = g_new(struct die_shapes, 1);
	*shapes = (struct die_shapes){.unit = unit->cu, .end = end_of(unit)};
	dwarf_cu_info(unit->cu, &shapes->version, NULL, NULL, NULL, NULL, &shapes->address_size,
		      &shapes->offset_size);
	shape_table_init(&shapes->by_code);
	return shapes;
}

void die_shapes_free(struct die_shapes *shapes)
{
	TABLE_FOREACH(entry, &shapes->by_code)
		g_free(entry->shape);
	shape_table_clear(&shapes->by_code);
	g_free(shapes);
}

static int size_of(const struct die_shapes *shapes, uint64_t form)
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
		return shapes->address_size;
	case DW_FORM_ref_addr:
		return shapes->version == 2 ? shapes->address_size : shapes->offset_size;
	case DW_FORM_sec_offset:
	case DW_FORM_strp:
	case DW_FORM_line_strp:
	case DW_FORM_strp_sup:
	case DW_FORM_GNU_ref_alt:
	case DW_FORM_GNU_strp_alt:
		return shapes->offset_size;
	default:
		return VARIES;
	}
}

/* Reads what there is of a value before its bytes, and returns how many those are. */
static uint64_t read_size(const struct die_shapes *shapes, struct cursor *bytes, uint64_t form)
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
		return size_of(shapes, form) == VARIES ? UINT64_MAX
						       : (uint64_t)size_of(shapes, form);
	}
}

/* Returns NULL if the entry's abbreviation is not defined. */
static struct shape *learn_shape(const struct die_shapes *shapes, const uint8_t *entry)
{
	Dwarf_Die die = {.addr = (void *)entry, .cu = shapes->unit};
	struct shape shape = {.tag = dwarf_tag(&die)};
	if (shape.tag == DW_TAG_invalid)
		return NULL;
	shape.abbreviation = die.abbrev;
	shape.has_children = dwarf_abbrevhaschildren(die.abbrev) > 0;
	shape.has_code = shape.tag == DW_TAG_inlined_subroutine; /* if only that of its children */
	struct step steps[MAX_ATTRIBUTES];
	uint32_t *skip = &shape.first_skip;
	/* dwarf_getattrcnt stops at a DW_FORM_implicit_const. */
	for (unsigned i = 0, name, form; !dwarf_getabbrevattr(die.abbrev, i, &name, &form, NULL);
	     i++) {
		if (i == MAX_ATTRIBUTES)
			return NULL;
		shape.has_code |= name == DW_AT_low_pc || name == DW_AT_ranges;
		if (size_of(shapes, form) == VARIES) {
			steps[shape.step_count] = (struct step){form, 0};
			skip = &steps[shape.step_count++].then_skip;
		} else {
			*skip += size_of(shapes, form);
		}
	}
	struct shape *kept = g_malloc(sizeof(shape) + shape.step_count * sizeof(*steps));
	*kept = shape;
	memcpy(kept->steps, steps, shape.step_count * sizeof(*steps));
	return kept;
}

/* Returns NULL for the mark that ends a list of children, and at damage. */
static inline const struct shape *pass_entry(struct die_shapes *shapes, struct cursor *bytes)
{
	const uint8_t *entry = bytes->at;
	uint64_t code = cursor_uleb128(bytes);
	if (!code || bytes->overrun)
		return NULL;
	struct shape_table_entry *slot = shape_table_get(&shapes->by_code, code);
	if (!slot->shape)
		slot->shape = learn_shape(shapes, entry);
	const struct shape *shape = slot->shape;
	if (!shape) {
		bytes->overrun = true;
		return NULL;
	}
	cursor_take(bytes, shape->first_skip);
	for (size_t i = 0; i < shape->step_count; i++) {
		cursor_take(bytes, read_size(shapes, bytes, shape->steps[i].form));
		cursor_take(bytes, shape->steps[i].then_skip);
	}
	return bytes->overrun ? NULL : shape;
}

struct die_walk die_walk_below(struct die_shapes *shapes, const Dwarf_Die *root)
{
	const uint8_t *start = root->addr;
	size_t size = shapes->end && start < shapes->end ? shapes->end - start : 0;
	struct die_walk walk = {.shapes = shapes, .bytes = cursor_over(start, size)};
	const struct shape *shape = pass_entry(shapes, &walk.bytes);
	walk.next_depth = shape && shape->has_children;
	return walk;
}

bool die_walk_to_code(struct die_walk *walk, unsigned tag)
{
	unsigned inner_function_depth = UINT_MAX;
	walk->shallowest = UINT_MAX;
	/* Some compilers leave out the marks at the very end of a unit. */
	while (walk->next_depth && walk->bytes.left && !walk->bytes.overrun) {
		const uint8_t *entry = walk->bytes.at;
		const struct shape *shape = pass_entry(walk->shapes, &walk->bytes);
		unsigned depth = walk->next_depth;
		walk->shallowest = MIN(walk->shallowest, depth);
		walk->next_depth += shape ? shape->has_children : -1;
		if (!shape || depth > inner_function_depth)
			continue;
		if (shape->tag == tag && shape->has_code) {
			walk->die = (Dwarf_Die){(void *)entry, walk->shapes->unit,
						.abbrev = shape->abbreviation};
			walk->depth = depth;
			return true;
		}
		bool is_inner_function = shape->tag == DW_TAG_subprogram && tag != shape->tag;
		inner_function_depth = is_inner_function ? depth : UINT_MAX;
	}
	return false;
}
