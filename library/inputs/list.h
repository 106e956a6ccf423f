/* From the inputs that a user names, with their folders and lists, to single inputs. */
#pragma once

#include "core/base/array.h"

#include <stdbool.h>

struct input_list {
	GPtrArray *paths;    /* NULL-terminated */
	GArray *weights;     /* of uint64_t, one for each path */
	GPtrArray *listings; /* the lists and folders that were read; NULL-terminated */
};

/*
 * A name is an input, a folder of inputs, or "@" and a file that names one of those on each line.
 * `weights` is NULL, or holds a number for each name, alone or with commas between. On failure too,
 * the list has to be cleared.
 */
bool input_list_fill(struct input_list *zeroed, const char *const *names,
		     const char *const *weights, GError **error);
void input_list_clear(struct input_list *list);
