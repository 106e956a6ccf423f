/* The files that `perf record --threads` and `--kcore` put beside `data`. */
#pragma once

#include "decoder/perf/container/file.h"

/* Adds them to a file whose header is read. `path` names the folder, its `data`, or a lone file. */
bool folder_read(struct perf_file *file, const char *path, GError **error);
