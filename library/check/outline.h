/*
 * What a profile or a binary shows of each function's source: which of its lines have code, and
 * what they call. All copies of a function add to one outline, so it depends little on what was
 * inlined.
 */
#pragma once

#include "core/base/table.h"

#include "library/check/sample_file.h"

/* A function of the source that the profile names. */
struct source_function {
	const char *name;
	uint32_t index;

	/* In the profile. */
	GArray *lines; /* of uint32_t, in order */
	bool was_inlined;
	bool had_return; /* its last line is certainly listed */

	/* In the binary. */
	bool is_present, has_return, has_loop;
	const struct function *declared; /* or NULL if it has no lines to compare */
	bool has_namesakes;		 /* as static functions of two files can */
	uint32_t last_line;

	bool is_replaced; /* a line that called it now calls something else */
};

/* The code of a short inlined function can merge into its caller's, in one build and not another.
 */
static inline bool may_leave_no_code(const struct source_function *function)
{
	return function->was_inlined && function->lines->len <= 2;
}

/* Each is keyed by a function's index and a line's offset from its declaration. */
DEFINE_TABLE2(outline_lines, uint32_t, function, uint32_t, line,
	      uint32_t discriminators; /* a bit for each, modulo 32 */
	      bool has_code;	       /* else only the mark of a statement is left */
	      bool is_in_loop, calls_indirectly, calls_unprofiled; bool is_stale; double weight;
	      GSList * callees /* of struct source_function */);
DEFINE_TABLE2(outline_calls, uint64_t, site, const struct source_function *, callee, bool is_there);

struct outline {
	struct outline_lines lines;
	struct outline_calls calls;
	bool has_discriminators;
};

struct outlines {
	GPtrArray *functions; /* of struct source_function, by index */
	GHashTable *by_key, *by_name;
	GHashTable *in_dwarf; /* the set of the keys of the binary's functions */
	bool is_gcc;
	bool is_complete; /* the profile also lists lines that never ran */
	struct outline profile, binary;
};

/* Outlines the profile, which must outlive the result. Only GCC's needs the binary's names. */
struct outlines *outlines_new(const struct sample_file *file, const GPtrArray *dwarf_names);
void outlines_free(struct outlines *outlines);

typedef struct outlines Outlines;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Outlines, outlines_free)

/* The function that a profile or a binary gives this lasting name; NULL if the profile lacks it. */
struct source_function *outlines_find(struct outlines *outlines, const char *name);

struct outline_lines_entry *outline_add_line(struct outline *outline,
					     const struct source_function *function, uint32_t line,
					     uint32_t discriminator);
void outline_add_call(struct outline *outline, const struct source_function *function,
		      uint32_t line, struct source_function *callee);
bool outline_has_call(const struct outline *outline, const struct source_function *function,
		      uint32_t line, const struct source_function *callee);
