/* The meta info of Android's simpleperf, which perf's own files lack. */
#pragma once

#include "core/profile/stats.h"
#include "decoder/perf/container/file.h"

/* Describes the file's events, and counts the records that simpleperf itself dropped. */
void simpleperf_read_meta_info(struct perf_file *file, struct stats *stats);
