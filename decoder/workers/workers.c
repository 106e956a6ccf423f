/*
 * Each worker takes a batch of chunks from the chunk queue, decodes it, and counts it. What needs
 * order (gaps and call stacks) happens in the order of the chunk queue: whichever worker finishes
 * the oldest batch passes it to the timeline, while the others decode on.
 */
#include "decoder/workers/workers.h"

#include "decoder/workers/chunk_queue.h"
#include "decoder/workers/timeline.h"
#include "decoder/workers/worker.h"

enum {
	BATCHES_PER_WORKER = 3,
	/* Workers sleep when they meet at the chunk queue, so a large file comes in larger batches.
	 */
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
	GPtrArray *chunks;
	GArray *decoded;
	GError *error;
	bool done;
};

struct worker_pool {
	struct job job;
	struct profile *profile;
	struct summary *summary;

	GMutex queue_lock;
	struct chunk_queue *queue;
	uint64_t bytes_read, bytes_in_all;

	GMutex lock; /* guards what follows; taken after queue_lock */
	GCond has_room;
	GQueue batches;
	bool delivering; /* its holder owns the timeline and the profile */
	bool has_enough;
	struct timeline *timeline;
	GError *error;
};

static struct batch *take_batch(struct worker_pool *pool)
{
	g_autoptr(GMutexLocker) reading = g_mutex_locker_new(&pool->queue_lock);
	g_autoptr(GPtrArray) chunks = chunk_queue_next(pool->queue);
	tell_progress(pool->job.options, pool->bytes_read, pool->bytes_in_all);
	for (size_t i = 0; chunks && i < chunks->len; i++)
		pool->bytes_read += ((struct chunk *)g_ptr_array_index(chunks, i))->bytes->len;
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&pool->lock);
	while (pool->batches.length >= BATCHES_PER_WORKER * pool->job.options->workers)
		g_cond_wait(&pool->has_room, &pool->lock);
	if (!chunks || pool->error || pool->has_enough)
		return NULL;
	struct batch *batch = g_new0(struct batch, 1);
	batch->chunks = g_steal_pointer(&chunks);
	batch->decoded = ARRAY_OF(struct decoded);
	g_queue_push_tail(&pool->batches, batch);
	return batch;
}

static void decode_batch(struct worker *worker, struct batch *batch)
{
	g_autoptr(GPtrArray) chunks = g_steal_pointer(&batch->chunks);
	for (size_t i = 0; i < chunks->len; i++) {
		const struct chunk *chunk = g_ptr_array_index(chunks, i);
		struct decoded decoded = {worker_decode(worker, chunk, &batch->error),
					  chunk->horizon, chunk->buffer};
		if (!decoded.path)
			return;
		g_array_append_val(batch->decoded, decoded);
	}
}

static void add_stats(struct worker_pool *pool, const struct buffer *buffer,
		      const struct stats *stats)
{
	stats_add(&pool->profile->stats, stats);
	summary_add(pool->summary, buffer->cpu, buffer->cpu == -1 ? buffer->tid : -1, stats);
}

static void deliver(struct worker_pool *pool, const struct batch *batch)
{
	struct profile *profile = pool->profile;
	ARRAY_FOREACH(struct decoded, decoded, batch->decoded) {
		add_stats(pool, decoded->buffer, &decoded->path->stats);
		ARRAY_FOREACH(struct miss, miss, decoded->path->misses) {
			struct module *module = modules_at(&profile->modules, miss->module);
			module->code_misses += miss->count;
			module->misfits += miss->mismatches;
		}
		timeline_add(pool->timeline, decoded->path, decoded->horizon);
	}
}

static struct batch *oldest_if_done(struct worker_pool *pool)
{
	struct batch *oldest = g_queue_peek_head(&pool->batches);
	return oldest && oldest->done ? g_queue_pop_head(&pool->batches) : NULL;
}

static void finish_batch(struct worker_pool *pool, struct batch *finished)
{
	g_mutex_lock(&pool->lock);
	finished->done = true;
	for (struct batch *batch; !pool->delivering && (batch = oldest_if_done(pool));) {
		pool->delivering = true;
		if (!pool->error)
			pool->error = g_steal_pointer(&batch->error);
		g_cond_broadcast(&pool->has_room);
		g_mutex_unlock(&pool->lock);

		deliver(pool, batch);
		g_clear_error(&batch->error);
		g_array_unref(batch->decoded);
		g_free(batch);

		g_mutex_lock(&pool->lock);
		pool->has_enough = pool->job.sink && pool->job.sink->has_enough;
		pool->delivering = false;
	}
	g_mutex_unlock(&pool->lock);
}

/* Returns its counts. */
static void *work(void *self)
{
	struct worker_pool *pool = self;
	struct worker *worker = worker_new(&pool->job);
	for (struct batch *batch; (batch = take_batch(pool));) {
		decode_batch(worker, batch);
		finish_batch(pool, batch);
	}
	return worker_finish(worker);
}

static void run_pool(struct worker_pool *pool)
{
	g_autoptr(GPtrArray) threads = g_ptr_array_new();
	for (size_t i = 1; i < pool->job.options->workers; i++) {
		GThread *thread = g_thread_try_new("decode", work, pool, NULL);
		if (thread) /* where the system allows fewer, those do the work */
			g_ptr_array_add(threads, thread);
	}
	g_autofree struct counts *sum = work(pool);
	for (size_t i = 0; i < threads->len; i++) {
		g_autofree struct counts *more = g_thread_join(g_ptr_array_index(threads, i));
		counts_add(sum, more);
		counts_clear(more);
	}
	pool->profile->stats.instructions += counts_store(sum, pool->profile);
	counts_clear(sum);
}

static size_t batch_size(const struct worker_pool *pool)
{
	if (pool->job.options->workers == 1)
		return MIN_BATCH;
	return CLAMP(pool->bytes_in_all / BATCHES_WANTED, MIN_BATCH, MAX_BATCH);
}

bool workers_decode(struct source *source, struct sink *sink, const struct machine *machine,
		    const struct decode_options *options, struct profile *profile,
		    struct summary *summary, GError **error)
{
	struct worker_pool pool = {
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
	g_mutex_init(&pool.queue_lock);
	g_mutex_init(&pool.lock);
	g_cond_init(&pool.has_room);
	pool.queue = chunk_queue_new(source, batch_size(&pool));
	if (sink)
		sink->begin(sink, pool.job.blocks);

	run_pool(&pool);
	tell_progress(options, pool.bytes_in_all, pool.bytes_in_all);

	timeline_finish(pool.timeline, profile);
	for (size_t i = 0; i < source->buffers->len; i++) {
		const struct buffer *buffer = g_ptr_array_index(source->buffers, i);
		add_stats(&pool, buffer, &buffer->stats);
	}
	source->describe(source, summary);
	chunk_queue_free(pool.queue);
	blocks_free(pool.job.blocks);
	g_cond_clear(&pool.has_room);
	g_mutex_clear(&pool.lock);
	g_mutex_clear(&pool.queue_lock);
	if (pool.error)
		g_propagate_error(error, pool.error);
	return !pool.error;
}
