/* Output that appears whole or not at all. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* "-" is standard output. A file that would not change is left alone, so that no build reruns. */
bool output_write(const char *path, const GString *contents, GError **error);

/* Fails as output_write would, as far as that shows beforehand. `path` may be NULL. */
bool output_check_writable(const char *path, GError **error);

/* Whether two outputs lead to one path. Either may be NULL. */
bool outputs_collide(const char *a, const char *b);
