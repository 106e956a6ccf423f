/* Records a program by running it under qemu-user. */
#pragma once

#include "tools/record/program.h"
#include "tools/record/strobe.h"

struct emulation {
	const struct program *program;
	char **command; /* its first word is the name that the program sees */
	const char *output;
	struct strobing strobing;
};

/* Sets `status` to the program's, as a shell reports it. */
bool record_emulated(const struct emulation *emulation, int *status, GPtrArray *warnings,
		     GError **error);
