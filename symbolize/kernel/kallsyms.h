/* A copy of /proc/kallsyms: the names and addresses of one boot's code. */
#pragma once

#include "core/base/array.h"
#include "core/profile/module.h"

struct kallsym {
	uint64_t address;
	const char *name;
	bool is_global;
};

struct kallsyms {
	char *path;
	GStrv lines;	      /* which hold the names */
	GHashTable *by_owner; /* arrays of struct kallsym, by address and then as listed */
	uint64_t data_end;    /* _edata, or 0 */
	bool has_text_end;    /* it lists _etext, as every whole one does */
	bool is_cut;	      /* the file is clearly truncated */
};

/* The owner of the kernel's own symbols. A module's is its name. */
#define KERNEL_OWNER ""

/* Fails with a message that begins with the path and gives no remedy. */
struct kallsyms *kallsyms_read(const char *path, GError **error);
void kallsyms_free(struct kallsyms *kallsyms);

/* NULL if it has none. */
const GArray *kallsyms_of(const struct kallsyms *kallsyms, const char *owner);

/* The address of a symbol in the kernel's own code, or 0. */
uint64_t kallsyms_address(const struct kallsyms *kallsyms, const char *name);

/* Whether the owner is no module, but stands for code that the kernel generated. */
bool kallsyms_owner_is_generated(const char *owner);
