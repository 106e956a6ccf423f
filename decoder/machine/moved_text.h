/*
 * To get huge pages, servers copy their code to other memory at the same address. A recording then
 * shows that memory, just as it shows a JIT compiler's, and it never shows that a library was
 * unloaded. These functions tell the two apart.
 */
#pragma once

#include "decoder/machine/machine.h"

/* Whether `memory` is a copy of the code that `space` has there, which thus keeps its place. */
bool moved_text_replaces(const struct code_provider *code, const struct space *space,
			 struct extent memory);

/* A mapping of a process that was already running. */
struct neighbour {
	const struct module *module;
	struct extent extent;
	bool is_code;
};

/* Whether `memory` lies where the neighbour's file has code. If so, narrows it to that code. */
bool moved_text_is_beside(const struct code_provider *code, const struct neighbour *neighbour,
			  struct extent *memory);
