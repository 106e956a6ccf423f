/* What takes the samples that are cut from a trace. */
#pragma once

#include "decoder/samples/raw_sample.h"

enum sample_kind {
	/* Before the instruction at its address ran: no branch or call of that one is in it. */
	SAMPLE_INSTRUCTION,
	/* Its address is the source of its first branch, and its callers are that instruction's. */
	SAMPLE_BRANCH,
};

/* What all samples of one recording have in common. */
struct trace_facts {
	const char *arch; /* as uname gives it */
	bool is_timed;	  /* else times give only an order */
	bool has_cpus;
	bool traces_user, traces_kernel;
};

/* Called by one thread at a time. Tasks and spaces last from `begin` to the end of `end`. */
struct sample_listener {
	/* Once the recording's side band has been read. If it fails, nothing else is called. */
	bool (*begin)(struct sample_listener *listener, const struct trace_facts *facts,
		      GError **error);

	/* Each thread's samples come in the order in which they ran. False ends the decoding. */
	bool (*take)(struct sample_listener *listener, enum sample_kind kind,
		     const struct raw_sample *sample);

	void (*end)(struct sample_listener *listener);
};
