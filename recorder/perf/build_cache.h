/*
 * With --buildid-mmap, perf leaves out two things that let a recording outlive a rebuild and move
 * to another machine: copies of the binaries in ~/.debug, and the build id of the vdso.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Keeps each file of a finished recording, and writes the vdso's id into its mappings. */
bool build_cache_add_recorded(const char *recording, GError **error);
