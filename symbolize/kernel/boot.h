/* One boot of a kernel: where its parts lay, and the kallsyms and kcore that describe it. */
#pragma once

#include "core/profile/kinds.h"
#include "symbolize/kernel/kallsyms.h"

struct kallsyms_cache {
	struct kallsyms *given; /* by --kallsyms, or NULL */
	GHashTable *by_path;	/* owns them all; NULL for those that cannot be read */
};

struct kernel_boot {
	struct boot recorded; /* a copy, modules included */
	bool is_recorded;     /* else it was made up for a module of a stored profile */
	struct kallsyms_cache *cache;

	bool has_searched; /* the fields below are set; each is NULL if there is none */
	const struct kallsyms *kallsyms;
	const struct kallsyms *cut_kallsyms; /* the first choice, if it is cut short */
	char *kcore;
	const struct kallsyms *kcore_kallsyms; /* from the same moment */
};

struct kernel_boot *boot_new(const struct boot *recorded, bool is_recorded,
			     struct kallsyms_cache *cache);
void boot_free(void *pointer);

/* NULL if the module was no part of this boot. */
const struct placement *boot_placement(const struct kernel_boot *boot, const struct module *module);

/* NULL if the recording does not say where it lay. */
const struct placement *boot_kernel(const struct kernel_boot *boot);

/* Whether the kernel that this machine runs has the boot's address and size. */
bool boot_is_running(const struct kernel_boot *boot);

/* Returns a new array of a part's struct kallsym, with offsets for addresses; or NULL. */
GArray *boot_symbols(struct kernel_boot *boot, const struct module *module);

/* A part's bytes from memory or the recording, or NULL. Sets the error if a kcore is unreadable. */
GBytes *boot_code(struct kernel_boot *boot, const struct module *module, GError **error);

/* The given kallsyms, if it is of another build of the kernel and so is not used; else NULL. */
const struct kallsyms *boot_mismatched_kallsyms(struct kernel_boot *boot);

/* Reports the parts that this boot's kallsyms has and the recording does not mention. */
void boot_list_unrecorded(struct kernel_boot *boot, kernel_part_fn *add, void *self);

/* The symbol at the kernel's offset 0, or "" if its offsets are those of the vmlinux file. */
const char *kernel_origin(const struct module *kernel);

/* Returns a new copy of the name of a BPF program or a trampoline. */
char *ksymbol_name(const struct module *module);

/* Whether the recorded kernel, which must exist, should end at one of these and does not. */
bool boot_size_differs(const struct kernel_boot *boot, uint64_t text_end, uint64_t data_end);

/*
 * Returns up to `size` bytes from `start` on out of /proc/kcore or perf's copy of it, or NULL. If
 * it cannot be read, sets an error that begins with the path and gives no remedy.
 */
GBytes *kcore_read(const char *path, uint64_t start, uint64_t size, GError **error);
