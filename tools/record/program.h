/* What the recorder needs to know about ELF files. */
#pragma once

#include "core/profile/module.h"

/*
 * Finds `name` as a shell would, and checks that it is an AArch64 program whose loader is in
 * `sysroot` or on this machine. The caller frees the path.
 */
char *program_find(const char *name, const char *sysroot, GError **error);

/* Has size 0 if the file has none or is no ELF file. */
struct build_id file_build_id(const char *path);
