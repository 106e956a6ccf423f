/* Keeps copies of binaries in ~/.debug, in perf's layout, so that a rebuild spoils no recording. */
#pragma once

#include "core/profile/module.h"

/*
 * Copies the file at `source`, which is known as `path`, if it still has that perf_cache_key.
 * Without a HOME that can be written, or with TRACE2PROF_KEEP_BINARIES=0, nothing is kept.
 */
void build_id_cache_add(const char *source, const char *path, const struct build_id *id);

/* Likewise for the running kernel's vDSO. */
void build_id_cache_add_vdso(void);

/* Keeps another vDSO whenever it can, since a recording cannot be decoded without it. */
void build_id_cache_add_image(const struct build_id *id, const void *image, size_t size);
