/* The search for one module's file. For one thread at a time. */
#pragma once

#include "symbolize/binary/binary.h"

#define NO_FILE_PROBLEM                                                                           \
	"is memory with no file behind it, such as a JIT compiler's output; leave it out of the " \
	"trace with an address filter"

struct finder {
	struct binary_search search; /* owns its strings */
	GPtrArray *given;	     /* of struct binary */
	GPtrArray *opened;	     /* likewise */
	GHashTable *local_files;
};

struct finding {
	struct binary *binary; /* which the finder owns, or NULL */
	char *problem;	       /* about the first file that was tried and would not do */
	bool was_refused;      /* that file exists */
};

/* Fails if a given file is not a readable ELF file. It has to be cleared even then. */
bool finder_init(struct finder *finder, const struct binary_search *search, GError **error);
void finder_clear(struct finder *finder);

/*
 * The caller frees the problem. A part of the kernel gets a binary that no other module shares, and
 * which may hold only debug information. `ran_here` vouches for this machine's vdso.
 */
struct finding finder_search(struct finder *finder, const struct module *module, bool ran_here);

/* Whether `given[index]` has the module's file name. */
bool finder_given_is_named_as(const struct finder *finder, size_t index,
			      const struct module *module);

/* By build id if both have one, else by name. */
bool finder_given_matches(const struct finder *finder, size_t index, const struct module *module);
