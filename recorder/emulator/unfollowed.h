/* What an emulated command did that its recording lacks. */
#pragma once

#include <glib.h>
#include <stdbool.h>

struct unfollowed {
	GHashTable *programs; /* "PID MESSAGE", since an exec may be tried several times */
	GPtrArray *messages;  /* the first few, each once */
	bool outlived;	      /* a child was running when the command ended */
	bool failed_clone;    /* a forked process never came back from starting a thread */
	unsigned threads;     /* for which no memory could be shared */
};

void unfollowed_init(struct unfollowed *unfollowed);
void unfollowed_clear(struct unfollowed *unfollowed);

/* A program ran unrecorded. The reason names it, and the remedy. */
void unfollowed_add_program(struct unfollowed *unfollowed, int pid, const char *reason);

/* A warning that stands for no loss. */
void unfollowed_add_message(struct unfollowed *unfollowed, const char *message);

/* How many threads are missing, in whole or in part, at the least. */
unsigned unfollowed_count(const struct unfollowed *unfollowed);

void unfollowed_warn(const struct unfollowed *unfollowed, GPtrArray *warnings);
