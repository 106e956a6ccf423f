/*
 * Modules that are not simply a mapped file. Their paths tell them apart, so a stored profile keeps
 * the kind. Their offsets depend neither on the boot nor on which files are at hand.
 */
#pragma once

#include "core/profile/module.h"

#include <string.h>

/* perf appends the symbol at offset 0; simpleperf's ranges have none. */
#define KERNEL_PATH "[kernel.kallsyms]"
/* The top of memory, if the kernel's address is hidden. */
#define UNPLACED_PATH "[kernel.unplaced]"
/* Followed by NAME@ADDRESS, as names repeat. */
#define KSYMBOL_PATH "[ksymbol] "
/* Followed by the pid and ".map". */
#define JIT_PATH "/tmp/perf-"

enum module_kind {
	MODULE_FILE,
	MODULE_KERNEL,	 /* offsets count from the symbol in the path */
	MODULE_LOADABLE, /* a kernel module; from its load address */
	MODULE_KSYMBOL,	 /* a BPF program or a trampoline; from its start */
	MODULE_JIT, /* a jitdump, by file offset; or anonymous code, by an address's low bits */
};

enum {
	MAX_KERNEL_SIZE = 1 << 30 /* some recorders let it reach to the end of memory */
};

/* Whether this is how perf names a kernel module: by its file, or as "[name]" if it found none. */
static inline bool path_names_loadable(const char *path)
{
	if (*path == '[')
		return !g_str_has_prefix(path, "[kernel.") && !g_str_has_prefix(path, "[vdso");
	const char *suffix = g_strrstr(path, ".ko");
	return suffix && (!suffix[3] || (suffix[3] == '.' && !strchr(suffix, '/')));
}

/* A JIT compiler maps the start of this file, only so that the recording names it. */
static inline bool path_names_jitdump(const char *path)
{
	const char *name = g_str_has_suffix(path, ".dump") ? strrchr(path, '/') : NULL;
	return name && g_str_has_prefix(name, "/jit-");
}

static inline enum module_kind module_kind(const struct module *module)
{
	const char *path = module->path;
	if (g_str_has_prefix(path, KERNEL_PATH))
		return MODULE_KERNEL;
	if (g_str_has_prefix(path, KSYMBOL_PATH))
		return MODULE_KSYMBOL;
	if ((g_str_has_prefix(path, JIT_PATH) && g_str_has_suffix(path, ".map")) ||
	    path_names_jitdump(path))
		return MODULE_JIT;
	/* The text of ranges says nothing but the path and the build id. */
	bool is_unmapped_file = !module->map_size && (*path == '/' || module->build_id.size);
	bool may_be_loadable = module->is_kernel || is_unmapped_file;
	return may_be_loadable && path_names_loadable(path) ? MODULE_LOADABLE : MODULE_FILE;
}

/* Whether two records of one build count from the same origin, which a kernel's path names. */
static inline bool paths_share_offsets(const char *a, const char *b)
{
	return g_str_equal(a, b) ||
	       (!g_str_has_prefix(a, KERNEL_PATH) && !g_str_has_prefix(b, KERNEL_PATH));
}

static inline bool module_is_of_kernel(const struct module *module)
{
	enum module_kind kind = module_kind(module);
	return kind == MODULE_KERNEL || kind == MODULE_LOADABLE || kind == MODULE_KSYMBOL;
}

static inline bool module_is_vdso(const struct module *module)
{
	return g_str_has_prefix(module->path, "[vdso");
}

/* The caller frees it. */
static inline char *ksymbol_path(const char *name, uint64_t address)
{
	return g_strdup_printf(KSYMBOL_PATH "%s@%" G_GINT64_MODIFIER "x", name, address);
}

/* Where a part of the kernel lay. */
struct placement {
	const struct module *module;
	uint64_t start, size; /* `start` is the address of offset 0 */
	GBytes *code;	      /* if the recording holds it; else NULL */
};

/* The kernel under which one recording was made. */
struct boot {
	const char *folder; /* with copies of /proc/kcore and /proc/kallsyms, or NULL */
	GArray *placements;
};

/* Told of a part of the kernel that the recording does not mention. */
typedef void kernel_part_fn(void *self, const char *path, uint64_t start, uint64_t size);
