/* What a decoder is asked for. */
#pragma once

#include "core/profile/profile.h"
#include "core/profile/summary.h"
#include "decoder/options/excerpt.h"
#include "decoder/options/itrace.h"
#include "decoder/options/scope.h"

enum engine {
	ENGINE_AUTO,	  /* native, which hands what it cannot take to the reference */
	ENGINE_NATIVE,	  /* fails rather than hand over */
	ENGINE_REFERENCE, /* the trace hardware vendor's library */
};

/* Told, by any one thread at a time, how much of an input has been read; at the end, all. */
typedef void progress_fn(void *data, uint64_t done, uint64_t total);

struct decode_options {
	const struct code_provider *code;
	enum engine engine;
	bool timeless; /* ignore trace timestamps */
	bool flat;     /* fill the profile's ranges, branches and samples, which have no stacks */
	bool stacks;   /* fill its lists by calling context; the next four refine this */
	bool calls;    /* count the calls that each context makes */
	bool threads;  /* keep each thread's contexts apart */
	bool time;     /* weigh them by time too, where the trace has measured it */
	bool exact_contexts; /* keep them beyond the budget too, for compilers */
	size_t max_stacks;   /* the budget: beyond it, a trace's stacks are sampled */
	unsigned workers;
	struct scope scope;
	struct excerpt excerpt;
	struct call_log *log;		/* takes single calls; or NULL. It needs `flat` alone. */
	struct function_filter *logged; /* the functions whose calls it takes */
	const char *event;    /* whose samples count; NULL for the trace, or else the first */
	struct itrace itrace; /* if it asks for samples, they stand in for the trace */
	struct sample_listener *listener; /* takes those instead of the profile; or NULL */
	GPtrArray *warnings;
	bool is_lenient; /* once the events are read, a failure is only the summary's `problem` */
	progress_fn *progress; /* or NULL */
	void *progress_data;
	const char *(*next_part)(void *data); /* as in trace2prof.h; or NULL */
	void *next_part_data;
};

/* Whether every call has to be followed, which takes a trace. */
static inline bool follows_calls(const struct decode_options *options)
{
	return options->log || !excerpt_takes_all(&options->excerpt);
}

static inline void tell_progress(const struct decode_options *options, uint64_t done,
				 uint64_t total)
{
	if (options->progress)
		options->progress(options->progress_data, done, total);
}
