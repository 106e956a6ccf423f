/*
 * A file that gets its name only once it is whole and on the disk. Until then it has none, so even
 * SIGKILL leaves nothing behind. On a file system without O_TMPFILE, such as NFS, it has a hidden
 * one.
 */
#pragma once

#include <stdbool.h>
#include <stdio.h>

struct draft {
	FILE *file;
	char *path, *hidden_path;
	bool is_hidden; /* whether it now has that path */
};

/* Each of these sets errno on failure, and leaves what was at the path. A link is followed. */

/* It takes the mode of the file that it will replace, and has to be cleared even on failure. */
bool draft_open(struct draft *draft, const char *path);
bool draft_publish(struct draft *draft);
void draft_clear(struct draft *draft);

/* Tries to open one, and leaves nothing behind. */
bool draft_is_possible(const char *path);

/* All three at once. Signals wait until it is done. */
bool draft_write_whole(const char *path, const void *bytes, size_t size);

/* Flushes and syncs, as a power cut could otherwise leave a file's name without its bytes. */
bool reach_disk(FILE *file);
