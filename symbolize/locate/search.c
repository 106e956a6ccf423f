#include "symbolize/locate/search.h"

#include "core/base/error.h"
#include "symbolize/elf/files.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <unistd.h>

#define SYSTEM_DEBUG_FOLDER "/usr/lib/debug"

/* Returns a new path, without the suffix of the module's compression. */
static char *loadable_plain_path(const char *path)
{
	const char *suffix = g_strrstr(path, ".ko.");
	return suffix && !strchr(suffix, '/') ? g_strndup(path, suffix + strlen(".ko") - path)
					      : g_strdup(path);
}

char *loadable_name(const char *path)
{
	char *name = g_path_get_basename(path + (*path == '['));
	name[strcspn(name, ".]")] = '\0';
	return g_strdelimit(name, "-", '_');
}

char *module_recorded_path(const struct module *module)
{
	size_t mark = g_str_has_suffix(module->path, REPLACED_MARK)  ? strlen(REPLACED_MARK)
		      : g_str_has_suffix(module->path, DELETED_MARK) ? strlen(DELETED_MARK)
								     : 0;
	return g_strndup(module->path, strlen(module->path) - mark);
}

char *module_file_name(const struct module *module)
{
	enum module_kind kind = module_kind(module);
	if (kind == MODULE_KERNEL)
		return g_strdup("vmlinux");
	if (kind != MODULE_LOADABLE)
		return g_path_get_basename(module->path);
	g_autofree char *name = loadable_name(module->path);
	g_autofree char *path = loadable_plain_path(module->path);
	return *path == '[' ? g_strconcat(name, ".ko", NULL) : g_path_get_basename(path);
}

static void warn_of_folder(const char *option, const char *path, GPtrArray *warnings)
{
	if (path && *path && !g_file_test(path, G_FILE_TEST_IS_DIR))
		warn(warnings, "%s is not a folder, so nothing was found there; correct %s", path,
		     option);
}

void search_warn_of_folders(const struct binary_search *search, GPtrArray *warnings)
{
	warn_of_folder("--symfs", search->symfs, warnings);
	for (const char *const *folder = search->debug_dirs; folder && *folder; folder++)
		warn_of_folder("--debug-dir", *folder, warnings);
}

GPtrArray *search_debug_folders(const struct binary_search *search)
{
	GPtrArray *folders = g_ptr_array_new_with_free_func(g_free);
	for (const char *const *folder = search->debug_dirs; folder && *folder; folder++)
		g_ptr_array_add(folders, g_strdup(*folder));
	if (search->symfs)
		g_ptr_array_add(folders,
				g_build_filename(search->symfs, SYSTEM_DEBUG_FOLDER, NULL));
	g_ptr_array_add(folders, g_strdup(SYSTEM_DEBUG_FOLDER));
	return folders;
}

void search_add_build_id_paths(const struct binary_search *search, const struct build_id *id,
			       GPtrArray *paths)
{
	if (!id->size)
		return;
	g_autofree char *hex = build_id_text(id);
	g_autoptr(GPtrArray) folders = search_debug_folders(search);
	for (size_t i = 0; i < folders->len; i++) {
		char *path = g_strdup_printf("%s/.build-id/%.2s/%s",
					     (char *)g_ptr_array_index(folders, i), hex, hex + 2);
		g_ptr_array_add(paths, g_strconcat(path, ".debug", NULL));
		g_ptr_array_add(paths, path);
	}
}

/* Adds FOLDER/NAME/REST for each name in the folder that has the prefix. */
static void add_each_in(const char *root, const char *folder, const char *prefix, const char *rest,
			GPtrArray *paths)
{
	g_autofree char *whole = g_build_filename(root, folder, NULL);
	g_autoptr(GDir) entries = g_dir_open(whole, 0, NULL);
	for (const char *name; entries && (name = g_dir_read_name(entries));)
		if (g_str_has_prefix(name, prefix))
			g_ptr_array_add(paths, g_build_filename(whole, name, rest, NULL));
}

void search_add_kernels(const struct binary_search *search, bool has_build_id, GPtrArray *paths)
{
	g_autoptr(GPtrArray) roots = has_build_id ? search_debug_folders(search)
						  : g_ptr_array_new_with_free_func(g_free);
	if (has_build_id || search->symfs)
		g_ptr_array_add(roots, g_strdup(search->symfs ?: "/"));
	for (size_t i = 0; i < roots->len; i++) {
		const char *root = g_ptr_array_index(roots, i);
		g_ptr_array_add(paths, g_build_filename(root, "vmlinux", NULL));
		g_ptr_array_add(paths, g_build_filename(root, "boot/vmlinux", NULL));
		if (!has_build_id)
			continue;
		add_each_in(root, "boot", "vmlinux-", NULL, paths);
		add_each_in(root, "lib/modules", "", "vmlinux", paths);
		add_each_in(root, "lib/modules", "", "build/vmlinux", paths);
	}
}

void search_add_loadables(const struct binary_search *search, const char *recorded_path,
			  GPtrArray *paths)
{
	if (*recorded_path != '/')
		return;
	g_autofree char *plain = loadable_plain_path(recorded_path);
	g_ptr_array_add(paths, g_build_filename(search->symfs ?: "", plain, NULL));
	g_autoptr(GPtrArray) folders = search_debug_folders(search);
	for (size_t i = 0; i < folders->len; i++) {
		char *path = g_build_filename(g_ptr_array_index(folders, i), plain, NULL);
		g_ptr_array_add(paths, path);
		g_ptr_array_add(paths, g_strconcat(path, ".debug", NULL));
	}
}

char *binary_cache_find(const char *folder, const struct build_id *id)
{
	g_autofree char *index = g_build_filename(folder, "build_id_list", NULL);
	g_auto(GStrv) lines = read_lines(index, NULL);
	/* A line is "0xID=PATH", with the id padded to its greatest size. */
	struct build_id padded = *id;
	padded.size = MAX_BUILD_ID_SIZE;
	g_autofree char *hex = build_id_text(&padded);
	g_autofree char *key = g_strdup_printf("0x%s=", hex);
	for (char **line = lines; line && *line; line++)
		if (!g_ascii_strncasecmp(g_strstrip(*line), key, strlen(key)))
			return g_build_filename(folder, *line + strlen(key), NULL);
	return NULL;
}

char *search_debuginfod(const struct build_id *id, const char *kind)
{
	const char *servers = g_getenv("DEBUGINFOD_URLS");
	if (!id->size || !servers || !*servers)
		return NULL;
	/* Linked, it would load libcurl and some thirty libraries more at every start. */
	void *library = dlopen("libdebuginfod.so.1", RTLD_NOW);
	if (!library)
		return NULL;
	g_autofree char *function = g_strconcat("debuginfod_find_", kind, NULL);
	void *(*begin)(void) = dlsym(library, "debuginfod_begin");
	int (*find)(void *, const uint8_t *, int, char **) = dlsym(library, function);
	void (*end)(void *) = dlsym(library, "debuginfod_end");

	void *client = begin();
	if (!client)
		return NULL;
	char *path = NULL;
	int fd = find(client, id->bytes, id->size, &path);
	end(client);
	if (fd < 0)
		return NULL;
	close(fd);
	return path;
}
