/* What the path of an output leads to: a file that can be replaced, or a stream. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

/* Returns a new path: where the links end, though nothing may be there yet. */
char *destination_of(const char *path);

/*
 * Whether a rename must not replace it: "-", a device, a pipe, or an open descriptor such as
 * /dev/stdout, whose file holds the output of others too.
 */
bool destination_is_stream(const char *path);

/* Sets errno if such a stream does not. It stays unopened, since a pipe's reader would notice. */
bool destination_takes_writes(const char *path);

/* Opens such a stream, or sets errno. For "-" it is `stdout`. */
FILE *destination_open(const char *path);
