/* The threads and CPUs that the user wants to see. */
#pragma once

#include "decoder/machine/machine.h"

/* A list that is NULL takes everything. A thread has to be on every other one. */
struct scope {
	GArray *pids, *tids, *cpus; /* of struct id_range */
	GStrv names;
};

struct id_range {
	int32_t first, last;
};

/*
 * Each text is NULL, or a list as perf takes it: separated by commas, with ranges such as 0-3. On
 * failure too, the scope has to be cleared.
 */
bool scope_parse(struct scope *zeroed, const char *pids, const char *tids, const char *names,
		 const char *cpus, GError **error);
void scope_clear(struct scope *scope);

bool scope_takes_all(const struct scope *scope);

/* `cpu` is -1 if unknown, which is on no list. */
bool scope_takes(const struct scope *scope, const struct task *task, int32_t cpu);

/* Returns a new set of the processes that have a thread in scope, as their tasks' `spaces`. */
GHashTable *scope_processes(const struct scope *scope, const struct machine *machine);
