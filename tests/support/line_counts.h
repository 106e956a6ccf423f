/* Runs ./program under QEMU, and exports its line counts with the command line. */
#pragma once

#include "tests/programs/parts.h"

#define OBJCOPY "aarch64-linux-gnu-objcopy"
#define EXPORT "HOME=\"$PWD/home\" trace2prof export -f llvm-text -o -"

static inline void record_program(void)
{
	SHELL_OK("trace2prof record --emulate -- ./program");
}

/* The export must succeed and have nothing to warn of. */
static inline const char *line_counts(const char *options)
{
	struct result result = shell(EXPORT " %s", options);
	CHECK_TEXT(result.err, "");
	CHECK_EQUAL(result.status, 0);
	return result.out;
}

static inline const char *build_and_count(const char *compiler)
{
	build_c_program(compiler);
	record_program();
	const char *counts = line_counts("");
	/* main's loop calls one of four handlers 200 times, and two of them are other_unit. */
	CHECK_CONTAINS(counts, " other_unit:100 ");
	return counts;
}

/* The export must fail and write nothing. Returns its message. */
static inline const char *export_error(const char *options)
{
	struct result result = shell(EXPORT " %s", options);
	CHECK_EQUAL(result.status, 1);
	CHECK_TEXT(result.out, "");
	return result.err;
}
