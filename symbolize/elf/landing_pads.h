/* Where exceptions land, by the call-site tables that compilers write for the unwinder. */
#pragma once

#include "symbolize/elf/elf_file.h"

struct landing_pads *landing_pads_read(const struct elf_file *file);
void landing_pads_free(struct landing_pads *pads);

/* Finds the pad of the call at `address`. Both are link-time addresses. */
bool landing_pads_find(const struct landing_pads *pads, uint64_t address, uint64_t *pad);
