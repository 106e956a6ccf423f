/* Which programs --only takes. */
#pragma once

#include <glib.h>
#include <stdbool.h>

struct selection {
	GPtrArray *patterns;	 /* with none, it takes all */
	GHashTable *passed_over; /* names */
};

void selection_init(struct selection *selection, char **patterns);
void selection_clear(struct selection *selection);

/* A pattern may fit the path by which the program was run, or the one without links. */
bool selection_takes(struct selection *selection, const char *path);

/* The names of the programs that it did not take, as a new string. */
char *selection_list_others(const struct selection *selection);
