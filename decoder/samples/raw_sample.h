/* A sample by virtual address, whether perf took it or it was cut from a trace. */
#pragma once

#include "decoder/machine/machine.h"

enum branch_kind {
	BRANCH_UNKNOWN,
	BRANCH_CONDITIONAL,
	BRANCH_JUMP,
	BRANCH_INDIRECT_JUMP,
	BRANCH_CALL,
	BRANCH_INDIRECT_CALL,
	BRANCH_RETURN,
	BRANCH_EXCEPTION_RETURN,
};

struct raw_branch {
	uint64_t from, to; /* `to` is 0 if unknown */
	enum branch_kind kind;
};

struct raw_sample {
	const struct task *task;
	const struct space *space, *kernel; /* in which its addresses lie */
	int32_t cpu;			    /* -1 if unknown */
	kernel_time_t time;
	uint64_t address, period;

	const struct raw_branch *branches; /* taken ones, newest first */
	size_t branch_count;
	const uint64_t *callers; /* return addresses, innermost first */
	size_t caller_count;
	bool lacks_callers; /* it is known to have more */
};
