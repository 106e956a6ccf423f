/* What all parts of the CoreSight decoder know about one recording. */
#pragma once

#include "decoder/coresight/packets.h"
#include "decoder/workers/source.h"

enum thread_source {
	THREAD_FROM_TRACE,  /* per-CPU buffers */
	THREAD_FROM_BUFFER, /* per-thread buffers */
	THREAD_FROM_CPU,    /* a snapshot has memory per core, and no processes */
};

struct etm_session {
	const struct machine *machine;
	GArray *units;
	enum thread_source thread_source;
	bool has_timestamps;	      /* they order the streams */
	struct time_conversion clock; /* valid if they also choose the mappings */
	bool is_cut;		      /* so the last trace may lack its exec and mmap records */
};

/* The made-up thread that runs a snapshot's core. */
static inline int32_t thread_of_cpu(int32_t cpu)
{
	return -2 - cpu;
}

/* The thread that runs in `context`, given the one that ran before. */
static inline int32_t session_thread(const struct etm_session *session,
				     const struct trace_unit *unit,
				     const struct pe_context *context, int32_t before)
{
	if (session->thread_source != THREAD_FROM_TRACE)
		return before;
	bool in_vmid = unit_has_thread_in_vmid(unit);
	if (!(in_vmid ? context->has_vmid : context->has_id))
		return before;
	/* The idle thread runs no user code: this kernel was built not to write the register. */
	int32_t tid = in_vmid ? context->vmid : context->id;
	return tid || context->level ? tid : before;
}

static inline void session_set_context(const struct etm_session *session,
				       const struct trace_unit *unit,
				       const struct pe_context *context, struct walk *walk)
{
	int32_t tid = session_thread(session, unit, context, walk->tid);
	/*
	 * Under a kernel at EL2, code at EL1 is a guest's, and so is the code at EL0 that it
	 * returns to. None of our mappings describe either.
	 */
	bool stays_in_guest = walk->in_guest && !context->level && tid == walk->tid;
	bool in_guest = session->thread_source != THREAD_FROM_CPU &&
			unit_has_thread_in_vmid(unit) && (context->level == 1 || stays_in_guest);
	walk_set_thread(walk, tid, in_guest);
}

/* While trace was off, the guest may have been left. A context follows. */
static inline void session_forget_guest(struct walk *walk)
{
	walk_set_thread(walk, walk->tid, false);
}
