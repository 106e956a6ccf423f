#include "symbolize/locate/debug_files.h"

#include "core/base/cursor.h"
#include "core/host/host.h"
#include "core/profile/kinds.h"
#include "symbolize/elf/mini_debug_info.h"

#include <elfutils/libdwelf.h>
#include <libdeflate.h>
#include <stdlib.h>

/* What one file says about another that it needs. */
struct debug_link {
	const char *name; /* NULL if it gives none */
	struct build_id id;
	GElf_Word crc; /* with a name from .gnu_debuglink */
};

struct debug_lookup {
	struct debug_link link;
	bool (*matches)(const struct debug_link *link, const struct elf_file *file);
	GPtrArray *paths;
	struct elf_file *best;	 /* matches, but may lack DWARF */
	const char *other_build; /* the first file that has the link's name and does not match */
};

#define ADD_PATH(lookup, ...) g_ptr_array_add((lookup)->paths, g_build_filename(__VA_ARGS__, NULL))

/* Links are relative to the file itself, not to a symbolic link to it. */
static char *real_folder(const struct elf_file *file)
{
	g_autofree char *path = realpath(file->path, NULL);
	return g_path_get_dirname(path ?: file->path);
}

static bool has_found_dwarf(const struct debug_lookup *lookup)
{
	return lookup->best && elf_file_has_dwarf(lookup->best);
}

static void try_path(struct debug_lookup *lookup, const char *path)
{
	g_autoptr(ElfFile) file = elf_file_open(path, NULL);
	if (!file)
		return;
	if (!lookup->matches(&lookup->link, file)) {
		g_autofree char *name = g_path_get_basename(lookup->link.name ?: "/");
		if (!lookup->other_build && g_str_has_suffix(path, name) &&
		    elf_file_has_dwarf(file))
			lookup->other_build = path;
	} else if (elf_file_has_dwarf(file) ||
		   (!lookup->best && elf_file_section(file, ".symtab").left)) {
		g_clear_pointer(&lookup->best, elf_file_unref);
		lookup->best = g_steal_pointer(&file);
	}
}

/* Tries the given files, the lookup's own paths, and then whatever goes by build id. */
static void try_all(struct debug_lookup *lookup, const struct binary_search *search)
{
	const struct build_id *id = &lookup->link.id;
	for (const char *const *path = search->given; path && *path && !has_found_dwarf(lookup);
	     path++)
		try_path(lookup, *path);
	search_add_build_id_paths(search, id, lookup->paths);
	if (id->size) {
		g_ptr_array_add(lookup->paths, perf_cache_path(id, "debug"));
		g_ptr_array_add(lookup->paths, perf_cache_path(id, "elf"));
	}
	for (size_t i = 0; i < lookup->paths->len && !has_found_dwarf(lookup); i++)
		try_path(lookup, g_ptr_array_index(lookup->paths, i));
	char *fetched = has_found_dwarf(lookup) ? NULL : search_debuginfod(id, "debuginfo");
	if (fetched) {
		g_ptr_array_add(lookup->paths, fetched);
		try_path(lookup, fetched);
	}
}

static char *describe_failure(const struct debug_lookup *lookup)
{
	return lookup->other_build
		       ? g_strdup_printf("%s is from another build", lookup->other_build)
		       : g_strdup_printf("%s was not found", lookup->link.name);
}

static bool is_debug_file(const struct debug_link *link, const struct elf_file *file)
{
	if (link->id.size)
		return build_id_equal(&link->id, &file->build_id);
	return link->name && libdeflate_crc32(0, file->bytes, file->size) == link->crc;
}

