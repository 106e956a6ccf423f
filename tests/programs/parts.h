/* Builds parts.c or shapes.cpp as ./program, and finds things in ELF files with LLVM's tools. */
#pragma once

#include "tests/support/outputs.h"

#define GCC "aarch64-linux-gnu-gcc"
#define GXX "aarch64-linux-gnu-g++"
#define CLANG "clang-19 --target=aarch64-linux-gnu -Qunused-arguments -fuse-ld=lld"
#define CLANGXX "clang++-19 --target=aarch64-linux-gnu -fuse-ld=lld"

/* `compiler` includes its flags. */
static inline void build_c_program(const char *compiler)
{
	SHELL_OK("cp '%s'/{parts,unit}.c . && %s -DIDLE -DENTRY=idle_unit -c unit.c -o idle.o && "
		 "%s -o program parts.c unit.c idle.o",
		 source_path("tests/programs"), compiler, compiler);
}

static inline void build_cxx_program(const char *compiler)
{
	SHELL_OK("%s -o program '%s'", compiler, source_path("tests/programs/shapes.cpp"));
}

/* What to add to the file offset of code to get its address. */
static inline uint64_t code_bias(const char *path)
{
	char **load =
		split_words(capture(SHELL_OK("llvm-readelf-19 -l '%s'", path), "LOAD(.*) R E "));
	return hex(load[1]) - hex(load[0]);
}

/* The offset of a section in ./program, and its size. */
static inline char **section_extent(const char *name)
{
	return split_words(capture(SHELL_OK("llvm-readelf-19 -S program"),
				   text(" \\Q%s\\E +PROGBITS +\\w+ (\\w+ \\w+)", name)));
}

static inline uint64_t symbol_offset(const char *path, const char *name)
{
	const char *symbols = SHELL_OK("llvm-nm-19 '%s'", path);
	return hex(capture(symbols, text("^(\\w+) . \\Q%s\\E$", name))) - code_bias(path);
}
