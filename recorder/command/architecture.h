/* The architectures whose programs can be recorded. */
#pragma once

#include "recorder/encoders/protocol.h"

struct architecture {
	const char *name; /* as uname and QEMU give it */
	uint16_t elf_machine;
	const char *default_sysroot;
	const char *libc_package; /* Debian's */
	const struct protocol *protocol;
	const char *vdso; /* the support file that signal handlers return to, or NULL */
};

enum {
	ARCHITECTURE_COUNT = 2,
};

extern const struct architecture architectures[ARCHITECTURE_COUNT];

/* Returns NULL for any other. */
const struct architecture *architecture_of_machine(uint16_t elf_machine);

/* Whether it is not this machine's own. */
bool architecture_is_foreign(const struct architecture *architecture);
