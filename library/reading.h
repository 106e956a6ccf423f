/* The public input options, checked and in the form that the pipeline takes. */
#pragma once

#include "library/inputs/input.h"
#include "library/inputs/list.h"
#include "library/trace2prof.h"

/* It borrows the caller's strings. After a failure too, it has to be cleared. */
struct reading {
	struct input_options options;
	const char *itrace; /* not yet parsed, since that depends on what it is for; or "" */
	struct input_list list;
};

bool reading_parse(struct reading *zeroed, const struct trace2prof_input *given, GError **error);

/* Likewise where samples are the output, and with `itrace` parsed. */
bool reading_parse_for_samples(struct reading *zeroed, const struct trace2prof_input *given,
			       GError **error);

void reading_clear(struct reading *reading);

typedef struct reading Reading;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Reading, reading_clear)
