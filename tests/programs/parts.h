/* Builds parts.c or shapes.cpp as ./program, and finds things in ELF files with LLVM's tools. */
#pragma once

#include "tests/support/shell.h"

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

static inline uint64_t hex(const char *digits)
{
	REQUIRE(g_ascii_isxdigit(*digits));
	return g_ascii_strtoull(digits, NULL, 16);
}

/* Column 2 is the executable segment's file offset, and 3 its address. */
static inline uint64_t code_segment_column(const char *path, int column)
{
	return hex(
		SHELL_OK("llvm-readelf-19 -l '%s' | awk '/LOAD.* R E /{print $%d}'", path, column));
}

/* What to add to the file offset of code to get its address. */
static inline uint64_t code_bias(const char *path)
{
	return code_segment_column(path, 3) - code_segment_column(path, 2);
}

static inline uint64_t symbol_offset(const char *path, const char *name)
{
	return hex(SHELL_OK("llvm-nm-19 '%s' | awk '$3 == \"%s\" {print $1}'", path, name)) -
	       code_bias(path);
}
