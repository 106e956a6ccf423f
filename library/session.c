#include "library/session.h"

#include "core/base/error.h"
#include "core/base/text.h"

const char *trace2prof_version(void)
{
	return TRACE2PROF_VERSION;
}

struct trace2prof_session *trace2prof_session_new(void)
{
	struct trace2prof_session *session = g_new0(struct trace2prof_session, 1);
	session->warnings = g_ptr_array_new_with_free_func(g_free);
	return session;
}

void trace2prof_session_free(struct trace2prof_session *session)
{
	if (!session)
		return;
	g_ptr_array_unref(session->warnings);
	g_clear_error(&session->error);
	g_free(session);
}

const char *trace2prof_error(const struct trace2prof_session *session)
{
	return session->error ? session->error->message : NULL;
}

const char *trace2prof_warning(const struct trace2prof_session *session, size_t index)
{
	return index < session->warnings->len ? g_ptr_array_index(session->warnings, index) : NULL;
}

char *trace2prof_printable(const char *message)
{
	return printable_message(message);
}

void session_begin(struct trace2prof_session *session)
{
	g_ptr_array_set_size(session->warnings, 0);
	g_clear_error(&session->error);
	sigemptyset(&session->held);
}

/* Blocks a signal, and adds it to `held` unless it was blocked already. */
static void hold(int number, sigset_t *held)
{
	sigset_t one, blocked;
	sigemptyset(&one);
	sigaddset(&one, number);
	pthread_sigmask(SIG_BLOCK, &one, &blocked);
	if (!sigismember(&blocked, number))
		sigaddset(held, number);
}

void session_begin_writing(struct trace2prof_session *session)
{
	session_begin(session);
	hold(SIGPIPE, &session->held);
	hold(SIGXFSZ, &session->held);
}

enum trace2prof_status session_end(struct trace2prof_session *session)
{
	while (sigtimedwait(&session->held, NULL, &(struct timespec){0}) > 0)
		continue;
	pthread_sigmask(SIG_UNBLOCK, &session->held, NULL);

	static const enum trace2prof_status statuses[] = {
		[ERROR_INPUT] = TRACE2PROF_ERROR_INPUT,
		[ERROR_UNSUPPORTED] = TRACE2PROF_ERROR_UNSUPPORTED,
		[ERROR_EMPTY] = TRACE2PROF_ERROR_EMPTY,
		[ERROR_OUTPUT] = TRACE2PROF_ERROR_OUTPUT,
		[ERROR_USAGE] = TRACE2PROF_ERROR_USAGE,
	};
	const GError *error = session->error;
	if (!error)
		return TRACE2PROF_OK;
	return error->domain == ERROR_DOMAIN ? statuses[error->code] : TRACE2PROF_ERROR_INPUT;
}
