/* Follows the threads of an emulated program, and of the processes that it forks, in turns. */
#pragma once

#include "recorder/emulator/follow.h"
#include "recorder/emulator/unfollowed.h"

/* All of it is borrowed. */
struct following {
	struct reports *reports;
	struct trace_file *file;
	const struct architecture *architecture;
	const char *program_name;
	struct strobing strobing;
	uint64_t *threads_started; /* in the whole file */
	struct unfollowed *unfollowed;
};

struct threads;

struct threads *threads_open(const struct following *following);

/* Follows what is available, and ends the trace there. */
void threads_close(struct threads *threads);

/* Whether the program has begun to run. */
bool threads_have_begun(struct threads *threads);

/* Returns whether there was so much to follow that the next turn should come at once. */
bool threads_take_turn(struct threads *threads);

/* The process runs another program by now. Returns false while some of its events have to wait. */
bool threads_end_process(struct threads *threads, uint32_t pid);
