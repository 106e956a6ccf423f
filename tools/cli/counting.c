#include "tools/cli/counting.h"

#include <unistd.h>

#include "library/trace2prof.h"

/* What is handed over in place of a part's descriptor. */
enum {
	NOTHING = -1,
	END = -2,
	ABANDON = -3,
};

/* The recorder hands each part to the thread that exports, and waits while one is in between. */
struct counting {
	const char *output;
	struct trace2prof_session *session;
	GThread *exporter; /* from the first part on */
	int current;	   /* the exporter's part */
	char path[32];	   /* of that */

	GMutex lock; /* guards what follows */
	GCond has_changed;
	int offered;
	bool has_ended; /* the export, which is early if it has failed */
};

static void close_part(int part)
{
	if (part >= 0)
		close(part);
}

static const char *next_part(void *self)
{
	struct counting *counting = self;
	close_part(counting->current);
	g_mutex_lock(&counting->lock);
	while (counting->offered == NOTHING)
		g_cond_wait(&counting->has_changed, &counting->lock);
	counting->current = counting->offered;
	counting->offered = NOTHING;
	g_cond_signal(&counting->has_changed);
	g_mutex_unlock(&counting->lock);

	/* ABANDON gives a path that cannot be opened, so that the export writes nothing. */
	g_snprintf(counting->path, sizeof(counting->path), "/proc/self/fd/%d", counting->current);
	return counting->current == END ? NULL : counting->path;
}

static void *export(void *self)
{
	struct counting *counting = self;
	g_autofree char *first = g_strdup(next_part(counting));
	int first_part = counting->current;
	counting->current = NOTHING;
	const struct trace2prof_input input = {.size = sizeof(input),
					       .paths = (const char *[]){first, NULL},
					       .next_part = next_part,
					       .next_part_data = counting};
	const struct trace2prof_output output = {
		.size = sizeof(output), .path = counting->output, .format = "counts"};
	trace2prof_export(counting->session, &input, &output);
	close_part(first_part);
	close_part(counting->current);

	g_mutex_lock(&counting->lock);
	counting->has_ended = true;
	g_cond_signal(&counting->has_changed);
	g_mutex_unlock(&counting->lock);
	return NULL;
}

static void offer(void *self, int part)
{
	struct counting *counting = self;
	counting->exporter = counting->exporter ?: g_thread_new("export", export, counting);
	g_mutex_lock(&counting->lock);
	while (counting->offered != NOTHING && !counting->has_ended)
		g_cond_wait(&counting->has_changed, &counting->lock);
	close_part(counting->offered);
	counting->offered = part;
	g_cond_signal(&counting->has_changed);
	g_mutex_unlock(&counting->lock);
}

static bool take_messages(const struct trace2prof_session *session, GPtrArray *warnings,
			  GError **error)
{
	for (size_t i = 0; trace2prof_warning(session, i); i++)
		g_ptr_array_add(warnings, g_strdup(trace2prof_warning(session, i)));
	const char *message = trace2prof_error(session);
	if (message)
		g_set_error_literal(error, G_FILE_ERROR, G_FILE_ERROR_FAILED, message);
	return !message;
}

bool record_counts(struct record_options *options, int *status, GPtrArray *warnings, GError **error)
{
	options->output = options->output ?: g_strdup("perf.counts");
	struct counting counting = {.output = options->output,
				    .session = trace2prof_session_new(),
				    .current = NOTHING,
				    .offered = NOTHING};
	g_mutex_init(&counting.lock);
	g_cond_init(&counting.has_changed);
	struct record_options in_parts = *options;
	in_parts.take_part = offer;
	in_parts.part_data = &counting;
	bool is_recorded = record(&in_parts, status, warnings, error);
	if (counting.exporter) {
		offer(&counting, is_recorded ? END : ABANDON);
		g_thread_join(counting.exporter);
	}
	bool is_written = is_recorded && take_messages(counting.session, warnings, error);
	trace2prof_session_free(counting.session);
	g_cond_clear(&counting.has_changed);
	g_mutex_clear(&counting.lock);
	return is_written;
}
