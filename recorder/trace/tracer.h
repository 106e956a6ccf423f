/* Turns threads' control flow into packets and records of a trace file. */
#pragma once

#include "recorder/plugin/ring.h"
#include "recorder/trace/file.h"

/* perf's name for memory without a file. */
#define ANONYMOUS_PATH "//anon"

/* Code, and the time at which it was mapped. One address can have other code at other times. */
struct timed_mapping {
	struct perf_mapping mapping;
	uint64_t since;
};

/* An instruction that completed. */
struct step {
	enum flow flow;
	bool conditional;
	uint64_t fall_through, target;
};

/* One thread. Their times order them, so they need not be fed in step with each other. */
struct tracer;

/* Starts the first thread. */
struct tracer *tracer_exec(struct trace_file *file, uint32_t pid, const char *name, uint64_t time);

/* Starts any other. With another pid than its parent's, it gets a copy of the parent's code. */
struct tracer *tracer_fork(struct trace_file *file, struct perf_thread child,
			   struct perf_thread parent, uint64_t time);

void tracer_rename(struct tracer *tracer, const char *name);

/* The thread's last system call read this from CLOCK_MONOTONIC. */
void tracer_note_clock(struct tracer *tracer, uint64_t monotonic);

/* Ends the thread, and frees the tracer. */
void tracer_exit(struct tracer *tracer);

uint64_t tracer_time(const struct tracer *tracer);

/* The thread has waited until `time`. */
void tracer_wait(struct tracer *tracer, uint64_t time);

/* The thread's next blocks lie in `code`, which outlives the file. */
void tracer_map(struct tracer *tracer, const struct timed_mapping *code);

/*
 * The fast path. The first of `count` blocks is plain. It traces them for as long as the next is
 * plain too, and lies in that code, and returns how many. The functions below are for all others.
 */
size_t tracer_run_plain_blocks(struct tracer *tracer, const struct event *blocks, size_t count);

/* The thread is at `address`, and completes `size` bytes of code from there without a branch. */
void tracer_run(struct tracer *tracer, uint64_t address, unsigned size, unsigned duration);

/* The instruction after those completed too. */
void tracer_step(struct tracer *tracer, const struct step *step);

/* The thread entered the kernel, and has not executed the instruction at `address`. */
void tracer_depart(struct tracer *tracer, enum departure why, uint64_t address);

/* The thread goes on untraced until the next tracer_run. */
void tracer_pause(struct tracer *tracer);

/* Before a part is taken. Threads hand fibers to each other, so none may lag a part behind. */
void tracers_flush_siblings(struct trace_file *file);
