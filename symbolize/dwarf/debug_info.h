/*
 * An index of a file's DWARF that grows on demand: a unit is read when an address in it is first
 * asked for, and a function's inlined calls likewise. libdw's own look-ups need .debug_aranges,
 * which clang omits, miss inlined calls, and take milliseconds each.
 */
#pragma once

#include "core/base/spans.h"
#include "symbolize/dwarf/frames.h"
#include "symbolize/elf/elf_file.h"

struct debug_info;

struct debug_sources {
	const struct elf_file *debug;	   /* the file with its DWARF */
	const struct elf_file *supplement; /* dwz's shared file, or NULL */
	bool lacks_supplement;		   /* then only lines are read */
};

/*
 * Returns NULL without readable DWARF, with errno ENOMEM if memory was short. `frames` and the
 * sources must outlive the result.
 */
struct debug_info *debug_info_open(const struct debug_sources *sources, struct frames *frames);
void debug_info_free(struct debug_info *info);

/* After -gsplit-dwarf it must be given its other files, which outlive it, before all else. */
struct split_files;
bool debug_info_is_split(const struct debug_info *info);
void debug_info_set_split_files(struct debug_info *info, struct split_files *files);

/*
 * Fills in as much of the innermost frame at `address` as is known, and leaves the rest. Lowers
 * `until` to where the frame may change.
 */
void debug_info_locate(struct debug_info *info, uint64_t address, struct frame *frame,
		       uint64_t *until);

/* Returns a new message on what debug_info_locate has had to do without, or NULL. */
char *debug_info_problem(const struct debug_info *info);

/* Adds each struct statement that begins at `address`. */
void debug_info_add_statements(struct debug_info *info, uint64_t address, GArray *statements);

/* Stands for the unit that holds `address`, or is NULL. */
const void *debug_info_unit(struct debug_info *info, uint64_t address);

/* DW_AT_producer of the unit that holds `address`, or NULL. */
const char *debug_info_producer(struct debug_info *info, uint64_t address);

/* Reads the unit that holds `address`, if there is one. */
void debug_info_read_unit(struct debug_info *info, uint64_t address);

/* Adds to `spans` the code of the functions called `name` in the units read so far. */
void debug_info_add_code(struct debug_info *info, const char *name, GArray *spans);

/* Reads every unit, and adds the name of each function that has code, perhaps more than once. */
void debug_info_add_names(struct debug_info *info, GPtrArray *names);
