/* An unlinked file, for bytes that must be read by offset and cannot be where they are. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

/* Close it with fclose. */
FILE *spool_new(GError **error);

/* Flushes it, and fails if any write did. */
bool spool_finish(FILE *spool, GError **error);
