/* The bounds of functions according to their unwind information, which stripping leaves. */
#pragma once

#include "symbolize/elf_file.h"

/* Adds a span with no owner for each function that .eh_frame describes. */
void eh_frame_add_functions(const struct elf_file *file, GArray *spans);
