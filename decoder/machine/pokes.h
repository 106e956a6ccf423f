/*
 * The kernel's changes to its own code. A poked module has a region for each stage of its pokes, so
 * no instruction is ever split between regions.
 */
#pragma once

#include "decoder/machine/space.h"

struct poke {
	kernel_time_t time;
	uint64_t address;
	uint16_t old_size, new_size; /* the old size is 0 for newly made code */
	const uint8_t *bytes;	     /* the old ones, then the new */
};

struct pokes;

struct pokes *pokes_new(void);
void pokes_free(struct pokes *pokes);

/* Copies a poke that lands in `mapping`. They must come in time order. */
void pokes_add(struct pokes *pokes, const struct mapping *mapping, struct poke poke);

/*
 * Returns a new array of the times at which the code changes, ascending. To bound their number,
 * pokes that come in a burst may all take effect with the first.
 */
GArray *pokes_schedule(struct pokes *pokes);

/* How many of the module's pokes have taken effect by `time`. */
uint32_t pokes_applied(const struct pokes *pokes, const struct module *module, kernel_time_t time);

/* The code that pokes made in a module where there was none, such as a trampoline; or NULL. */
GBytes *pokes_new_code(const struct pokes *pokes, const struct module *module);

/*
 * Replaces the bytes of a poked region by those of its stage. They last as long as `pokes`. Any
 * thread may call this.
 */
void pokes_patch(struct pokes *pokes, struct region *region);
