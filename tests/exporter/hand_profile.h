/* Profiles built by hand over small AArch64 programs, for the writers of call stacks. */
#pragma once

#include "exporter/common/writer.h"
#include "tests/support/outputs.h"

/*
 * `work` has six instructions before its return: one on line 7, three inlined from line 3 of
 * `inner` at line 8, and two on line 9. `main` starts with calls on lines 13 and 14.
 */
extern const char *const NESTED_PROGRAM;

/* Compiles C `source`, kept as program.c, into `file` in the working directory. */
void compile(const char *file, const char *source, const char *flags);

/* Adds `file` as a module mapped at 0x400000, with the build id that it has. */
struct module *add_module(struct profile *profile, const char *file);

/* Looks `symbol` up with nm. */
location_t locate(const struct module *module, const char *symbol);

/* Counts `runs` runs of the A64 `instructions` that start at `first`. */
void add_range(struct profile *profile, uint32_t context, location_t first, unsigned instructions,
	       uint64_t runs);

/*
 * Adds a thread whose `main` calls a tree of over `contexts` contexts in NESTED_PROGRAM, a few hot
 * and most cold. Returns how often `work` ran.
 */
uint64_t add_large_thread(struct profile *profile, const struct module *module, unsigned contexts);

/* Ends the test if the writer fails. */
void write_with(writer_fn *writer, const struct writer_input *input, const char *path);

/* Normalizes the profile, writes it to `path`, and returns the warnings, a line each. */
const char *write_profile(writer_fn *writer, struct profile *profile, const char *path);
