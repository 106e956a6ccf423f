/* From a recorded mapping to a module and its offsets, as core/profile/kinds.h defines them. */
#pragma once

#include "decoder/machine/machine.h"

/* A mapping of the kernel's has the pid KERNEL_PID. Returns a file's module, else NULL. */
struct module *mappings_add(struct machine *machine, struct sample_id who, const char *path,
			    const struct build_id *id, struct extent recorded);

/* A function of a jitdump. It is left out where it only repeats the code of a file. */
void mappings_add_jit(struct machine *machine, struct sample_id who, const char *path,
		      const struct build_id *id, struct extent extent);

/* Whether a process may have copied code into memory of this name; see moved_text.h. */
bool mappings_may_be_copy(const char *path, const struct build_id *id);

/*
 * Once the recording's own mappings of the kernel are there, adds those that only a list of its
 * symbols shows. `id` is the kernel's.
 */
void mappings_complete_kernel(struct machine *machine, const struct build_id *id);
