/* Chooses the best of the machine's sources that perf can record, and the command for it. */
#pragma once

#include "recorder/command/request.h"
#include "recorder/perf/options.h"

struct plan {
	const char *flags;
	struct buffers buffers;
	bool has_mapped_ids; /* each mapping's record will hold its build id */
};

/* Tells the user which source it is, and why no better. */
bool choose_plan(struct plan *plan, const struct request *request,
		 const struct perf_options *options, GError **error);

/* The words of `perf record`. `command` may be NULL if there are pids. */
GStrv perf_command(const struct plan *plan, const struct perf_options *options, const char *output,
		   char *const *command);
