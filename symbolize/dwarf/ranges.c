#include "symbolize/dwarf/ranges.h"

#include "core/base/spans.h"

#include <dwarf.h>

/* A list that is being read, and its latest range. */
struct range_list {
	const struct unit_ranges *unit;
	struct cursor bytes;
	uint64_t base, start, end;
};

static struct cursor from(struct cursor bytes, uint64_t offset)
{
	cursor_take(&bytes, offset);
	return bytes;
}

/* Reads an offset as a plain number, which keeps libdw from looking for its section. */
static uint64_t offset_in(const struct unit_ranges *unit, Dwarf_Attribute attribute)
{
	attribute.code = DW_AT_const_value;
	if (attribute.form == DW_FORM_sec_offset)
		attribute.form = unit->offset_size == 8 ? DW_FORM_data8 : DW_FORM_data4;
	Dwarf_Word offset;
	return dwarf_formudata(&attribute, &offset) ? UINT64_MAX : offset;
}

static uint64_t base_of(const struct unit_ranges *unit, Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	return dwarf_attr(die, name, &attribute) ? offset_in(unit, attribute) : 0;
}

static bool table_entry(struct cursor table, uint64_t index, uint8_t size, uint64_t *entry)
{
	cursor_take(&table, MIN(index, UINT32_MAX) * size);
	*entry = cursor_uint(&table, size);
	return !table.overrun;
}

static bool is_address(const Dwarf_Attribute *attribute)
{
	unsigned form = attribute->form;
	return form == DW_FORM_addr || form == DW_FORM_addrx || form == DW_FORM_GNU_addr_index ||
	       (form >= DW_FORM_addrx1 && form <= DW_FORM_addrx4);
}

static bool address_in(const struct unit_ranges *unit, Dwarf_Attribute *attribute,
		       uint64_t *address)
{
	if (attribute->form == DW_FORM_addr)
		return !dwarf_formaddr(attribute, address);
	Dwarf_Word index;
	return is_address(attribute) && !dwarf_formudata(attribute, &index) &&
	       table_entry(unit->addresses, index, unit->address_size, address);
}

/* Past the header of a table of range lists. */
static struct cursor after_header(const struct unit_ranges *unit, struct cursor lists)
{
	return from(lists, unit->offset_size == 8 ? 20 : 12);
}

struct unit_ranges ranges_of_unit(const struct dwarf_file *file, Dwarf_Die *die)
{
	struct unit_ranges unit = {0};
	dwarf_cu_info(die->cu, &unit.version, NULL, NULL, NULL, NULL, &unit.address_size,
		      &unit.offset_size);
	unit.address_size = unit.address_size == 4 ? 4 : 8;
	unit.offset_size = unit.offset_size == 4 ? 4 : 8;
	unit.addresses = from(file->addresses, base_of(&unit, die, DW_AT_addr_base)
						       ?: base_of(&unit, die, DW_AT_GNU_addr_base));
	unit.lists = unit.version < 5 ? file->ranges : file->range_lists;
	uint64_t table = base_of(&unit, die, DW_AT_rnglists_base);
	unit.indexed = table ? from(unit.lists, table) : after_header(&unit, unit.lists);
	Dwarf_Attribute low;
	if (dwarf_attr(die, DW_AT_low_pc, &low) || dwarf_attr(die, DW_AT_entry_pc, &low))
		address_in(&unit, &low, &unit.base);
	return unit;
}

struct unit_ranges ranges_of_split_unit(const struct dwarf_file *file, Dwarf_Die *skeleton,
					struct cursor own_lists)
{
	struct unit_ranges unit = ranges_of_unit(file, skeleton);
	if (unit.version < 5) {
		unit.lists = from(unit.lists, base_of(&unit, skeleton, DW_AT_GNU_ranges_base));
	} else if (own_lists.left) {
		unit.lists = own_lists;
		unit.indexed = after_header(&unit, own_lists);
	}
	return unit;
}

static uint64_t read_address(struct range_list *list)
{
	return cursor_uint(&list->bytes, list->unit->address_size);
}

static uint64_t read_indexed_address(struct range_list *list)
{
	uint64_t address, index = cursor_uleb128(&list->bytes);
	if (!table_entry(list->unit->addresses, index, list->unit->address_size, &address))
		list->bytes.overrun = true;
	return address;
}

/* These two return false at the end. An entry that only sets the base leaves the range alone. */
static bool read_dwarf4_entry(struct range_list *list)
{
	uint64_t start = read_address(list), end = read_address(list);
	if (start == (list->unit->address_size == 4 ? UINT32_MAX : UINT64_MAX)) {
		list->base = end;
	} else {
		list->start = list->base + start;
		list->end = list->base + end;
	}
	return start || end;
}

static bool read_dwarf5_entry(struct range_list *list)
{
	uint8_t kind = cursor_u8(&list->bytes);
	switch (kind) {
	case DW_RLE_base_address:
		list->base = read_address(list);
		return true;
	case DW_RLE_base_addressx:
		list->base = read_indexed_address(list);
		return true;
	case DW_RLE_offset_pair:
		list->start = list->base + cursor_uleb128(&list->bytes);
		list->end = list->base + cursor_uleb128(&list->bytes);
		return true;
	case DW_RLE_start_end:
		list->start = read_address(list);
		list->end = read_address(list);
		return true;
	case DW_RLE_startx_endx:
		list->start = read_indexed_address(list);
		list->end = read_indexed_address(list);
		return true;
	case DW_RLE_start_length:
	case DW_RLE_startx_length:
		list->start = kind == DW_RLE_start_length ? read_address(list)
							  : read_indexed_address(list);
		list->end = list->start + cursor_uleb128(&list->bytes);
		return true;
	default:
		list->bytes.overrun |= kind != DW_RLE_end_of_list;
		return false;
	}
}

static struct cursor list_in(const struct unit_ranges *unit, const Dwarf_Attribute *attribute)
{
	uint64_t offset = offset_in(unit, *attribute);
	if (attribute->form != DW_FORM_rnglistx)
		return from(unit->lists, offset);
	bool is_listed = table_entry(unit->indexed, offset, unit->offset_size, &offset);
	return from(unit->indexed, is_listed ? offset : UINT64_MAX);
}

static bool read_single_range(const struct unit_ranges *unit, Dwarf_Die *die, uint64_t *start,
			      uint64_t *end)
{
	Dwarf_Attribute low, high;
	if (!dwarf_attr(die, DW_AT_high_pc, &high) || !dwarf_attr(die, DW_AT_low_pc, &low) ||
	    !address_in(unit, &low, start))
		return false;
	if (is_address(&high))
		return address_in(unit, &high, end);
	if (dwarf_formudata(&high, end))
		return false;
	*end += *start;
	return true;
}

bool ranges_add(const struct unit_ranges *unit, Dwarf_Die *die, GArray *spans, void *owner,
		uint64_t *budget)
{
	struct range_list list = {unit, .base = unit->base};
	Dwarf_Attribute attribute;
	if (read_single_range(unit, die, &list.start, &list.end)) {
		if (list.start)
			spans_add(spans, list.start, list.end, owner);
		return true;
	}
	if (!dwarf_attr(die, DW_AT_ranges, &attribute))
		return true;
	for (list.bytes = list_in(unit, &attribute); *budget; --*budget) {
		list.start = 0;
		bool goes_on =
			unit->version < 5 ? read_dwarf4_entry(&list) : read_dwarf5_entry(&list);
		if (!goes_on || list.bytes.overrun)
			return !list.bytes.overrun;
		if (list.start)
			spans_add(spans, list.start, list.end, owner);
	}
	return false;
}
