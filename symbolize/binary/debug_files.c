#include "symbolize/binary/debug_files.h"

#include "core/base/cursor.h"
#include "core/host/host.h"
#include "core/profile/kinds.h"

#include <elfutils/libdwelf.h>
#include <stdlib.h>
#include <zlib.h>

/* What one file says about another that it needs. */
struct link {
	const char *name; /* NULL if it gives none */
	struct build_id id;
	GElf_Word crc; /* with a name from .gnu_debuglink */
};

struct hunt {
	struct link link;
	bool (*matches)(const struct link *link, const struct elf_file *file);
	GPtrArray *paths;
	struct elf_file *best; /* matches, but may lack DWARF */
	char *other_build;     /* the first file that has the link's name and does not match */
};

static void hunt_clear(struct hunt *hunt)
{
	g_ptr_array_unref(hunt->paths);
	g_free(hunt->other_build);
}

typedef struct hunt Hunt;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Hunt, hunt_clear)

#define ADD_PATH(hunt, ...) g_ptr_array_add((hunt)->paths, g_build_filename(__VA_ARGS__, NULL))

/* Links are relative to the file itself, not to a symbolic link to it. */
static char *real_folder(const struct elf_file *file)
{
	g_autofree char *path = realpath(file->path, NULL);
	return g_path_get_dirname(path ?: file->path);
}

static bool is_over(const struct hunt *hunt)
{
	return hunt->best && elf_file_has_dwarf(hunt->best);
}

static void try_path(struct hunt *hunt, const char *path)
{
	g_autoptr(ElfFile) file = elf_file_open(path, NULL);
	if (!file)
		return;
	if (!hunt->matches(&hunt->link, file)) {
		g_autofree char *name = g_path_get_basename(hunt->link.name ?: "/");
		if (!hunt->other_build && g_str_has_suffix(path, name) && elf_file_has_dwarf(file))
			hunt->other_build = g_strdup(path);
	} else if (elf_file_has_dwarf(file) ||
		   (!hunt->best && elf_file_section(file, ".symtab").left)) {
		g_clear_pointer(&hunt->best, elf_file_free);
		hunt->best = g_steal_pointer(&file);
	}
}

/* Tries the given files, the hunt's own paths, and then whatever goes by build id. */
static void run_hunt(struct hunt *hunt, const struct binary_search *search)
{
	const struct build_id *id = &hunt->link.id;
	for (const char *const *path = search->given; path && *path && !is_over(hunt); path++)
		try_path(hunt, *path);
	search_add_filed(search, id, hunt->paths);
	if (id->size) {
		g_ptr_array_add(hunt->paths, perf_cache_path(id, "debug"));
		g_ptr_array_add(hunt->paths, perf_cache_path(id, "elf"));
	}
	for (size_t i = 0; i < hunt->paths->len && !is_over(hunt); i++)
		try_path(hunt, g_ptr_array_index(hunt->paths, i));
	g_autofree char *fetched = is_over(hunt) ? NULL : search_debuginfod(id, "debuginfo");
	if (fetched)
		try_path(hunt, fetched);
}

static char *describe_failure(const struct hunt *hunt)
{
	return hunt->other_build ? g_strdup_printf("%s is from another build", hunt->other_build)
				 : g_strdup_printf("%s was not found", hunt->link.name);
}

static bool is_debug_file(const struct link *link, const struct elf_file *file)
{
	if (link->id.size)
		return build_id_equal(&link->id, &file->build_id);
	size_t size = 0;
	const char *bytes = elf_rawfile(file->elf, &size);
	return link->name && crc32_z(0, (const uint8_t *)bytes, size) == link->crc;
}

/* The places where gdb looks for a .gnu_debuglink, and the top of each debug folder. */
static void add_linked_paths(struct hunt *hunt, const struct binary_search *search,
			     const char *root, const char *folder)
{
	const char *name = hunt->link.name;
	ADD_PATH(hunt, root, folder, name);
	ADD_PATH(hunt, root, folder, ".debug", name);
	g_autoptr(GPtrArray) debug_folders = search_debug_folders(search);
	for (size_t i = 0; i < debug_folders->len; i++) {
		ADD_PATH(hunt, g_ptr_array_index(debug_folders, i), folder, name);
		ADD_PATH(hunt, g_ptr_array_index(debug_folders, i), name);
	}
}

