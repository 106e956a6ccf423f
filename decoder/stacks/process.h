/* The stacks of one process: those of its threads, and the fibers and goroutines that wait. */
#pragma once

#include "decoder/stacks/candidates.h"

struct process_stacks {
	GPtrArray *stacks;	      /* of its threads */
	GPtrArray *parked;	      /* of struct saved_stack */
	const struct stack *switcher; /* the first that has switched */
	bool is_shared;		      /* another thread has too */
	bool is_whole;	   /* the trace has shown all that it did, from its entry point on */
	bool knows_parked; /* that, and `parked` has had room for all */
};

struct process_stacks *process_new(void);
void process_free(void *pointer);

/* Also forgets the threads that had exited when this one began. */
void process_add_thread(struct process_stacks *process, struct stack *stack,
			const struct task *task);

/* The trace has missed some of it. */
void process_lose(struct process_stacks *process);

/* Keeps a copy of a stack that its thread is leaving. */
void process_park(struct process_stacks *process, struct stack *stack);

/* The thread goes on at `target` in a parked stack. Extends the chain by what is known of that. */
void process_resume(struct process_stacks *process, const struct stack *stack, location_t target,
		    GPtrArray *chain);
