/* Works out the branches and kernel entries between the blocks that one thread executes. */
#pragma once

#include "recorder/emulator/reports.h"
#include "recorder/trace/tracer.h"

/* How far the search for a signal handler's return has come. */
struct search {
	unsigned distance; /* in events; 0 between searches */
	unsigned depth;	   /* in calls */
};

struct follower {
	struct reports *reports;
	struct reader reader;
	struct tracer *tracer; /* NULL while it waits to be started */
	unsigned turns_waited;
	bool is_strobed;
	struct search search;
	struct event
		dead_end; /* the latest block that ran to no branch and led nowhere, or zeros */
};

/*
 * Traces the available events as far as they can be understood yet, and returns NULL. Stops early
 * after an event that makes or renames a task or concerns a jitdump, and returns that.
 */
const struct event *follow_thread(struct follower *follower);
