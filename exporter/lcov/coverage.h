/* How often each line, function and branch of the source ran, from the counts of its code. */
#pragma once

#include "exporter/autofdo/executed.h"

/* A conditional branch instruction, summed over all binaries that have it in the same place. */
struct covered_branch {
	const char *function;
	uint64_t offset; /* in its part of that function */
	uint64_t not_taken, taken;
};

struct covered_line {
	uint64_t runs;	 /* of its code */
	uint64_t calls;	 /* of the functions that it declares */
	GTree *branches; /* the set of struct covered_branch; or NULL */
};

struct covered_function {
	uint32_t line;
	uint64_t calls;
};

struct covered_file {
	GTree *lines;	  /* from a number to struct covered_line */
	GTree *functions; /* from a symbol to struct covered_function */
};

/* Returns a new tree from each path to its struct covered_file. */
GTree *coverage_new(void);

/* Adds all functions that the binary has, whether or not they ran. They have to outlive `files`. */
void coverage_add(GTree *files, const struct executed *code);
