/*
 * One ELF file or memory dump: its code bytes, its functions and its source lines. All addresses
 * are file offsets. Results live as long as the binary.
 */
#pragma once

#include "core/isa/isa.h"
#include "core/isa/registers.h"
#include "symbolize/dwarf/frames.h"
#include "symbolize/locate/search.h"

struct binary;

/* Takes a reference to `elf`. */
struct elf_file;
struct binary *binary_of_elf(struct elf_file *elf);

/* Each fails with a message that begins with the path and gives no remedy. */
struct binary *binary_open_elf(const char *path, GError **error);
struct binary *binary_open_dump(const char *path, GError **error);
void binary_free(struct binary *binary);

/* Takes symbols, whose addresses are offsets. `problem` says why it has no source lines. */
struct symbols;
struct binary *binary_of_symbols(const char *path, struct symbols *symbols, const char *problem);

/* The source line of the code from `start` up to the next one's. */
struct listed_line {
	uint64_t start;
	const char *file;
	uint32_t line;
};

/* Takes a sorted array of those, for a binary of symbols. The names must live as long as that. */
void binary_set_lines(struct binary *binary, GArray *lines);

/* For the kernel, whose code does not lie in memory as it does in a file. `bytes` may be NULL. */
void binary_set_bytes(struct binary *binary, GBytes *bytes);

typedef struct binary Binary;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Binary, binary_free)

struct located_binary {
	struct binary *binary; /* or NULL */
	char *problem;	       /* why there is none, or why it may lack code */
	bool lacks_patches; /* its bytes are from a kernel's file, which the recorded boot patched
			     */
};

/*
 * Widens the search for the binary's debug file, if called before any symbol is asked for. Only the
 * first call counts. `search` must outlive the binary.
 */
void binary_set_search(struct binary *binary, const struct binary_search *search,
		       const struct module *module);

/* These six may be called from any thread. */

const char *binary_path(const struct binary *binary);
const struct build_id *binary_build_id(const struct binary *binary);

/* The whole file, or what binary_set_bytes put in its place; NULL if there are none. */
const uint8_t *binary_bytes(const struct binary *binary, size_t *size);

/* Its length is 0 if the bytes hold no instruction at `offset`. */
struct instruction binary_instruction(const struct binary *binary, enum isa isa, uint64_t offset);

bool binary_is_entry_point(const struct binary *binary, uint64_t offset);

/*
 * Finds the start of the function that holds `offset`, from symbols, else from .eh_frame. The
 * answer is the same for all offsets up to `until`, which may be NULL.
 */
bool binary_function_start(struct binary *binary, uint64_t offset, uint64_t *start,
			   uint64_t *until);

/* The rest is for one thread at a time. */

/*
 * Returns the innermost frame of the instruction at `offset`: from DWARF, else one frame named by
 * an ELF symbol, else NULL. Each offset is resolved once.
 */
const struct frame *binary_frame_at(struct binary *binary, uint64_t offset);

/*
 * The same without caching, for one pass over much code. It lowers `size`, to no less than 1, so
 * that all those bytes have this frame.
 */
bool binary_frame_over(struct binary *binary, uint64_t offset, uint64_t *size, struct frame *frame);

/*
 * Returns a new message on why frames so far lack their debug information, with the remedy; or NULL
 * if all that the compiler wrote for them was read.
 */
char *binary_debug_problem(struct binary *binary);

/* A contiguous range of a function's code. */
struct code_part {
	uint64_t start, end; /* `end` is exclusive */
	const char *symbol;  /* at `start`: the function's name, perhaps with a suffix; or NULL */
};

/*
 * Returns a new array of struct code_part: all code, not inlined, that DWARF gives this name. That
 * takes in cold parts, clones and static functions of other units, which compilers' profiles cannot
 * tell apart. Only units that a frame or a symbol of this name points to are searched.
 */
GArray *binary_parts_named(struct binary *binary, const char *name);

/* Returns a new array of the names of all functions that DWARF gives code. It reads every unit. */
GPtrArray *binary_function_names(struct binary *binary);

/* For readers of what a compiler leaves beside the code. Both are NULL without an ELF file. */
struct elf_file *binary_elf(const struct binary *binary);
const struct symbols *binary_symbols(struct binary *binary);

/* The path of a file that it reads, if that was written to since it was opened; else NULL. */
const char *binary_overwritten_path(const struct binary *binary);

/* The function that holds `offset`, without DWARF. Its symbol is NULL if only .eh_frame has it. */
bool binary_symbol_at(struct binary *binary, uint64_t offset, struct code_part *function);

/* The function of a part that may have others, such as `f` and `f.cold`; else NULL. */
const struct function *binary_function_of_part(struct binary *binary, const struct code_part *part);

/* Finds where an exception lands that passes the call at `offset`. */
bool binary_landing_pad(struct binary *binary, uint64_t offset, uint64_t *pad);

/* The compiler that DWARF names for the code at `offset`, with its version and flags; or NULL. */
const char *binary_producer_at(struct binary *binary, uint64_t offset);

/* Stands for the compilation unit of the code at `offset`, only to be compared; or is NULL. */
const void *binary_unit_at(struct binary *binary, uint64_t offset);

/* The file that has what stripping removes: the separate debug file, else binary_elf. */
const struct elf_file *binary_debug_elf(struct binary *binary);

/* Steps out of the function that holds `offset`, by its call frame information. */
enum unwound binary_unwind(struct binary *binary, uint64_t offset, const struct stack_copy *stack,
			   struct registers *registers);

/* Adds each struct statement that begins just before the instruction at `offset`. */
void binary_add_statements(struct binary *binary, uint64_t offset, GArray *statements);
