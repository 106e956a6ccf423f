/*
 * What only this machine, today, knows of a profile's modules. A recording may have only their
 * paths, and the file at a path will be another one day.
 */
#pragma once

#include "core/profile/profile.h"
#include "decoder/machine/code.h"
#include "symbolize/binaries.h"

/*
 * Gives each module that ran and has no build id that of its file, or else, on request, a digest of
 * its code. Modules can then be equal, so the profile has to be merged.
 */
void builds_identify(struct profile *profile, struct binaries *binaries, bool with_digests);

/* Fails if the file that is found for a module does not have the module's digest. */
bool builds_check(const struct modules *modules, struct binaries *binaries, GError **error);

/* For counts that leave the machine: names the functions that ran in the kernel and in JIT code. */
void generated_code_name(struct profile *profile, struct binaries *binaries);

/* Ranges that were counted without their binary are marked as A64, whatever they are. */
void correct_instruction_sets(GArray *ranges, const struct modules *modules,
			      const struct code_provider *code);

/* Returns a new array of the modules that have counts, by path. */
GPtrArray *modules_that_ran(const struct profile *profile);

/* For g_ptr_array_sort. */
int modules_compare_paths(const void *left, const void *right);
