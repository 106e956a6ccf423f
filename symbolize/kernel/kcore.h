/* /proc/kcore or perf's copy of it: the kernel's memory, with all that the kernel patched. */
#pragma once

#include <glib.h>
#include <stdint.h>

/*
 * Returns the bytes from `start` on, as far as the file has them within `size`, or NULL. If it
 * cannot be read, sets an error that begins with the path and gives no remedy.
 */
GBytes *kcore_read(const char *path, uint64_t start, uint64_t size, GError **error);
