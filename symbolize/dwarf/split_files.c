#include "symbolize/dwarf/split_files.h"

#include "symbolize/dwarf/die.h"
#include "symbolize/elf/files.h"

#include <dwarf.h>

struct package {
	struct elf_file *source;
	struct dwarf_file *file;     /* NULL if it is damaged */
	struct package_index *index; /* likewise */
	struct split_sections sections;
};

struct split_files {
	struct split_search search;
	size_t paths_tried;   /* of packages */
	GPtrArray *packages;  /* of struct package */
	GPtrArray *dwo_files; /* of struct dwarf_file */
	GPtrArray *units;     /* of struct split_unit */
};

static void package_free(void *pointer)
{
	struct package *package = pointer;
	g_clear_pointer(&package->index, package_index_free);
	g_clear_pointer(&package->file, dwarf_file_free);
	elf_file_unref(package->source);
	g_free(package);
}

struct split_files *split_files_new(struct split_search search)
{
	struct split_files files = {
		search, .packages = g_ptr_array_new_with_free_func(package_free),
		.dwo_files = g_ptr_array_new_with_free_func((GDestroyNotify)dwarf_file_free),
		.units = g_ptr_array_new_with_free_func((GDestroyNotify)split_unit_free)};
	return g_memdup2(&files, sizeof(files));
}

void split_files_free(struct split_files *files)
{
	g_ptr_array_unref(files->units);
	g_ptr_array_unref(files->dwo_files);
	g_ptr_array_unref(files->packages);
	g_ptr_array_unref(files->search.packages);
	g_ptr_array_unref(files->search.folders);
	g_free(files);
}

bool die_is_skeleton(Dwarf_Die *unit)
{
	return dwarf_hasattr(unit, DW_AT_dwo_name) || dwarf_hasattr(unit, DW_AT_GNU_dwo_name);
}

static struct split_sections sections_of(const struct dwarf_file *file)
{
	return (struct split_sections){section_of_dwarf(file->elf, "debug_info.dwo"),
				       section_of_dwarf(file->elf, "debug_abbrev.dwo"),
				       section_of_dwarf(file->elf, "debug_str_offsets.dwo"),
				       section_of_dwarf(file->elf, "debug_rnglists.dwo"),
				       section_of_dwarf(file->elf, "debug_str.dwo")};
}

static struct split_unit *take_unit(struct split_files *files,
				    const struct split_sections *sections,
				    const struct skeleton *skeleton)
{
	struct split_unit *unit = split_unit_open(sections, skeleton);
	if (unit && split_unit_fits(unit, files->search.functions))
		g_ptr_array_add(files->units, unit);
	else
		g_clear_pointer(&unit, split_unit_free);
	return unit;
}

static bool is_open(const struct split_files *files, const struct elf_file *source)
{
	for (size_t i = 0; i < files->packages->len; i++) {
		const struct package *package = g_ptr_array_index(files->packages, i);
		if (is_same_file(&package->source->status, &source->status))
			return true;
	}
	return false;
}

/* False if there is no other. */
static bool open_next_package(struct split_files *files)
{
	const GPtrArray *paths = files->search.packages;
	while (files->paths_tried < paths->len) {
		g_autoptr(ElfFile) source = elf_file_open(paths->pdata[files->paths_tried++], NULL);
		if (!source || is_open(files, source))
			continue;
		struct package package = {g_rc_box_acquire(source),
					  .file = dwarf_file_open_sections(source)};
		if (package.file) {
			package.sections = sections_of(package.file);
			package.index = package_index_read(
				section_of_dwarf(package.file->elf, "debug_cu_index"));
		}
		g_ptr_array_add(files->packages, g_memdup2(&package, sizeof(package)));
		return true;
	}
	return false;
}

static struct split_unit *find_in_packages(struct split_files *files,
					   const struct skeleton *skeleton)
{
	struct split_unit *unit = NULL;
	for (size_t i = 0; !unit && (i < files->packages->len || open_next_package(files)); i++) {
		const struct package *package = g_ptr_array_index(files->packages, i);
		struct split_sections sections = package->sections;
		if (package->index && package_index_select(package->index, skeleton->id, &sections))
			unit = take_unit(files, &sections, skeleton);
	}
	return unit;
}

