/* Compiles with a profile, and reads what clang made of it. */
#pragma once

#include "tests/programs/parts.h"

#define CLANG_X86 "clang-19 --target=x86_64-linux-gnu -Qunused-arguments -fuse-ld=lld"
#define OLD_CLANG "$(command -v clang-14 || echo clang-17) --target=x86_64-linux-gnu"

#define BY_LINE " -O2 -g -fdebug-info-for-profiling"
#define BY_PROBE " -O2 -g -fpseudo-probe-for-profiling"
#define FLOW_SENSITIVE " -mllvm -enable-fs-discriminator"

static inline void record_program(const char *arguments)
{
	SHELL_OK("trace2prof record --emulate -- ./program %s", arguments);
}

/* Leaves the optimized module in out.ll, and returns the remarks. Any warning fails the test. */
static inline const char *compile_with(const char *clang, const char *source, const char *profile)
{
	return SHELL_OK("%s -Werror -S -emit-llvm -o out.ll %s -fprofile-sample-use=%s "
			"-Rpass=sample-profile -Rpass-analysis=sample-profile 2>&1",
			clang, source, profile);
}

/* In out.ll; -1 stands for unknown. A static function's name is matched in part. */
static inline int64_t entry_count(const char *function)
{
	const char *module = read_file("out.ll");
	const char *node =
		capture(module, text("^define[^@\n]*@(?:_ZL\\d+)?%s.* !prof (!\\d+)", function));
	const char *count =
		capture(module, text("^%s = .*function_entry_count\", i64 (-?\\d+)", node));
	return g_ascii_strtoll(count, NULL, 10);
}
