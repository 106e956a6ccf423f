/* The bounds of functions according to their unwind information, which stripping leaves. */
#pragma once

#include "symbolize/elf/elf_file.h"

/* Adds a span with no owner for each function that .eh_frame describes. */
void eh_frame_add_functions(const struct elf_file *file, GArray *spans);

/* Adds one for each function that handles exceptions, owned by the address of its table. */
void eh_frame_add_handlers(const struct elf_file *file, GArray *spans);

/* Reads a value in one of the DW_EH_PE encodings, which lies at `address`. */
uint64_t eh_frame_pointer(const struct elf_file *file, struct cursor *cursor, uint8_t encoding,
			  uint64_t address);