/* With -fdebug-types-section, GCC gives each type a .debug_info.dwo section of its own. */
static struct split_unit *find_in_dwo(struct split_files *files, const char *path,
				      const struct skeleton *skeleton)
{
	g_autoptr(ElfFile) source = elf_file_open(path, NULL);
	struct dwarf_file *file = source ? dwarf_file_open_sections(source) : NULL;
	if (!file)
		return NULL;
	struct split_sections sections = sections_of(file);
	struct split_unit *unit = NULL;
	for (struct section section = {0}; !unit && section_next(file->elf, &section);) {
		if (!g_str_equal(section_dwarf_name(&section), "debug_info.dwo"))
			continue;
		sections.info = section_bytes(&section);
		unit = take_unit(files, &sections, skeleton);
	}
	if (unit)
		g_ptr_array_add(files->dwo_files, file);
	else
		dwarf_file_free(file);
	return unit;
}

static GPtrArray *dwo_paths(const struct split_search *search, Dwarf_Die *skeleton)
{
	const char *name =
		die_string(skeleton, DW_AT_dwo_name) ?: die_string(skeleton, DW_AT_GNU_dwo_name) ?: "";
	const char *beside = g_ptr_array_index(search->folders, 0);
	g_autofree char *base = g_path_get_basename(name);
	g_autofree char *build_folder =
		g_canonicalize_filename(die_string(skeleton, DW_AT_comp_dir) ?: "", beside);
	g_autofree char *as_built = g_canonicalize_filename(name, build_folder);

	GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
	g_ptr_array_add(paths, g_canonicalize_filename(name, beside));
	if (search->symfs)
		g_ptr_array_add(paths, g_build_filename(search->symfs, as_built, NULL));
	g_ptr_array_add(paths, g_strdup(as_built));
	for (size_t i = 0; i < search->folders->len; i++) {
		g_ptr_array_add(paths, g_build_filename(search->folders->pdata[i], name, NULL));
		g_ptr_array_add(paths, g_build_filename(search->folders->pdata[i], base, NULL));
	}
	return paths;
}

struct split_unit *split_files_find(struct split_files *files, const struct dwarf_file *file,
				    Dwarf_Die *die)
{
	struct skeleton skeleton = {file, die, 0};
	dwarf_cu_info(die->cu, NULL, NULL, NULL, NULL, &skeleton.id, NULL, NULL);
	struct split_unit *unit = find_in_packages(files, &skeleton);
	if (unit)
		return unit;
	g_autoptr(GPtrArray) paths = dwo_paths(&files->search, die);
	for (size_t i = 0; !unit && i < paths->len; i++)
		unit = find_in_dwo(files, g_ptr_array_index(paths, i), &skeleton);
	return unit;
}

static const char *first_existing(const GPtrArray *paths)
{
	for (size_t i = 0; i < paths->len; i++)
		if (g_file_test(paths->pdata[i], G_FILE_TEST_EXISTS))
			return paths->pdata[i];
	return NULL;
}

char *split_files_problem(const struct split_files *files, Dwarf_Die *skeleton)
{
	const char *code_path = files->search.code_path;
	g_autoptr(GPtrArray) paths = dwo_paths(&files->search, skeleton);
	const char *dwo = first_existing(paths), *package = first_existing(files->search.packages);
	g_autofree char *name = g_path_get_basename(paths->pdata[0]);
	if (package)
		return g_strdup_printf(
			"%s needs %s, but the package %s is from another build, incomplete or "
			"damaged; make it again from this build, which for GNU dwp must use "
			"-gdwarf-4",
			code_path, name, package);
	if (dwo)
		return g_strdup_printf("%s needs %s, which is from another build or damaged; "
				       "restore the .dwo files of this build",
				       code_path, dwo);
	return g_strdup_printf(
		"%s has its debug information in .dwo files, and %s is missing; copy them or their "
		".dwp package from the build, or name their folder with --debug-dir",
		code_path, (const char *)paths->pdata[0]);
}

const char *split_files_overwritten_path(const struct split_files *files)
{
	for (size_t i = 0; i < files->packages->len; i++) {
		const struct package *package = g_ptr_array_index(files->packages, i);
		if (elf_file_was_overwritten(package->source))
			return package->source->path;
	}
	return NULL;
}
