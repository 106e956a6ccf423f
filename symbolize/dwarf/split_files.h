/* The .dwp packages and .dwo files of one binary, each opened when a unit is first looked for. */
#pragma once

#include "symbolize/dwarf/split_unit.h"

struct split_search {
	const char *code_path;	 /* the binary's, for messages */
	const GArray *functions; /* the binary's, as sorted struct span */
	const char *symfs;	 /* or NULL */
	GPtrArray *packages;	 /* the paths that one may have */
	GPtrArray *folders;	 /* that may hold .dwo files; first that of the debug file */
};

struct split_files;

/* Takes the two arrays of strings. The rest must outlive the result. */
struct split_files *split_files_new(struct split_search search);
void split_files_free(struct split_files *files);

bool die_is_skeleton(Dwarf_Die *unit);

/* The unit of this build that the skeleton `die` stands for, which `files` owns; or NULL. */
struct split_unit *split_files_find(struct split_files *files, const struct dwarf_file *file,
				    Dwarf_Die *die);

/* Returns a new message on why that gave NULL. */
char *split_files_problem(const struct split_files *files, Dwarf_Die *skeleton);

/* The path of a package that was written to since it was opened, or NULL. */
const char *split_files_overwritten_path(const struct split_files *files);
