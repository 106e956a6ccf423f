/* Output that appears whole or not at all. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* "-" is standard output. A file that would not change is left alone, so that no build reruns. */
bool output_write(const char *path, const GString *contents, GError **error);

/* Refuses an output that is one of the NULL-terminated `inputs`, which may be NULL. */
bool output_spares(const char *path, const char *const *inputs, GError **error);

/* Refuses an output, which may be NULL, that is an ELF file: it may be the one that was traced. */
bool output_spares_code(const char *path, GError **error);

/* Whether two outputs have one path. Either may be NULL. */
bool outputs_collide(const char *a, const char *b);
