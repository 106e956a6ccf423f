/* Follows all threads and processes of an emulated program, in turns. */
#pragma once

#include "recorder/command/child.h"
#include "recorder/emulator/follow.h"
#include "recorder/emulator/unfollowed.h"

struct following {
	struct reports *reports;
	struct trace_file *file;
	struct strobing strobing;
	const char *program_name;
};

/* Records until `qemu` ends. Returns false if it ran no code. */
bool follow_threads(const struct following *following, struct child *qemu,
		    struct unfollowed *unfollowed);
