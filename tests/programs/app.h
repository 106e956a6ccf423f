/* The code that the hand-written CoreSight recordings trace. Every instruction has a label. */
#pragma once

#include "tests/support/etm.h"

#define PROGRAM_ADDRESS 0xaaaa00400000
#define LIBRARY_ADDRESS 0xffff80010000
#define KERNEL_ADDRESS 0xffff800008010000

static inline struct perf_map app(void)
{
	return assemble("aarch64", "app", PROGRAM_ADDRESS,
			"function start; nop\n"
			"call:	bl leaf\n"
			"loop:	cbnz x0, start\n"
			"far:	blr x1\n"
			"sys:	svc 0\n"
			"after:	nop\n"
			"last:	b start\n"
			"end start\n"
			"function leaf; nop\n"
			"leave:	ret\n"
			"end leaf");
}

/* From `start` to `far`, and what that counts. */
#define ROUND "EE loop N"
#define ROUNDS(n) \
	"start-call:" #n " call>leaf:" #n " leaf-leave:" #n " leave>loop:" #n " loop-loop:" #n " "

/* Another program, at the same address. */
static inline struct perf_map other(void)
{
	return assemble("aarch64", "other", PROGRAM_ADDRESS,
			"function begin; nop\n"
			"second: nop\n"
			"trap:	svc 0\n"
			"rest:	nop\n"
			"spin:	cbz x0, rest\n"
			"jump:	br x2\n"
			"end begin");
}

static inline struct perf_map library(void)
{
	return assemble("aarch64", "library", LIBRARY_ADDRESS,
			"function helper; cbz x2, helped\n"
			"callback: blr x2\n"
			"helped: ret\n"
			"end helper");
}

/* Another library, at the same address. */
static inline struct perf_map plugin(void)
{
	return assemble("aarch64", "plugin", LIBRARY_ADDRESS,
			"function plug; nop\n"
			"unplug: ret\n"
			"end plug");
}

/* The first thread of process 100, on a CPU at a time. */
static inline struct origin at(int32_t cpu, uint64_t time)
{
	return (struct origin){100, 100, cpu, time};
}

/* Begins a recording in which process 100 has run `app`, with `library`, since time 10. */
static inline void begin_app(struct etm_setup setup)
{
	etm_begin(setup);
	perf_exec(at(0, 10), "app");
	perf_mmap(at(0, 11), app());
	perf_mmap(at(0, 12), library());
}

#define BEGIN_APP(...) begin_app((struct etm_setup){__VA_ARGS__})
