#include "symbolize/die.h"

#include "symbolize/spans.h"

#include <dwarf.h>

#define AT_GNU_DISCRIMINATOR 0x2136 /* absent from older dwarf.h */

void die_add_spans(Dwarf_Die *die, GArray *spans, void *owner)
{
	Dwarf_Addr base, start, end;
	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
		if (start)
			spans_add(spans, start, end, owner);
}

static const char *inherited_string(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	const char *string = dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
	return string && *string ? string : NULL;
}

const char *die_name(Dwarf_Die *die)
{
	return inherited_string(die, DW_AT_linkage_name) ?:
	       inherited_string(die, DW_AT_MIPS_linkage_name) ?: inherited_string(die, DW_AT_name);
}

const char *die_directory(Dwarf_Die *unit)
{
	return inherited_string(unit, DW_AT_comp_dir);
}

static uint32_t number(Dwarf_Attribute *attribute)
{
	Dwarf_Word value;
	return dwarf_formudata(attribute, &value) ? 0 : value;
}

/*
 * A file number belongs to the unit that holds the attribute, which after LTO is another one.
 * dwarf_decl_file would refuse number 0, which clang uses in DWARF 5.
 */
static const char *file(Dwarf_Attribute *attribute, struct frames *frames)
{
	Dwarf_Die unit;
	Dwarf_Files *files;
	if (!attribute || !dwarf_cu_die(attribute->cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL) ||
	    dwarf_getsrcfiles(&unit, &files, NULL))
		return frames_file(frames, NULL, NULL);
	return frames_file(frames, die_directory(&unit),
			   dwarf_filesrc(files, number(attribute), NULL, NULL));
}

const struct function *die_function(Dwarf_Die *die, struct frames *frames)
{
	struct function function = {.name = die_name(die), .in_dwarf = true};
	if (!function.name)
		return NULL;
	Dwarf_Attribute attribute;
	function.file = file(dwarf_attr_integrate(die, DW_AT_decl_file, &attribute), frames);
	function.line = number(dwarf_attr_integrate(die, DW_AT_decl_line, &attribute));
	return frames_function(frames, &function);
}

void die_call_site(Dwarf_Die *die, struct frames *frames, struct frame *site)
{
	Dwarf_Attribute attribute;
	site->file = file(dwarf_attr(die, DW_AT_call_file, &attribute), frames);
	site->line = number(dwarf_attr(die, DW_AT_call_line, &attribute));
	site->discriminator = number(dwarf_attr(die, AT_GNU_DISCRIMINATOR, &attribute));
}
