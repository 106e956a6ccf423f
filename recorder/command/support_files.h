/* The files that come with the tool: beside it in the build tree, and in LIBDIR once installed. */
#pragma once

#include <glib.h>

#define PLUGIN_FILE "trace2prof-qemu.so"
#define VDSO_FILE "vdso-aarch64.so"
#define QEMU_BUILDER_FILE "build-qemu"

/* The folder of the running tool, by the name that it was installed under if that is a link. */
char *tool_folder(GError **error);

/* Returns an absolute path, which the caller frees. */
char *find_support_file(const char *name, GError **error);
