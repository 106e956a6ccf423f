/*
 * Writes the side band that samples need, just ahead of them: forks, names, mappings and exits. It
 * comes from the threads and address spaces that the decoder chose, not from the recording's
 * records, so a reader finds the right code even where a sample's time is only its AUX record's.
 */
#pragma once

#include "decoder/samples/raw_sample.h"
#include "exporter/perf_data/writer.h"
#include "symbolize/binaries.h"

struct sideband_writer;

struct sideband_writer *sideband_writer_new(struct perf_writer *writer, struct binaries *binaries);

/* Writes what has to precede the sample, and leaves the writer at the sample's moment. */
void sideband_write_before(struct sideband_writer *sideband, const struct raw_sample *sample);

/* Writes the remaining exits, and frees the writer. */
void sideband_writer_finish(struct sideband_writer *sideband);

static inline struct perf_thread perf_thread_of(const struct task *task)
{
	return (struct perf_thread){task->pid, task->tid};
}
