/* What the targets for compilers' profiles do with their input. */
#pragma once

#include "library/check/align.h"
#include "library/check/readers.h"

/* Aligns each function with a binary that has every other line of it. */
static inline void check_profile(bool (*read)(struct cursor, struct sample_file *, GError **),
				 struct cursor bytes)
{
	g_autoptr(SampleFile) file = sample_file_new();
	g_autoptr(GError) error = NULL;
	if (!read(bytes, file, &error)) {
		g_assert(error);
		return;
	}
	g_autoptr(GPtrArray) names = g_ptr_array_new();
	g_autoptr(Outlines) outlines = outlines_new(file, names);
	for (size_t i = 0; i < outlines->functions->len; i++) {
		struct source_function *function = outlines->functions->pdata[i];
		for (size_t line = 0; line < function->lines->len; line += 2) {
			function->last_line = g_array_index(function->lines, uint32_t, line);
			outline_add_call(&outlines->binary, function, function->last_line,
					 function);
		}
		align_function(outlines, function);
	}
}
