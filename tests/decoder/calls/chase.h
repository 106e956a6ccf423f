/* A hand-written CoreSight trace, in which a pointer chase takes few instructions and much time. */
#pragma once

#include "tests/programs/app.h"

static inline void begin_chase(struct etm_setup setup)
{
	etm_begin(setup);
	perf_exec(at(0, 1), "chase");
	perf_mmap(at(0, 2), assemble("aarch64", "chase", PROGRAM_ADDRESS,
				     "function serve; bl compute\n"
				     "computed: bl chase\n"
				     "chased: bl wait\n"
				     "waited: b serve\n"
				     "end serve\n"
				     "function compute; .rept 89; nop; .endr\n"
				     "ret\n"
				     "end compute\n"
				     "function chase; .rept 4; ldr x0, [x0]; .endr\n"
				     "ret\n"
				     "end chase\n"
				     "function wait; svc 0\n"
				     "woken: ret\n"
				     "end wait"));
}

/*
 * 101 instructions. `compute` takes 18 ns, `chase` the given time, and `wait` 1 ns on either side
 * of a millisecond in the kernel. Each of the 4 of `serve` takes 1 ns.
 */
static inline const char *chase_round(unsigned start, unsigned chase)
{
	unsigned chased = start + 20 + chase;
	return text("E time:%u E computed time:%u E time:%u E chased time:%u E time:%u svc:woken "
		    "time:%u on woken time:%u E waited time:%u E time:%u ",
		    start + 1, start + 19, start + 20, chased, chased + 1, chased + 2,
		    chased + 1000002, chased + 1000003, chased + 1000004);
}

/* Two rounds, from 1000 ns on, whose chases take 400 and 1952 ns of the 2400 in all. */
static inline void record_chase(struct etm_setup setup)
{
	begin_chase(setup);
	etm_write(at(0, 9000000), text("sync on serve/100 time:1000 %s %s", chase_round(1000, 400),
				       chase_round(1001424, 1952)));
}

#define TIMED ((struct etm_setup){.config = CONFIG_TIMESTAMPS, .has_kernel_clock = true})
