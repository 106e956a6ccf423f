/* Where the public functions leave their messages. */
#pragma once

#include "library/trace2prof.h"

#include <glib.h>
#include <signal.h>

struct trace2prof_session {
	GPtrArray *warnings;
	GError *error;
	sigset_t held; /* what we have blocked for this call */
};

/* Forgets the call before. */
void session_begin(struct trace2prof_session *session);

/* Likewise, and holds back the signals by which a failed write would end the caller. */
void session_begin_writing(struct trace2prof_session *session);

enum trace2prof_status session_end(struct trace2prof_session *session);
