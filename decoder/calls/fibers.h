/*
 * The open calls of a process's fibers that wait. A trace has no stack pointer, so calls go on only
 * where a single fiber fits the stack that has resumed. Else they end, and are marked.
 */
#pragma once

#include "decoder/calls/open_calls.h"

/* Returns a new, empty list of them. */
GArray *fibers_new(void);

/* Ends their calls with these cuts, and frees the list. */
void fibers_finish(GArray *fibers, struct call_counter *counter, unsigned cuts);

/*
 * The thread has left a stack for `stack`, where it goes on at `target`. This replaces `open` by
 * the calls of that stack if they are known, and else by none.
 */
void fibers_switch(GArray *fibers, struct open_calls *open, struct call_counter *counter,
		   struct stack *stack, location_t target);
