/*
 * The kernel, its modules and the code it generates. Each part has one binary, which takes names
 * from its file or else from kallsyms, and bytes from kcore or else from its file. The bytes belong
 * to the latest boot that had the part. For one thread at a time.
 */
#pragma once

#include "symbolize/binary/binary.h"
#include "symbolize/locate/locator.h"

struct kernel;

/* Fails if the search names a kallsyms that cannot be used. Adds its binaries to `binaries`. */
struct kernel *kernel_new(struct locator *locator, GPtrArray *binaries, GError **error);
void kernel_free(struct kernel *kernel);

void kernel_list_unrecorded(struct kernel *kernel, const struct boot *so_far, kernel_part_fn *add,
			    void *self);
void kernel_add_boot(struct kernel *kernel, const struct boot *boot);

/* Whether the latest boot is the one that this machine is in. */
bool kernel_is_running(struct kernel *kernel);

/* The result belongs to `kernel`. */
const struct located_binary *kernel_find(struct kernel *kernel, const struct module *module);

/* See binaries_warn. */
void kernel_warn(struct kernel *kernel, const GPtrArray *ran, bool is_trace, GPtrArray *warnings);
