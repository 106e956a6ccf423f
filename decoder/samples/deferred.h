/*
 * With `--call-graph fp,defer`, the kernel finds a thread's user callers only when it returns to
 * them, and writes them once for all samples since it left them. The thread may have moved to
 * another CPU by then, so that record can lie anywhere in the file.
 */
#pragma once

#include "core/perf_data/sample.h"

/* Makes a pass over the file. Each distinct chain is kept once. */
struct deferred_chains *deferred_chains_read(struct perf_file *file);
void deferred_chains_free(struct deferred_chains *chains);

/* Addresses, innermost first. Empty if the record was lost. */
struct cursor deferred_chains_find(struct deferred_chains *chains,
				   const struct perf_sample *sample);
