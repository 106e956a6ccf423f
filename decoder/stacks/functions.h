/* What call stacks need to know of the code's functions, remembered. For one thread at a time. */
#pragma once

#include "core/base/table.h"
#include "decoder/flow/runs.h"
#include "decoder/machine/machine.h"

struct functions {
	const struct machine *machine;
	struct table starts; /* by location, in `extra` */
	struct table calls;  /* by where they return to, and the instruction set; in `extra` */
	struct table jumps;  /* by the block's number and target; `extra` is an enum jump */
};

/* Where an indirect jump goes. */
enum jump {
	JUMP_WITHIN,   /* its function, as through a table; or nothing is known */
	JUMP_TO_START, /* of a function: a tail call */
	JUMP_ACROSS, /* into the middle of another: a throw or a longjmp, or only to a cold part */
	JUMP_UNWINDING, /* the same, and certainly a throw or a longjmp */
};

void functions_init(struct functions *functions, const struct machine *machine);
void functions_clear(struct functions *functions);

/* The start of the function that holds `location`, or NOWHERE. */
location_t functions_find(struct functions *functions, location_t location);

bool functions_start_at(struct functions *functions, location_t location);
bool functions_is_entry_point(const struct functions *functions, location_t location);

/* The call that returns to `back`, or NOWHERE if none lies before it. */
location_t functions_call_before(struct functions *functions, location_t back, enum isa isa);

enum jump functions_add_jump(struct functions *functions, const struct run *run, location_t target);

/* For a run that ends in an indirect jump. */
static inline enum jump functions_jump(struct functions *functions, const struct run *run,
				       location_t target)
{
	const struct slot *slot = table_find_hot(&functions->jumps, run->exit_number, target);
	return G_LIKELY(slot) ? slot->extra : functions_add_jump(functions, run, target);
}
