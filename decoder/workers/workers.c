/*
 * Each worker takes a batch of pieces from the feed, decodes it, and counts it. What needs order
 * (gaps and call stacks) happens in the order of the feed: whichever worker finishes the oldest
 * batch passes it to the timeline, while the others decode on.
 */
#include "decoder/workers/workers.h"

#include "decoder/workers/feed.h"
#include "decoder/workers/timeline.h"
#include "decoder/workers/worker.h"

enum {
	BATCHES_PER_WORKER = 3,
	/* Workers sleep when they meet at the feed, so a large file comes in larger batches. */
	MIN_BATCH = 64 << 10,
	MAX_BATCH = 512 << 10,
	BATCHES_WANTED = 128,
};

struct decoded {
	struct path *path;
	uint64_t horizon;
	const struct buffer *buffer;
};

struct batch {
	GPtrArray *pieces;
	GArray *decoded;
	GError *error;
	bool done;
};

struct team {
	struct job job;
	struct profile *profile;
	struct summary *summary;

	GMutex feed_lock;
	struct feed *feed;
	uint64_t bytes_fed, bytes_in_all;

	GMutex lock; /* guards what follows; taken after feed_lock */
	GCond has_room;
	GQueue batches;
	bool delivering; /* its holder owns the timeline and the profile */
	bool has_enough;
	struct timeline *timeline;
	GError *error;
};

static struct batch *take_batch(struct team *team)
{
	g_autoptr(GMutexLocker) feeding = g_mutex_locker_new(&team->feed_lock);
	g_autoptr(GPtrArray) pieces = feed_next(team->feed);
	tell_progress(team->job.options, team->bytes_fed, team->bytes_in_all);
	for (size_t i = 0; pieces && i < pieces->len; i++)
		team->bytes_fed += ((struct piece *)g_ptr_array_index(pieces, i))->bytes->len;
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&team->lock);
	while (team->batches.length >= BATCHES_PER_WORKER * team->job.options->workers)
		g_cond_wait(&team->has_room, &team->lock);
	if (!pieces || team->error || team->has_enough)
		return NULL;
	struct batch *batch = g_new0(struct batch, 1);
	batch->pieces = g_steal_pointer(&pieces);
	batch->decoded = ARRAY_OF(struct decoded);
	g_queue_push_tail(&team->batches, batch);
	return batch;
}

static void decode_batch(struct worker *worker, struct batch *batch)
{
	g_autoptr(GPtrArray) pieces = g_steal_pointer(&batch->pieces);
	for (size_t i = 0; i < pieces->len; i++) {
		const struct piece *piece = g_ptr_array_index(pieces, i);
		struct decoded decoded = {worker_decode(worker, piece, &batch->error),
					  piece->horizon, piece->buffer};
		if (!decoded.path)
			return;
		g_array_append_val(batch->decoded, decoded);
	}
}

static void add_stats(struct team *team, const struct buffer *buffer, const struct stats *stats)
{
	stats_add(&team->profile->stats, stats);
	summary_add(team->summary, buffer->cpu, buffer->cpu == -1 ? buffer->tid : -1, stats);
}

static void deliver(struct team *team, const struct batch *batch)
{
	struct profile *profile = team->profile;
	ARRAY_FOREACH(struct decoded, decoded, batch->decoded) {
		add_stats(team, decoded->buffer, &decoded->path->stats);
		ARRAY_FOREACH(struct miss, miss, decoded->path->misses) {
			struct module *module = modules_at(&profile->modules, miss->module);
			module->code_misses += miss->count;
			module->misfits += miss->misfits;
		}
		timeline_add(team->timeline, decoded->path, decoded->horizon);
	}
}

static struct batch *oldest_if_done(struct team *team)
{
	struct batch *oldest = g_queue_peek_head(&team->batches);
	return oldest && oldest->done ? g_queue_pop_head(&team->batches) : NULL;
}

static void finish_batch(struct team *team, struct batch *finished)
{
	g_mutex_lock(&team->lock);
	finished->done = true;
	for (struct batch *batch; !team->delivering && (batch = oldest_if_done(team));) {
		team->delivering = true;
		if (!team->error)
			team->error = g_steal_pointer(&batch->error);
		g_cond_broadcast(&team->has_room);
		g_mutex_unlock(&team->lock);

		deliver(team, batch);
		g_clear_error(&batch->error);
		g_array_unref(batch->decoded);
		g_free(batch);

		g_mutex_lock(&team->lock);
		team->has_enough = team->job.sink && team->job.sink->has_enough;
		team->delivering = false;
	}
	g_mutex_unlock(&team->lock);
}

/* Returns its counts. */
static void *work(void *self)
{
	struct team *team = self;
	struct worker *worker = worker_new(&team->job);
	for (struct batch *batch; (batch = take_batch(team));) {
		decode_batch(worker, batch);
		finish_batch(team, batch);
	}
	return worker_finish(worker);
}

static void run_team(struct team *team)
{
	g_autoptr(GPtrArray) threads = g_ptr_array_new();
	for (size_t i = 1; i < team->job.options->workers; i++) {
		GThread *thread = g_thread_try_new("decode", work, team, NULL);
		if (thread) /* where the system allows fewer, those do the work */
			g_ptr_array_add(threads, thread);
	}
	g_autofree struct counts *sum = work(team);
	for (size_t i = 0; i < threads->len; i++) {
		g_autofree struct counts *more = g_thread_join(g_ptr_array_index(threads, i));
		counts_add(sum, more);
		counts_clear(more);
	}
	team->profile->stats.instructions += counts_store(sum, team->profile);
	counts_clear(sum);
}

static size_t batch_size(const struct team *team)
{
	if (team->job.options->workers == 1)
		return MIN_BATCH;
	return CLAMP(team->bytes_in_all / BATCHES_WANTED, MIN_BATCH, MAX_BATCH);
}

bool workers_decode(struct source *source, struct sink *sink, const struct machine *machine,
		    const struct decode_options *options, struct profile *profile,
		    struct summary *summary, GError **error)
{
	struct team team = {
		.job = {.source = source,
			.sink = sink,
			.machine = machine,
			.options = options,
			.blocks = blocks_new()},
		.profile = profile,
		.summary = summary,
		.bytes_in_all = buffers_size(source->buffers),
		.timeline = timeline_new(machine, sink),
	};
	g_mutex_init(&team.feed_lock);
	g_mutex_init(&team.lock);
	g_cond_init(&team.has_room);
	team.feed = feed_new(source, batch_size(&team));
	if (sink)
		sink->begin(sink, team.job.blocks);

	run_team(&team);
	tell_progress(options, team.bytes_in_all, team.bytes_in_all);

	timeline_finish(team.timeline, profile);
	for (size_t i = 0; i < source->buffers->len; i++) {
		const struct buffer *buffer = g_ptr_array_index(source->buffers, i);
		add_stats(&team, buffer, &buffer->stats);
	}
	source->describe(source, summary);
	feed_free(team.feed);
	blocks_free(team.job.blocks);
	g_cond_clear(&team.has_room);
	g_mutex_clear(&team.lock);
	g_mutex_clear(&team.feed_lock);
	if (team.error)
		g_propagate_error(error, team.error);
	return !team.error;
}
