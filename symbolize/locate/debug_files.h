/* Finds the files that debug information was moved to. A file of another build is never taken. */
#pragma once

#include "symbolize/elf/elf_file.h"
#include "symbolize/locate/search.h"

/*
 * Returns the file that holds the DWARF stripped from `code`, else one that holds its symbols, such
 * as its own MiniDebugInfo, else NULL. `recorded_path` may be NULL. Unless DWARF was found, sets
 * *problem to a new message that says why and what to do.
 */
struct elf_file *debug_file_find(const struct binary_search *search, const struct elf_file *code,
				 const char *recorded_path, char **problem);

/*
 * Returns the file in which dwz put what `debug` shares with other files. Returns NULL if there is
 * none, and then sets *problem if there should be.
 */
struct elf_file *debug_file_find_supplement(const struct binary_search *search,
					    const struct elf_file *debug, char **problem);

/*
 * These return new arrays of strings: the paths that a .dwp package may have, and the folders that
 * may hold .dwo files. Those files have no build id, so each unit in them has to be checked.
 */
GPtrArray *debug_file_package_paths(const struct binary_search *search, const struct elf_file *code,
				    const struct elf_file *debug, const char *recorded_path);
GPtrArray *debug_file_dwo_folders(const struct binary_search *search, const struct elf_file *code,
				  const struct elf_file *debug);
