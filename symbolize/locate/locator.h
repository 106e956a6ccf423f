/* Finds the ELF file of a module. For one thread at a time. */
#pragma once

#include "core/profile/mapped_file.h"
#include "symbolize/elf/elf_file.h"
#include "symbolize/locate/search.h"

#define NO_FILE_PROBLEM                                                                           \
	"is memory with no file behind it, such as a JIT compiler's output; leave it out of the " \
	"trace with an address filter"

struct locator {
	struct binary_search search; /* owns its strings */
	GPtrArray *given;	     /* of struct elf_file */
	GPtrArray *opened;	     /* likewise */
	GHashTable *local_files;
};

struct located_file {
	struct elf_file *file; /* which the locator owns, or NULL */
	char *problem;	       /* about the first file that was tried and would not do */
	bool was_refused;      /* that file exists */
};

/* Fails if a given file is not a readable ELF file. It has to be cleared even then. */
bool locator_init(struct locator *locator, const struct binary_search *search, GError **error);
void locator_clear(struct locator *locator);

/*
 * The caller frees the problem. A part of the kernel gets a file that no other module shares, and
 * which may hold only debug information. `ran_here` lets this machine's vdso serve.
 */
struct located_file locator_find(struct locator *locator, const struct module *module,
				 bool ran_here);

/* Compares what a recording says of a mapped file with the files that are at hand. */
struct file_identity locator_identify(struct locator *locator, const struct mapped_file *mapped);

static inline struct elf_file *locator_given(const struct locator *locator, size_t index)
{
	return g_ptr_array_index(locator->given, index);
}

/* Whether `given[index]` has the module's file name. */
bool locator_given_is_named_as(const struct locator *locator, size_t index,
			       const struct module *module);

/* By build id if both have one, else by name; a program that has none, by its code's size. */
bool locator_given_matches(const struct locator *locator, size_t index,
			   const struct module *module);
