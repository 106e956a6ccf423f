/* Building and recording scenarios.c, for each architecture. */
#pragma once

#include "tests/support/shell.h"

struct machine {
	const char *name, *sysroot, *loader, *pmu;
	unsigned longest_instruction;
	const char *hardening; /* compiler flags that add instructions around branches */
	const char *store;     /* a regular expression for objdump's listing of one */
};

static const struct machine aarch64 = {
	.name = "aarch64",
	.sysroot = "/usr/aarch64-linux-gnu",
	.loader = "ld-linux-aarch64.so.1",
	.pmu = "cs_etm",
	.longest_instruction = 4,
	.hardening = "-mbranch-protection=standard -march=armv8.3-a",
	.store = "\\tstr\\t",
};

static const struct machine x86_64 = {
	.name = "x86_64",
	.sysroot = "/",
	.loader = "ld-linux-x86-64.so.2",
	.pmu = "intel_pt",
	.longest_instruction = 15,
	.hardening = "-mindirect-branch=thunk -fcf-protection=none",
	.store = "\\tmov.*\\)$|\\tmov.*\\) +#",
};

/* The one that the running test is for. */
static const struct machine *machine;

#define REGISTER_ON(architecture, name)    \
	static void name(void);            \
	TEST(name##_on_##architecture)     \
	{                                  \
		machine = &(architecture); \
		name();                    \
	}
#define TEST_ON(architecture, name) REGISTER_ON(architecture, name) static void name(void)
#define TEST_ON_BOTH(name) REGISTER_ON(aarch64, name) TEST_ON(x86_64, name)

/* The same environment and path every time, so that QEMU executes the same instructions. */
#define CLEAN_ENVIRONMENT "env -i PATH=\"$PATH\" "
#define RECORD CLEAN_ENVIRONMENT "trace2prof record --emulate -- $PWD/scenarios "

/* These two are for a command that begins with CLEAN_ENVIRONMENT. */
static inline const char *with_variable(const char *variable, const char *command)
{
	return text("env -i %s%s", variable, command + strlen("env -i"));
}

/* A newer QEMU loads libraries elsewhere each time, and AArch64's loader then differs. */
static inline const char *at_fixed_addresses(const char *command)
{
	const char *variables =
		"QEMU_RESERVED_VA=512G QEMU_UNSET_ENV=QEMU_RESERVED_VA,QEMU_UNSET_ENV";
	return with_variable(machine == &aarch64 ? variables : "", command);
}

/*
 * A command that prints the address of each instruction executed, in hex, without our plugin's
 * help. QEMU logs every round of a repeated string instruction.
 */
static inline const char *single_step(const char *arguments)
{
	return text(CLEAN_ENVIRONMENT "qemu-%s -L %s " SINGLE_STEP
				      " -d exec,nochain -D /dev/stdout "
				      "$PWD/scenarios %s | cut -d/ -f2 | uniq",
		    machine->name, machine->sysroot, arguments);
}

static inline void build_library(void)
{
	SHELL_OK("echo 'void counted_in_library(void) {}' | "
		 "%s-linux-gnu-gcc -shared -o library.so -xc -",
		 machine->name);
}

static inline void build_scenarios(const char *flags)
{
	SHELL_OK("%s-linux-gnu-gcc -O1 %s -o scenarios '%s'", machine->name, flags,
		 source_path("tests/programs/scenarios.c"));
}

/* In place of the scenarios. */
static inline void build_x86_oddities(void)
{
	SHELL_OK("x86_64-linux-gnu-gcc -nostdlib -static -o scenarios '%s'",
		 source_path("tests/programs/x86_oddities.s"));
}

static inline uint64_t number_in(const char *output)
{
	return g_ascii_strtoull(output, NULL, 10);
}
