/* Building and recording programs/scenarios.c. */
#pragma once

#include "tests/support/shell.h"

/* The same environment and path every time, so that QEMU executes the same instructions. */
#define CLEAN_ENVIRONMENT "env -i PATH=\"$PATH\" "
#define RECORD CLEAN_ENVIRONMENT "trace2prof record --emulate -- $PWD/scenarios "

/* Prints the address of each instruction executed, in hex, without our plugin's help. */
#define SINGLE_STEP(arguments)                                                                  \
	CLEAN_ENVIRONMENT "qemu-aarch64 -L /usr/aarch64-linux-gnu -singlestep -d exec,nochain " \
			  "$PWD/scenarios " arguments " 2>&1 >/dev/null | cut -d/ -f2"

#define BUILD_LIBRARY                                                                            \
	"echo 'void counted_in_library(void) {}' | aarch64-linux-gnu-gcc -shared -o library.so " \
	"-xc -"

static inline void build_scenarios(const char *flags)
{
	SHELL_OK("aarch64-linux-gnu-gcc -O1 %s -o scenarios '%s'", flags,
		 source_path("tests/tools/programs/scenarios.c"));
}

static inline uint64_t number_in(const char *output)
{
	return g_ascii_strtoull(output, NULL, 10);
}
