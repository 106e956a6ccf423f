#include "symbolize/dwarf/die.h"

#include <dwarf.h>

#define AT_GNU_DISCRIMINATOR 0x2136 /* absent from older dwarf.h */
#define MAX_ORIGINS 16		    /* ends a cycle in damaged DWARF */

/* libdw looks for the target of a DW_FORM_ref_sup4 in the wrong file. */
static bool follow(Dwarf_Attribute *reference, Dwarf_Die *target)
{
	if (reference->form == DW_FORM_ref_sup4)
		reference->form = DW_FORM_GNU_ref_alt;
	return dwarf_formref_die(reference, target);
}

Dwarf_Die die_origin(Dwarf_Die *die)
{
	Dwarf_Attribute reference;
	Dwarf_Die origin;
	return dwarf_attr(die, DW_AT_abstract_origin, &reference) && follow(&reference, &origin)
		       ? origin
		       : *die;
}

/* As dwarf_attr_integrate, but through `follow`. */
static Dwarf_Attribute *inherited(Dwarf_Die *die, unsigned name, Dwarf_Attribute *attribute)
{
	Dwarf_Die origin = *die;
	for (int step = 0; step < MAX_ORIGINS; step++) {
		if (dwarf_attr(&origin, name, attribute))
			return attribute;
		if (!dwarf_attr(&origin, DW_AT_abstract_origin, attribute) &&
		    !dwarf_attr(&origin, DW_AT_specification, attribute))
			break;
		if (!follow(attribute, &origin))
			break;
	}
	return NULL;
}

const char *die_string(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	const char *string = dwarf_formstring(inherited(die, name, &attribute));
	return string && *string ? string : NULL;
}

const char *die_name(Dwarf_Die *die)
{
	return die_string(die, DW_AT_linkage_name) ?:
	       die_string(die, DW_AT_MIPS_linkage_name) ?: die_string(die, DW_AT_name);
}

static uint32_t number(Dwarf_Attribute *attribute)
{
	Dwarf_Word value;
	return dwarf_formudata(attribute, &value) ? 0 : value;
}

static void consider_line(Dwarf_Die *die, struct lines *lines, struct function *function)
{
	Dwarf_Attribute attribute;
	uint32_t line = number(inherited(die, DW_AT_decl_line, &attribute));
	if (!line || (function->implied_line && function->implied_line <= line))
		return;
	function->implied_line = line;
	function->file = lines_file(lines, inherited(die, DW_AT_decl_file, &attribute));
}

static void consider_children(Dwarf_Die *die, struct lines *lines, struct function *function)
{
	Dwarf_Die child;
	for (int end = dwarf_child(die, &child); !end; end = dwarf_siblingof(&child, &child)) {
		int tag = dwarf_tag(&child);
		if (tag == DW_TAG_formal_parameter || tag == DW_TAG_variable ||
		    tag == DW_TAG_member)
			consider_line(&child, lines, function);
	}
}

/* Follows the type of `this` through its pointer and qualifiers. */
static bool find_class(Dwarf_Die *method, Dwarf_Die *class)
{
	Dwarf_Attribute attribute;
	if (!inherited(method, DW_AT_object_pointer, &attribute))
		return false;
	for (int step = 0; step < MAX_ORIGINS && follow(&attribute, class); step++)
		if (!inherited(class, DW_AT_type, &attribute))
			return true;
	return false;
}

/*
 * GCC gives no line to an artificial function. A lambda or an implicit method starts with its
 * class, and a coroutine's body with its earliest variable.
 */
static void imply_line(Dwarf_Die *die, struct lines *lines, struct function *function)
{
	Dwarf_Die class, origin = die_origin(die);
	if (!find_class(die, &class)) {
		consider_children(&origin, lines, function);
		return;
	}
	consider_line(&class, lines, function);
	consider_children(&class, lines, function);
}

const struct function *die_function(Dwarf_Die *die, struct frames *frames, struct lines *lines)
{
	struct function function = {.name = die_name(die), .in_dwarf = true};
	if (!function.name)
		return NULL;
	Dwarf_Attribute attribute;
	function.file = lines_file(lines, inherited(die, DW_AT_decl_file, &attribute));
	function.line = number(inherited(die, DW_AT_decl_line, &attribute));
	function.is_artificial = !function.line && inherited(die, DW_AT_artificial, &attribute);
	if (function.is_artificial)
		imply_line(die, lines, &function);
	return frames_function(frames, &function);
}

void die_call_site(Dwarf_Die *die, struct lines *lines, struct frame *site)
{
	Dwarf_Attribute attribute;
	site->file = lines_file(lines, dwarf_attr(die, DW_AT_call_file, &attribute));
	site->line = number(dwarf_attr(die, DW_AT_call_line, &attribute));
	site->discriminator = number(dwarf_attr(die, AT_GNU_DISCRIMINATOR, &attribute));
}