/* The places where gdb looks for a .gnu_debuglink, and the top of each debug folder. */
static void add_linked_paths(struct debug_lookup *lookup, const struct binary_search *search,
			     const char *root, const char *folder)
{
	const char *name = lookup->link.name;
	ADD_PATH(lookup, root, folder, name);
	ADD_PATH(lookup, root, folder, ".debug", name);
	g_autoptr(GPtrArray) debug_folders = search_debug_folders(search);
	for (size_t i = 0; i < debug_folders->len; i++) {
		ADD_PATH(lookup, g_ptr_array_index(debug_folders, i), folder, name);
		ADD_PATH(lookup, g_ptr_array_index(debug_folders, i), name);
	}
}

static char *stripped_problem(const struct debug_lookup *lookup, const char *path)
{
	if (!lookup->link.name || lookup->best)
		return g_strdup_printf("%s has no debug information; build it with -g, or name an "
				       "unstripped copy or its debug file with --binary, or their "
				       ".build-id folder's parent with --debug-dir",
				       path);
	g_autofree char *failure = describe_failure(lookup);
	return g_strdup_printf("%s has no debug information, and its debug file %s; name the right "
			       "file with --binary, or its folder with --debug-dir",
			       path, failure);
}

static struct elf_file *open_mini_debug_info(const struct elf_file *code, char **problem)
{
	struct cursor packed = elf_file_section(code, ".gnu_debugdata");
	if (!packed.left || elf_file_section(code, ".symtab").left)
		return NULL;
	struct elf_file *file = mini_debug_info_open(code->path, packed);
	if (!file) {
		g_free(*problem);
		*problem = g_strdup_printf(
			"%s has no debug information, and its symbols in .gnu_debugdata are "
			"damaged "
			"or too large; copy it again, or name its debug file with --binary",
			code->path);
	}
	return file;
}

struct elf_file *debug_file_find(const struct binary_search *search, const struct elf_file *code,
				 const char *recorded_path, char **problem)
{
	g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
	struct debug_lookup lookup = {
		.link.id = code->build_id, .matches = is_debug_file, .paths = paths};
	lookup.link.name = dwelf_elf_gnu_debuglink(code->elf, &lookup.link.crc);
	const char *root = search->symfs ?: "";
	if (lookup.link.name) {
		g_autofree char *folder = real_folder(code);
		add_linked_paths(&lookup, search, "", folder);
	}
	if (lookup.link.name && recorded_path) {
		g_autofree char *folder = g_path_get_dirname(recorded_path);
		add_linked_paths(&lookup, search, root, folder);
	}
	if (recorded_path) /* where the file may be whole, if a stripped copy was given */
		ADD_PATH(&lookup, root, recorded_path);
	if (recorded_path && code->header.e_type == ET_REL)
		search_add_loadables(search, recorded_path, lookup.paths);
	if (recorded_path && g_str_has_prefix(recorded_path, KERNEL_PATH))
		search_add_kernels(search, true, lookup.paths);
	try_all(&lookup, search);
	if (!has_found_dwarf(&lookup))
		*problem = stripped_problem(&lookup, code->path);
	return lookup.best ?: open_mini_debug_info(code, problem);
}

/* DWARF 5's .debug_sup. A supplement has one too, with the same id and no name. */
static struct debug_link standard_link(const struct elf_file *file)
{
	struct cursor section = elf_file_section(file, ".debug_sup");
	cursor_u16(&section); /* version */
	bool is_supplement = cursor_u8(&section);
	const char *name = cursor_string(&section);
	struct cursor id = cursor_part(&section, cursor_uleb128(&section));
	if (section.overrun)
		return (struct debug_link){0};
	return (struct debug_link){is_supplement ? NULL : name, build_id_from(id.at, id.left), 0};
}

static struct debug_link supplement_link(const struct elf_file *file)
{
	struct cursor section = elf_file_section(file, ".gnu_debugaltlink");
	const char *name = cursor_string(&section);
	return section.overrun
		       ? standard_link(file)
		       : (struct debug_link){name, build_id_from(section.at, section.left), 0};
}