static char *stripped_problem(const struct hunt *hunt, const char *path)
{
	if (!hunt->link.name || hunt->best)
		return g_strdup_printf("%s has no debug information; build it with -g, or name an "
				       "unstripped copy or its debug file with --binary, or their "
				       ".build-id folder's parent with --debug-dir",
				       path);
	g_autofree char *failure = describe_failure(hunt);
	return g_strdup_printf("%s has no debug information, and its debug file %s; name the right "
			       "file with --binary, or its folder with --debug-dir",
			       path, failure);
}

struct elf_file *debug_file_find(const struct binary_search *search, const struct elf_file *code,
				 const char *recorded_path, char **problem)
{
	g_auto(Hunt) hunt = {.link.id = code->build_id,
			     .matches = is_debug_file,
			     .paths = g_ptr_array_new_with_free_func(g_free)};
	hunt.link.name = dwelf_elf_gnu_debuglink(code->elf, &hunt.link.crc);
	const char *root = search->symfs ?: "";
	if (hunt.link.name) {
		g_autofree char *folder = real_folder(code);
		add_linked_paths(&hunt, search, "", folder);
	}
	if (hunt.link.name && recorded_path) {
		g_autofree char *folder = g_path_get_dirname(recorded_path);
		add_linked_paths(&hunt, search, root, folder);
	}
	if (recorded_path) /* where the file may be whole, if a stripped copy was given */
		ADD_PATH(&hunt, root, recorded_path);
	if (recorded_path && code->header.e_type == ET_REL)
		search_add_loadables(search, recorded_path, hunt.paths);
	if (recorded_path && g_str_has_prefix(recorded_path, KERNEL_PATH))
		search_add_kernels(search, true, hunt.paths);
	run_hunt(&hunt, search);
	if (!is_over(&hunt))
		*problem = stripped_problem(&hunt, code->path);
	return hunt.best;
}

/* DWARF 5's .debug_sup. A supplement has one too, with the same id and no name. */
static struct link standard_link(const struct elf_file *file)
{
	struct cursor section = elf_file_section(file, ".debug_sup");
	cursor_u16(&section); /* version */
	bool is_supplement = cursor_u8(&section);
	const char *name = cursor_string(&section);
	struct cursor id = cursor_part(&section, cursor_uleb128(&section));
	if (section.overrun)
		return (struct link){0};
	return (struct link){is_supplement ? NULL : name, build_id_from(id.at, id.left), 0};
}

static struct link supplement_link(const struct elf_file *file)
{
	struct cursor section = elf_file_section(file, ".gnu_debugaltlink");
	const char *name = cursor_string(&section);
	return section.overrun ? standard_link(file)
			       : (struct link){name, build_id_from(section.at, section.left), 0};
}

static bool is_supplement(const struct link *link, const struct elf_file *file)
{
	struct link own = standard_link(file);
	return link->id.size && (build_id_equal(&link->id, &file->build_id) ||
				 (!own.name && build_id_equal(&link->id, &own.id)));
}

static void add_supplement_paths(struct hunt *hunt, const struct binary_search *search,
				 const struct elf_file *debug)
{
	const char *name = hunt->link.name;
	g_autofree char *folder = real_folder(debug);
	g_autofree char *base = g_path_get_basename(name);
	ADD_PATH(hunt, *name == '/' ? search->symfs ?: "" : folder, name);
	ADD_PATH(hunt, *name == '/' ? name : "");
	ADD_PATH(hunt, folder, base);
	/* Distributions keep them in /usr/lib/debug/.dwz. */
	const char *within_debug_folder = strstr(name, ".dwz/") ?: base;
	g_autoptr(GPtrArray) debug_folders = search_debug_folders(search);
	for (size_t i = 0; i < debug_folders->len; i++)
		ADD_PATH(hunt, g_ptr_array_index(debug_folders, i), within_debug_folder);
}

struct elf_file *debug_file_find_supplement(const struct binary_search *search,
					    const struct elf_file *debug, char **problem)
{
	g_auto(Hunt) hunt = {.link = supplement_link(debug),
			     .matches = is_supplement,
			     .paths = g_ptr_array_new_with_free_func(g_free)};
	if (!hunt.link.name)
		return NULL;
	add_supplement_paths(&hunt, search, debug);
	run_hunt(&hunt, search);
	if (!hunt.best) {
		g_autofree char *failure = describe_failure(&hunt);
		*problem = g_strdup_printf("dwz moved part of the debug information of %s to "
					   "another file, and %s; put the right one beside it, or "
					   "name its folder with --debug-dir",
					   debug->path, failure);
	}
	return hunt.best;
}
