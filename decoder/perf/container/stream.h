/* Divides one part of a recording into records, and unpacks the compressed ones. */
#pragma once

#include "decoder/perf/container/records.h"

struct perf_stream;

/* The stream notes in `file` whether it is cut, compressed or overpacked. */
struct perf_stream *perf_stream_new(struct perf_file *file, const struct perf_part *part);
void perf_stream_free(struct perf_stream *stream);

/*
 * Sets a record's type, misc, body and payload. False at the end. After a broken record it resumes
 * at the next sound ones, unless the part is compressed.
 */
bool perf_stream_next(struct perf_stream *stream, struct perf_record *record);
