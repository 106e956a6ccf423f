/* Gives samples their thread, even one that no record announced. */
#pragma once

#include "decoder/samples/raw_sample.h"

struct threads;

struct threads *threads_new(const struct machine *machine);
void threads_free(struct threads *threads);

typedef struct threads Threads;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Threads, threads_free)

/* A sample with its task, spaces and time, which last as `threads` does. The pid may be -1. */
struct raw_sample threads_sample(struct threads *threads, struct who who);
