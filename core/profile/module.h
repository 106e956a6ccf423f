/* Modules, the files that hold code, and locations within them. */
#pragma once

#include <elf.h>
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* A module's index in the high bits and a file offset in the low. Module 0 is "unknown". */
typedef uint64_t location_t;

#define NOWHERE ((location_t)0)

enum {
	LOCATION_OFFSET_BITS = 44,
	MAX_MODULES = 1 << (64 - LOCATION_OFFSET_BITS),
	MAX_BUILD_ID_SIZE = 20,
};

#define MAX_FILE_OFFSET ((UINT64_C(1) << LOCATION_OFFSET_BITS) - 1)

static inline location_t location_at(uint32_t module, uint64_t offset)
{
	return (uint64_t)module << LOCATION_OFFSET_BITS | offset;
}

static inline uint32_t location_module(location_t location)
{
	return location >> LOCATION_OFFSET_BITS;
}

static inline uint64_t location_offset(location_t location)
{
	return location & MAX_FILE_OFFSET;
}

struct build_id {
	uint8_t size; /* 0 if there is none */
	uint8_t bytes[MAX_BUILD_ID_SIZE];
};

/* Keeps the first MAX_BUILD_ID_SIZE bytes, as perf does. */
struct build_id build_id_from(const uint8_t *bytes, size_t size);

/* Ignores trailing zeros, with which older recorders pad a short id. */
bool build_id_equal(const struct build_id *a, const struct build_id *b);

/* Without that padding, if what is left has the size of an id that linkers make. */
struct build_id build_id_unpadded(const struct build_id *id);

/* Lower-case hex. The caller frees it. */
char *build_id_text(const struct build_id *id);

struct module {
	uint32_t index;
	char *path; /* as recorded; not always a file, as with "[vdso]" */
	struct build_id build_id;
	uint64_t code_digest; /* tells builds apart in stored counts if there is no id; or 0 */
	bool is_program;      /* the executable of some process, not a library */
	bool is_kernel;	      /* the kernel, or one of its modules */
	bool is_dump; /* raw memory from a snapshot folder: no ELF, and `path` opens as it is */

	/* The first place where it was mapped, for formats that show addresses. */
	uint64_t map_start, map_size, map_offset;

	GArray *names; /* of struct name; NULL if there are none */

	uint64_t code_misses; /* how often the trace entered it and its bytes were not at hand */
	uint64_t mismatches;  /* how often it contradicted them; not stored */
};

/* A function name that came with a recording, for when the module's file is not at hand. */
struct name {
	uint64_t offset, size;
	char *text;
};

/* Copies `text`. Call names_sort before the next look-up. */
void names_add(struct module *module, uint64_t offset, uint64_t size, const char *text);
void names_sort(struct module *module);

/* The name of the function that holds `offset`, or NULL. */
const char *names_find(const struct module *module, uint64_t offset);

/* All modules of a profile, each once. */
struct modules {
	GPtrArray *list; /* of struct module, by index */
	GHashTable *by_identity;
};

void modules_init(struct modules *modules);
void modules_clear(struct modules *modules);

/*
 * Returns the module with this build id, or without one, this path, and adds it if it is new.
 * Beyond MAX_MODULES it returns the unknown module.
 */
struct module *modules_intern(struct modules *modules, const char *path, const struct build_id *id);

static inline struct module *modules_at(const struct modules *modules, uint32_t index)
{
	return g_ptr_array_index(modules->list, index);
}

/* The `code_digest` of an ELF file, as proto/counts.proto defines it. Segments are Elf64_Phdr. */
uint64_t digest_of_code(const uint8_t *bytes, size_t size, const Elf64_Ehdr *header,
			const GArray *code_segments);
