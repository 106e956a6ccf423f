/* What a JIT compiler's jitdump says of where its code lay, and from when. */
#pragma once

#include "core/isa/isa.h"
#include "core/profile/module.h"

struct jit_load {
	uint64_t time; /* by CLOCK_MONOTONIC, unless the file counts ticks */
	uint64_t address, size;
	uint64_t offset; /* of the code's bytes in the file */
};

struct jit_code {
	struct build_id id; /* tells the file from that of another run with the same pid */
	bool counts_ticks;  /* of the processor's own counter */
	bool has_isa;
	enum isa isa;
	GArray *loads; /* in the file's order; a move is another load of the same bytes */
};
