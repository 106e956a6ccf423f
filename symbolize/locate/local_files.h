/* The files at recorded paths on this machine, each as it was when first looked at. */
#pragma once

#include "core/profile/mapped_file.h"

#include <sys/stat.h>

struct local_file {
	bool exists; /* as a regular file; the rest is zero otherwise */
	struct stat status;
	struct inode inode;
	struct build_id id;
	uint64_t code_digest; /* 0 until it is asked for */
};

/* Returns a new table by path. */
GHashTable *local_files_new(void);

const struct local_file *local_file_at(GHashTable *files, const char *path);

/* 0 unless it is an ELF file. */
uint64_t local_file_code_digest(GHashTable *files, const char *path);

/* Whether the file that was just opened at `path` differs from the one first seen there. */
bool local_file_has_changed(GHashTable *files, const char *path, const struct stat *opened);
