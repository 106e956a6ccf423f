/*
 * With --buildid-mmap, perf leaves out two things that let a recording outlive a rebuild and move
 * to another machine: copies of the binaries in ~/.debug, and the build id of the vdso.
 */
#pragma once

#include <stdbool.h>

/* Whether perf got to the end of it. */
bool recording_is_finished(const char *path);

/* Adds both to a finished recording. Sets errno if it cannot be written. */
bool recording_complete(const char *path);
