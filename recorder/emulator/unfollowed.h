/* What an emulated program did that its recording lacks. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* It starts zeroed. */
struct unfollowed {
	char *program_exec; /* the path that the first process went on to, or NULL */
	char *child_exec;   /* likewise for the first of the others */
	unsigned child_execs;
	bool outlived;	   /* a child was running when the program ended */
	bool failed_clone; /* a forked process never came back from starting a thread */
	unsigned threads;  /* for which no memory could be shared */
};

void unfollowed_clear(struct unfollowed *unfollowed);

typedef struct unfollowed Unfollowed;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Unfollowed, unfollowed_clear)

/* `path` is "" if unknown. */
void unfollowed_add_exec(struct unfollowed *unfollowed, bool by_program, const char *path);

/* How many threads are missing, in whole or in part, at the least. */
unsigned unfollowed_count(const struct unfollowed *unfollowed);

void unfollowed_warn(const struct unfollowed *unfollowed, GPtrArray *warnings);
