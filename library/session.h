/* Where the public functions leave their messages. */
#pragma once

#include "library/trace2prof.h"

#include <glib.h>

struct trace2prof_session {
	GPtrArray *warnings;
	GError *error;
};

/* Forgets the call before. */
void session_begin(struct trace2prof_session *session);

enum trace2prof_status session_status(const struct trace2prof_session *session);
