/* The stubs through which code calls into other modules. They have no symbols of their own. */
#pragma once

#include "symbolize/elf/elf_file.h"

struct plt_stub {
	uint64_t start, end;
	const char *target; /* the imported symbol; NULL if `resolver` chooses the target */
	uint64_t resolver;  /* the address of an indirect function of this file */
};

/* Returns an array of struct plt_stub, which is empty except on AArch64 and x86-64. */
GArray *plt_stubs(const struct elf_file *file);
