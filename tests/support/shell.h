/* Commands and files for tests. Returned strings live until the test ends. */
#pragma once

#include "tests/support/check.h"

struct result {
	int status;
	const char *out, *err;
};

/*
 * Runs a bash command, with pipefail, and the trace2prof under test first on the PATH: this
 * build's, or the one in $TOOLS_DIR.
 */
struct result shell(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Goes before a command, so that `record` keeps binaries, in the test's folder. */
#define KEEPING "HOME=$PWD TRACE2PROF_KEEP_BINARIES=1 "

/* Likewise, but returns standard output, and ends the test if the command fails. */
#define SHELL_OK(...) shell_output(shell(__VA_ARGS__), __FILE__, __LINE__)

const char *shell_output(struct result result, const char *file, int line);

/* The option that makes QEMU translate one instruction at a time, which 8.1 renamed. */
#define SINGLE_STEP "$(qemu-aarch64 -h | grep -om1 -e -one-insn-per-tb -e -singlestep)"

void write_bytes(const char *path, const void *bytes, size_t size);
void write_file(const char *path, const char *contents);
const char *read_file(const char *path);
