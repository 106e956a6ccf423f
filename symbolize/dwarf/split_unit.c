#include "symbolize/dwarf/split_unit.h"

#include <dwarf.h>
#include <glib.h>
#include <stdlib.h>

bool unit_is_skeleton(Dwarf_Die *unit)
{
	return dwarf_hasattr(unit, DW_AT_dwo_name) || dwarf_hasattr(unit, DW_AT_GNU_dwo_name);
}

bool split_unit_open(Dwarf_Die *skeleton, Dwarf_Die *split)
{
	return !dwarf_cu_info(skeleton->cu, NULL, NULL, NULL, split, NULL, NULL, NULL) && split->cu;
}

static const char *string_of(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	return dwarf_formstring(dwarf_attr(die, name, &attribute));
}

static bool exists(const char *path)
{
	return g_file_test(path, G_FILE_TEST_EXISTS);
}

char *split_unit_problem(Dwarf_Die *skeleton, const char *debug_path, const char *code_path)
{
	const char *name =
		string_of(skeleton, DW_AT_dwo_name) ?: string_of(skeleton, DW_AT_GNU_dwo_name) ?: "";
	/* The two places where libdw looks. */
	g_autofree char *real_path = realpath(debug_path, NULL);
	g_autofree char *folder = g_path_get_dirname(real_path ?: "/");
	g_autofree char *beside = g_canonicalize_filename(name, folder);
	g_autofree char *build_folder =
		g_canonicalize_filename(string_of(skeleton, DW_AT_comp_dir) ?: "", folder);
	g_autofree char *as_built = g_canonicalize_filename(name, build_folder);

	if (exists(beside) || exists(as_built))
		return g_strdup_printf(
			"%s needs %s, which is from another build, damaged, compressed with zstd "
			"or built by GCC with -fdebug-types-section; restore the .dwo files of "
			"this build, undo zstd with objcopy --decompress-debug-sections, or build "
			"without that option",
			code_path, exists(beside) ? beside : as_built);
	g_autofree char *package = g_strconcat(code_path, ".dwp", NULL);
	if (exists(package))
		return g_strdup_printf(
			"%s has its debug information in %s, and .dwp packages are not "
			"supported; restore the .dwo files, such as %s, or build "
			"without -gsplit-dwarf",
			code_path, package, beside);
	return g_strdup_printf(
		"%s has its debug information in .dwo files, and %s is missing; copy "
		"them from the build, or build without -gsplit-dwarf",
		code_path, beside);
}