static bool is_supplement(const struct debug_link *link, const struct elf_file *file)
{
	struct debug_link own = standard_link(file);
	return link->id.size && (build_id_equal(&link->id, &file->build_id) ||
				 (!own.name && build_id_equal(&link->id, &own.id)));
}

static void add_supplement_paths(struct debug_lookup *lookup, const struct binary_search *search,
				 const struct elf_file *debug)
{
	const char *name = lookup->link.name;
	g_autofree char *folder = real_folder(debug);
	g_autofree char *base = g_path_get_basename(name);
	ADD_PATH(lookup, *name == '/' ? search->symfs ?: "" : folder, name);
	ADD_PATH(lookup, *name == '/' ? name : "");
	ADD_PATH(lookup, folder, base);
	/* Distributions keep them in /usr/lib/debug/.dwz. */
	const char *within_debug_folder = strstr(name, ".dwz/") ?: base;
	g_autoptr(GPtrArray) debug_folders = search_debug_folders(search);
	for (size_t i = 0; i < debug_folders->len; i++)
		ADD_PATH(lookup, g_ptr_array_index(debug_folders, i), within_debug_folder);
}

struct elf_file *debug_file_find_supplement(const struct binary_search *search,
					    const struct elf_file *debug, char **problem)
{
	g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
	struct debug_lookup lookup = {
		.link = supplement_link(debug), .matches = is_supplement, .paths = paths};
	if (!lookup.link.name)
		return NULL;
	add_supplement_paths(&lookup, search, debug);
	try_all(&lookup, search);
	if (!lookup.best) {
		g_autofree char *failure = describe_failure(&lookup);
		*problem = g_strdup_printf("dwz moved part of the debug information of %s to "
					   "another file, and %s; put the right one beside it, or "
					   "name its folder with --debug-dir",
					   debug->path, failure);
	}
	return lookup.best;
}

GPtrArray *debug_file_dwo_folders(const struct binary_search *search, const struct elf_file *code,
				  const struct elf_file *debug)
{
	GPtrArray *folders = search_debug_folders(search);
	if (code != debug)
		g_ptr_array_insert(folders, 0, real_folder(code));
	g_ptr_array_insert(folders, 0, real_folder(debug));
	return folders;
}

/* app.dwp also serves app.debug and app.stripped. */
static void add_package_paths(GPtrArray *paths, const char *folder, const char *file)
{
	g_autofree char *path = g_build_filename(folder, file, NULL);
	g_ptr_array_add(paths, g_strconcat(path, ".dwp", NULL));
	const char *suffix = strrchr(path, '.');
	if (suffix && !strchr(suffix, '/'))
		g_ptr_array_add(paths, g_strdup_printf("%.*s.dwp", (int)(suffix - path), path));
}

GPtrArray *debug_file_package_paths(const struct binary_search *search, const struct elf_file *code,
				    const struct elf_file *debug, const char *recorded_path)
{
	GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
	g_autofree char *real_code = realpath(code->path, NULL);
	g_autofree char *real_debug = realpath(debug->path, NULL);
	const char *files[] = {code->path, real_code, debug->path, real_debug, recorded_path};
	g_autoptr(GPtrArray) folders = debug_file_dwo_folders(search, code, debug);
	for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
		if (!files[i])
			continue;
		add_package_paths(paths, files[i] == recorded_path ? search->symfs ?: "" : "",
				  files[i]);
		g_autofree char *base = g_path_get_basename(files[i]);
		for (size_t j = 0; j < folders->len; j++) {
			add_package_paths(paths, folders->pdata[j], base);
			add_package_paths(paths, folders->pdata[j], files[i]);
		}
	}
	g_autoptr(GPtrArray) by_id = g_ptr_array_new_with_free_func(g_free);
	search_add_build_id_paths(search, &code->build_id, by_id);
	for (size_t i = 0; i < by_id->len; i++)
		add_package_paths(paths, "", by_id->pdata[i]);
	return paths;
}
