/* The names and paths that binaries and debug files may have. The caller frees each result. */
#pragma once

#include "core/profile/kinds.h"
#include "core/profile/mapped_file.h"

/* The kernel appends this to the path of a file that was unlinked. */
#define DELETED_MARK " (deleted)"

struct binary_search {
	const char *symfs;		/* the root for recorded paths, or NULL */
	const char *const *given;	/* NULL-terminated binaries and debug files, or NULL */
	const char *const *debug_dirs;	/* NULL-terminated, or NULL; tried before the system's */
	const char *vmlinux, *kallsyms; /* or NULL */
};

/* The kernel's own name for the module at a path, or for "[name]". */
char *loadable_name(const char *path);

/* The module's path, without DELETED_MARK or REPLACED_MARK. */
char *module_recorded_path(const struct module *module);

/* For any module: the name that its file has, or would have. */
char *module_file_name(const struct module *module);

/* Warns of each named folder that is missing, since a file found elsewhere would hide that. */
void search_warn_of_folders(const struct binary_search *search, GPtrArray *warnings);

/* Returns a new array of the folders that hold debug files, in the order to try them. */
GPtrArray *search_debug_folders(const struct binary_search *search);

/* Adds to an array of strings the paths for this id in each debug folder's .build-id. */
void search_add_build_id_paths(const struct binary_search *search, const struct build_id *id,
			       GPtrArray *paths);

/* Adds the usual paths of a vmlinux; of every installed one, if a build id will choose. */
void search_add_kernels(const struct binary_search *search, bool has_build_id, GPtrArray *paths);

/* Adds the paths of a kernel module's uncompressed copy and of its debug file. */
void search_add_loadables(const struct binary_search *search, const char *recorded_path,
			  GPtrArray *paths);

/* The path that `build_id_list` in simpleperf's binary_cache folder gives this id, or NULL. */
char *binary_cache_find(const char *folder, const struct build_id *id);

/*
 * If DEBUGINFOD_URLS is set, fetches the "executable" or the "debuginfo" with this build id into
 * debuginfod's cache. Returns its path, or NULL.
 */
char *search_debuginfod(const struct build_id *id, const char *kind);
