/* The options of the public header, checked and in the form that the pipeline takes. */
#pragma once

#include "library/inputs/input.h"
#include "library/inputs/list.h"
#include "library/trace2prof.h"

enum {
	DEFAULT_MAX_STACKS = 100000, /* `go tool pprof` takes about two seconds over this many */
};

/*
 * Copies what `given`, which starts with its size, shares with `zeroed`. Fails if it has more, and
 * that is not zero. Padding could hold anything, so these structs must never have any.
 */
bool sized_copy(void *zeroed, size_t size, const void *given, const char *name, GError **error);

/* It borrows the caller's strings. After a failure too, it has to be cleared. */
struct parsed_input {
	struct input_options options;
	const char *itrace; /* not yet parsed, since that depends on what it is for; or "" */
	struct input_list list;
};

bool input_parse(struct parsed_input *zeroed, const struct trace2prof_input *given, GError **error);

/* Likewise where samples are the output, and with `itrace` parsed. */
bool input_parse_for_samples(struct parsed_input *zeroed, const struct trace2prof_input *given,
			     GError **error);

void parsed_input_clear(struct parsed_input *parsed);

typedef struct parsed_input ParsedInput;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ParsedInput, parsed_input_clear)
