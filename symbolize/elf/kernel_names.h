/* What the parts of a kernel are called. The caller frees each result. */
#pragma once

#include "core/profile/kinds.h"

/* A module's path without the suffix of its compression. */
char *loadable_plain_path(const char *path);

/* The kernel's own name for the module at a path, or for "[name]". */
char *loadable_name(const char *path);

char *ksymbol_name(const struct module *module);

/* For any module: the name that its file has, or would have. */
char *module_file_name(const struct module *module);
