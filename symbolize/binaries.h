/* Finds the file behind each module of a profile, once. */
#pragma once

#include "core/profile/jit_code.h"
#include "core/profile/kinds.h"
#include "core/profile/mapped_file.h"
#include "symbolize/binary/binary.h"

/* A message that follows a path. */
#define CHANGED_WHILE_READ                                                                         \
	"changed while it was being read; try again with the build that ran, once nothing writes " \
	"to it"

struct binaries;

/* Fails if a file that the search names cannot be used. Copies what it needs from `search`. */
struct binaries *binaries_new(const struct binary_search *search, GError **error);
void binaries_free(struct binaries *binaries);

typedef struct binaries Binaries;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Binaries, binaries_free)

/*
 * Returns the module's file, which `binaries` owns, or NULL. A file whose build id differs from
 * the recorded one is never returned. Any thread may call this.
 */
struct binary *binaries_find(struct binaries *binaries, const struct module *module);

/* Like apk_library_at for a recorded path, but the result begins with that path. */
char *binaries_library_in_apk(const struct binaries *binaries, const char *apk, uint64_t *offset);

/* Reads a recorded path once. Without a result, `problem` is a phrase to follow that path. */
const struct jit_code *binaries_read_jitdump(struct binaries *binaries, const char *path,
					     const char **problem);

/* Why binaries_find returned NULL, and the remedy: a phrase to follow the module's path. */
const char *binaries_problem(struct binaries *binaries, const struct module *module);

/* Whether the module's bytes are those of a kernel's file, which it patched before they ran. */
bool binaries_lack_patches(struct binaries *binaries, const struct module *module);

/* Like binaries_problem, but for a trace that ran into code that the module's file lacks. */
const char *binaries_code_problem(struct binaries *binaries, const struct module *module);

/*
 * Whether `given[index]` is this module, a copy of it or its debug file: by build id if both have
 * one, else by file name or by what the module's file says.
 */
bool binaries_given_is(struct binaries *binaries, size_t index, const struct module *module);

/* Whether `given[index]` has the module's file name, whatever its build id. */
bool binaries_given_is_named_as(const struct binaries *binaries, size_t index,
				const struct module *module);

const struct binary *binaries_given(struct binaries *binaries, size_t index);

/* The rest may not be called while trace is being decoded. */

/* Compares what a recording says of a mapped file with the files that are at hand. */
struct file_identity binaries_identify(struct binaries *binaries, const struct mapped_file *mapped);

/* Reports the parts of the kernel that only the given kallsyms, or the recording's own, shows. */
void binaries_list_unrecorded(struct binaries *binaries, const struct boot *so_far,
			      kernel_part_fn *add, void *self);

/* From now on, the parts of the kernel that this boot has get the bytes they had in it. */
void binaries_set_boot(struct binaries *binaries, const struct boot *boot);

/*
 * Fails if a file was written to while in use, so that what was read may be of two builds. That
 * replaces any earlier error, whose cause it may well be.
 */
bool binaries_check_unchanged(const struct binaries *binaries, GError **error);

/* Warns of folders that are not there, and of kernel files that were refused or are damaged. */
void binaries_warn(struct binaries *binaries, const GPtrArray *ran, bool is_trace,
		   GPtrArray *warnings);
