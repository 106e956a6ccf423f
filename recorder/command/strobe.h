/* Turns a thread's trace on and off, so that a long run gives a small recording. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Trace `window` instructions in each `period`. Both are 0 to trace all. */
struct strobing {
	uint64_t window, period;
};

struct strobe {
	struct strobing strobing;
	uint64_t random;
	int64_t left; /* instructions until it switches; its user counts them down */
	bool is_off;
};

/* Parses "WINDOW/PERIOD". */
bool strobing_parse(struct strobing *strobing, const char *text, GError **error);

/* Threads are numbered from 0. That one starts in a window, and the others anywhere. */
struct strobe strobe_for_thread(struct strobing strobing, uint64_t number);

/* Switches it first, if nothing is left. */
bool strobe_is_on(struct strobe *strobe);
