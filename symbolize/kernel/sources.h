/* What shows one boot of a kernel from the inside: its list of symbols, and its memory. */
#pragma once

#include "core/profile/kinds.h"
#include "symbolize/kernel/kallsyms.h"

/* Reads each list once. */
struct lists {
	const struct kallsyms *given; /* or NULL */
	GHashTable *by_path;	      /* NULL for those that cannot be read */
};

/* `given` is a path, or NULL. On failure too, the lists have to be cleared. */
bool lists_init(struct lists *lists, const char *given, GError **error);
void lists_clear(struct lists *lists);

struct sources {
	struct boot boot; /* a copy, modules included */
	bool is_recorded; /* else it was made up for a module of a stored profile */
	struct lists *lists;

	bool sought; /* the rest, which stay NULL if there is none */
	const struct kallsyms *names;
	const struct kallsyms *cut_names; /* the first choice, if it is cut short */
	char *kcore;
	const struct kallsyms *kcore_names; /* from the same moment */
};

struct sources *sources_new(const struct boot *boot, bool is_recorded, struct lists *lists);
void sources_free(void *pointer);

/* NULL if the module was no part of this boot. */
const struct placement *sources_place(const struct sources *sources, const struct module *module);

/* NULL if the recording does not say where it lay. */
const struct placement *sources_kernel(const struct sources *sources);

/* Whether the kernel that this machine runs has the boot's address and size. */
bool sources_are_of_running(const struct sources *sources);

/* Returns a new array of a part's struct kallsym, with offsets for addresses; or NULL. */
GArray *sources_symbols(struct sources *sources, const struct module *module);

/* A part's bytes from memory or the recording, or NULL. Sets the error if a kcore is unreadable. */
GBytes *sources_code(struct sources *sources, const struct module *module, GError **error);

/* The given list, if it is of another build of the kernel and so is not used; else NULL. */
const struct kallsyms *sources_misfit(struct sources *sources);

/* Reports what a list that is known to be of this boot has, and the boot lacks. */
void sources_list_unrecorded(struct sources *sources, kernel_part_fn *add, void *self);

/* The symbol at the kernel's offset 0, or "" if its offsets are those of the vmlinux file. */
const char *kernel_origin(const struct module *kernel);

/* Whether the recorded kernel, which must exist, should end at one of these and does not. */
bool sources_size_differs(const struct sources *sources, uint64_t text_end, uint64_t data_end);
