/* Where a user's binaries and debug files may be. */
#pragma once

#include "core/profile/module.h"

struct binary_search {
	const char *symfs;		/* the root for recorded paths, or NULL */
	const char *const *given;	/* NULL-terminated binaries and debug files, or NULL */
	const char *const *debug_dirs;	/* NULL-terminated, or NULL; tried before the system's */
	const char *vmlinux, *kallsyms; /* or NULL */
};

/* Warns of each named folder that is none, since other places may hide the mistake. */
void search_warn_of_folders(const struct binary_search *search, GPtrArray *warnings);

/* Returns a new array of the folders that hold debug files, in the order to try them. */
GPtrArray *search_debug_folders(const struct binary_search *search);

/* Adds to an array of strings the paths at which files with this build id are filed. */
void search_add_filed(const struct binary_search *search, const struct build_id *id,
		      GPtrArray *paths);

/* Adds the usual paths of a vmlinux; of every installed one, if a build id will choose. */
void search_add_kernels(const struct binary_search *search, bool has_build_id, GPtrArray *paths);

/* Adds the paths of a kernel module's uncompressed copy and of its debug file. */
void search_add_loadables(const struct binary_search *search, const char *recorded_path,
			  GPtrArray *paths);

/*
 * If DEBUGINFOD_URLS is set, fetches the "executable" or the "debuginfo" with this build id into
 * debuginfod's cache. Returns its path, which the caller frees, or NULL.
 */
char *search_debuginfod(const struct build_id *id, const char *kind);
