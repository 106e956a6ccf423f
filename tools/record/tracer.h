/* One thread's control flow as the perf.data that `perf record -e PMU//u --per-thread` makes. */
#pragma once

#include "exporter/perf_writer.h"
#include "tools/record/architecture.h"

struct tracer;

/* Nothing appears at `path` before tracer_finish. */
struct tracer *tracer_new(const char *path, const struct architecture *architecture,
			  GError **error);
void tracer_free(struct tracer *tracer);

typedef struct tracer Tracer;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tracer, tracer_free)

/* Call this first. */
void tracer_exec(struct tracer *tracer, uint32_t pid, const char *name);

/* Maps code, which applies from the next tracer_run on. */
void tracer_map(struct tracer *tracer, const struct perf_mapping *mapping);

/* The thread is at `address`, and completes `size` bytes of code from there without a branch. */
void tracer_run(struct tracer *tracer, uint64_t address, unsigned size);

/* The instruction after those completed too. */
void tracer_step(struct tracer *tracer, const struct step *step);

/* The thread entered the kernel, and has not executed the instruction at `address`. */
void tracer_depart(struct tracer *tracer, enum departure why, uint64_t address);

/* Call this after a departure. */
bool tracer_finish(struct tracer *tracer, GError **error);
