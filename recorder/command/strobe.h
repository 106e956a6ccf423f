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
	int64_t left; /* instructions until it switches */
	bool is_off;
};

/* Parses "WINDOW/PERIOD". */
bool strobing_parse(struct strobing *strobing, const char *text, GError **error);

/* Threads are numbered from 0. That one starts in a window, and the others anywhere. */
struct strobe strobe_for_thread(struct strobing strobing, uint64_t number);

/* For strobe_advance. */
void strobe_switch(struct strobe *strobe);

static inline bool strobe_is_on(const struct strobe *strobe)
{
	return !strobe->is_off;
}

static inline void strobe_advance(struct strobe *strobe, unsigned instructions)
{
	strobe->left -= instructions;
	if (G_UNLIKELY(strobe->left <= 0))
		strobe_switch(strobe);
}
