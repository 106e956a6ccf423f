/*
 * Puts the loads of a jitdump on the recording's clock. The file has CLOCK_MONOTONIC, which perf
 * uses with `-k mono`. Our emulator has a clock of its own, and records what the program read each
 * time it asked for that one, so a load's time names the very system call at which it was logged.
 */
#pragma once

#include "core/perf_data/records.h"
#include "decoder/machine/machine.h"

/* Both arguments must outlive it, and are not read before jit_clock_place. */
struct jit_clock *jit_clock_new(const struct perf_file *file, const struct time_conversion *ticks);
void jit_clock_free(struct jit_clock *clock);

/* Ignores a record that tells nothing about it. */
void jit_clock_add(struct jit_clock *clock, const struct perf_record *record);

/*
 * Whether the process may still be writing its jitdump as this is read, which happens when the
 * emulator hands over a recording in parts. What it has logged so far would mislead.
 */
bool jit_clock_is_running(struct jit_clock *clock, int32_t pid);

/*
 * Returns a new array of the loads of a jitdump that was mapped at `marker`, with the recording's
 * times. Without a common clock, it leaves out those at addresses that were reused, and warns.
 */
GArray *jit_clock_place(struct jit_clock *clock, const char *path, const struct jit_code *code,
			struct sample_id marker, GPtrArray *warnings);
