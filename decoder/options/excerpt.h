/* The part of a trace that the user wants to see: a function's calls, a span of time, or both. */
#pragma once

#include "core/profile/module.h"

/* Asked once for each function that runs, by one thread at a time. */
struct function_filter {
	bool (*takes)(struct function_filter *filter, const struct module *module, uint64_t start);
};

enum bound_kind {
	BOUND_NONE,
	BOUND_CLOCK,	    /* nanoseconds of the recording's clock */
	BOUND_ELAPSED,	    /* nanoseconds since the trace's start */
	BOUND_INSTRUCTIONS, /* since then */
};

struct bound {
	enum bound_kind kind;
	uint64_t value;
};

struct excerpt {
	const char *within;		/* the function's name, or NULL */
	struct function_filter *filter; /* which knows the functions of that name */
	uint64_t call;			/* its number, or 0 for all */
	const char *time;		/* as it was given, or NULL */
	struct bound from, to;		/* `to` is exclusive */
};

/* Takes the texts of --within, --call and --time, which it borrows. Each may be NULL. */
bool excerpt_parse(struct excerpt *zeroed, const char *within, const char *call, const char *time,
		   GError **error);

static inline bool excerpt_takes_all(const struct excerpt *excerpt)
{
	return !excerpt->within && !excerpt->time;
}

static inline bool bound_is_time(struct bound bound)
{
	return bound.kind == BOUND_CLOCK || bound.kind == BOUND_ELAPSED;
}

/* Appends the options, each after a space. */
void excerpt_describe(const struct excerpt *excerpt, GString *text);
