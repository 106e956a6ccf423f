/* Builds and records shop.c. */
#pragma once

#include "tests/programs/parts.h"

/* Makes ./shop, ./libshop.so and perf.data, and returns what the program printed. */
static inline const char *record_shop(const char *compiler)
{
	return SHELL_OK("cp '%s' . && %s -DLIBRARY -shared -fPIC -o libshop.so shop.c && "
			"%s -o shop shop.c -L. -lshop -Wl,-rpath,$PWD && "
			"trace2prof record --emulate -- ./shop",
			source_path("tests/programs/shop.c"), compiler, compiler);
}
