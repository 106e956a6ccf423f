/* What call stacks need to know of the code's functions, remembered. For one thread at a time. */
#pragma once

#include "core/base/table.h"
#include "decoder/flow/runs.h"
#include "decoder/machine/machine.h"

struct functions {
	const struct machine *machine;
	struct table starts; /* by location, in `extra` */
	struct table jumps;  /* of struct jump, by run and target */
};

/* An indirect jump into the middle of another function, as after a throw or a longjmp. */
struct jump {
	location_t to;
	bool is_certain; /* else it may only have gone to a cold part, or on from a stub */
};

void functions_init(struct functions *functions, const struct machine *machine);
void functions_clear(struct functions *functions);

/* The start of the function that holds `location`, or NOWHERE. */
location_t functions_find(struct functions *functions, location_t location);

bool functions_start_at(struct functions *functions, location_t location);
bool functions_is_entry_point(const struct functions *functions, location_t location);

/* The call that returns to `back`, or NOWHERE if none lies before it. */
location_t functions_call_before(const struct functions *functions, location_t back, enum isa isa);

const struct slot *functions_add_jump(struct functions *functions, const struct run *run,
				      location_t target);

/* For a run that ends in an indirect jump. NULL if that leaves the stack as it is. */
static inline const struct jump *functions_unwinding(struct functions *functions,
						     const struct run *run, location_t target)
{
	const struct slot *slot = table_find_hot(&functions->jumps, (uintptr_t)run, target);
	return (G_LIKELY(slot) ? slot : functions_add_jump(functions, run, target))->pointer;
}
