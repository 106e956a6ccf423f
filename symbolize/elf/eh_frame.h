/* What .eh_frame and .gcc_except_table say of functions. Stripping leaves both. */
#pragma once

#include "symbolize/elf/elf_file.h"

/*
 * Adds a span with no owner for each function. With `wants_lsda`, adds only those that handle
 * exceptions, each owned by the address of its language-specific data area.
 */
void eh_frame_add_functions(const struct elf_file *file, bool wants_lsda, GArray *spans);

struct landing_pads *landing_pads_read(const struct elf_file *file);
void landing_pads_free(struct landing_pads *pads);

/* Finds where an exception lands that passes the call at `address`, by link-time addresses. */
bool landing_pads_find(const struct landing_pads *pads, uint64_t address, uint64_t *pad);
