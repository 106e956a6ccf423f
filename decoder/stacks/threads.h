/* The true call stack of every thread. Where the trace leaves callers open, a stack has a gap. */
#pragma once

#include "decoder/stacks/lookahead.h"

struct thread_stacks {
	struct call_graph graph;
	struct effects effects;
	GPtrArray *by_task;    /* of struct stack */
	GHashTable *processes; /* by their tasks' `spaces` */
};

void thread_stacks_init(struct thread_stacks *stacks, const struct machine *machine,
			const struct blocks *blocks);
void thread_stacks_clear(struct thread_stacks *stacks);

static inline struct stack *thread_stack(struct thread_stacks *stacks, const struct task *task)
{
	while (stacks->by_task->len <= task->index)
		g_ptr_array_add(stacks->by_task, g_new0(struct stack, 1));
	return g_ptr_array_index(stacks->by_task, task->index);
}

/* Brings its thread's stack to the start of a segment. stack_stop has to follow its events. */
void thread_stacks_enter(struct thread_stacks *stacks, const struct segment *segment);

/* Takes the event at the position. */
void thread_stacks_follow(struct stack *stack, struct trace_position at);

/* Takes all events up to the start of a block of a step. */
void thread_stacks_advance(struct stack *stack, struct trace_position *at, size_t step,
			   size_t block);
