/*
 * Each worker takes a batch of chunks from the chunk queue, decodes it, and counts it. What needs
 * order (gaps and call stacks) happens in the order of the chunk queue: whichever worker finishes
 * the oldest batch passes it to the timeline, while the others decode on.
 */
#include "decoder/workers/workers.h"

#include <inttypes.h>

#include "core/base/error.h"
#include "decoder/graph/counts.h"
#include "decoder/workers/chunk_queue.h"
#include "decoder/workers/timeline.h"

enum {
	BATCHES_PER_WORKER = 3,
	/* Workers sleep when they contend for the queue, so a large file comes in larger batches.
	 */
	MIN_BATCH = 64 << 10,
	MAX_BATCH = 512 << 10,
	BATCHES_WANTED = 128,
	MAX_LISTED_UNKNOWN = 10,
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
	struct source *source;
	const struct sink *sink; /* or NULL, and then the workers count */
	const struct machine *machine;
	const struct decode_options *options;
	struct blocks *blocks;
	struct profile *profile;
	struct summary *summary;
	struct counts counts;
	location_t unknown[MAX_LISTED_UNKNOWN]; /* the instructions that warnings have named */
	size_t unknown_count;

	GMutex queue_lock;
	struct chunk_queue queue;
	uint64_t bytes_in_all;

	GMutex lock; /* guards what follows; taken after queue_lock */
	GCond has_room;
	GQueue batches;
	bool delivering; /* its holder owns the timeline and the profile */
	bool has_enough;
	struct timeline *timeline;
	GError *error;
};

struct worker {
	struct worker_pool *pool;
	GThread *thread; /* NULL for the caller's own */
	void *reference;
	struct walk walk;
	struct counts counts; /* of the runs that have left the cache */
};

static void count_path(struct worker *worker, const struct path *path)
{
	ARRAY_FOREACH(struct segment, segment, path->segments) {
		if (!scope_takes(&worker->pool->options->scope, segment->task, segment->cpu))
			continue;
		struct run **step = worker->walk.steps + segment->first_step;
		for (struct run **end = step + segment->step_count; step < end; step++)
			(*step)->count++;
	}
}

static void count_run(void *counts, const struct run *run)
{
	if (run->count)
		counts_add_run(counts, run->details, run->count);
}

static void count_cached_runs(struct worker *worker)
{
	if (!worker->pool->sink)
		run_store_foreach(worker->walk.runs.store, count_run, &worker->counts);
}

static bool run_engines(struct worker *worker, const struct chunk *chunk, GError **error)
{
	const struct source *source = worker->pool->source;
	enum engine engine = worker->pool->options->engine;
	if (engine != ENGINE_REFERENCE) {
		const char *unsupported = source->decode_natively(source, chunk, &worker->walk);
		if (!unsupported)
			return true;
		if (engine == ENGINE_NATIVE)
			return fail(error, ERROR_UNSUPPORTED,
				    "the native decoder does not take %s; use --decoder auto",
				    unsupported);
	}
	return source->decode_by_reference(source, worker->reference, chunk, &worker->walk, error);
}

/* Adds what the chunk knows and its trace does not say. */
static void complete_segments(GArray *segments, const struct chunk *chunk,
			      const struct time_conversion *clock)
{
	ARRAY_FOREACH(struct segment, segment, segments) {
		segment->cpu = chunk->cpu;
		segment->time = clock->valid ? kernel_time_of(clock, segment->order) : chunk->until;
	}
	if (chunk->ends_in_loss && segments->len)
		g_array_index(segments, struct segment, segments->len - 1).stop = STOP_LOSS;
}

/* The path has steps only if there is a sink. NULL on failure. */
static struct path *decode_chunk(struct worker *worker, const struct chunk *chunk, GError **error)
{
	struct walk *walk = &worker->walk;
	if (runs_are_full(&walk->runs)) {
		count_cached_runs(worker);
		walk_forget(walk);
	}
	if (!run_engines(worker, chunk, error))
		return NULL;
	struct path *path = walk_end(walk);
	path->trace_size = chunk->bytes->len;
	if (path->has_errors)
		path_trim_before_errors(path, walk->steps, &walk->runs);
	ARRAY_FOREACH(struct stamp, stamp, path->stamps)
		stamp->time = kernel_time_of(worker->pool->source->clock, stamp->time);
	complete_segments(path->segments, chunk, worker->pool->source->clock);
	if (worker->pool->sink)
		walk_hand_over_steps(walk, path);
	else
		count_path(worker, path);
	return path;
}

static struct batch *take_batch(struct worker_pool *pool)
{
	g_autoptr(GMutexLocker) reading = g_mutex_locker_new(&pool->queue_lock);
	tell_progress(pool->options, pool->queue.bytes_taken, pool->bytes_in_all);
	g_autoptr(GPtrArray) chunks = chunk_queue_next(&pool->queue);
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&pool->lock);
	while (pool->batches.length >= BATCHES_PER_WORKER * pool->options->workers)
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
		struct decoded decoded = {decode_chunk(worker, chunk, &batch->error),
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

static void warn_of_unknown(struct worker_pool *pool, const struct module *module,
			    const struct miss *miss)
{
	location_t location = location_at(module->index, miss->unknown_offset);
	for (size_t i = 0; i < pool->unknown_count; i++)
		if (pool->unknown[i] == location)
			return;
	if (pool->unknown_count == MAX_LISTED_UNKNOWN)
		return;
	pool->unknown[pool->unknown_count++] = location;
	warn(pool->options->warnings,
	     "the trace cannot be followed past an unknown instruction at %#" PRIx64
	     " (offset %#" PRIx64 " in %s); a newer trace2prof or Zydis may know it",
	     miss->unknown_address, miss->unknown_offset, module->path);
}

static void deliver(struct worker_pool *pool, const struct batch *batch)
{
	struct profile *profile = pool->profile;
	ARRAY_FOREACH(struct decoded, decoded, batch->decoded) {
		add_stats(pool, decoded->buffer, &decoded->path->stats);
		ARRAY_FOREACH(struct miss, miss, decoded->path->misses) {
			struct module *module = modules_at(&profile->modules, miss->module);
			module->code_misses += miss->count;
			module->mismatches += miss->mismatches;
			if (miss->unknown_address)
				warn_of_unknown(pool, module, miss);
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
		pool->has_enough = pool->sink && pool->sink->has_enough;
		pool->delivering = false;
	}
	g_mutex_unlock(&pool->lock);
}

static void *work(void *self)
{
	struct worker *worker = self;
	struct worker_pool *pool = worker->pool;
	const struct source *source = pool->source;
	worker->reference = source->new_reference ? source->new_reference(source) : NULL;
	counts_init(&worker->counts, pool->blocks);
	walk_init(&worker->walk, pool->machine, pool->blocks);
	worker->walk.splits_at_times = pool->sink && pool->sink->wants_times;
	worker->walk.notes_cycles = pool->sink && pool->sink->wants_cycles;
	worker->walk.notes_times = pool->sink && pool->sink->wants_stamps && source->clock->valid;
	for (struct batch *batch; (batch = take_batch(pool));) {
		decode_batch(worker, batch);
		finish_batch(pool, batch);
	}
	count_cached_runs(worker);
	walk_clear(&worker->walk);
	g_clear_pointer(&worker->reference, source->free_reference);
	return NULL;
}

static void run_pool(struct worker_pool *pool)
{
	g_autofree struct worker *workers = g_new0(struct worker, pool->options->workers);
	struct worker *end = workers + pool->options->workers;
	for (struct worker *worker = workers; worker < end; worker++) {
		worker->pool = pool;
		if (worker > workers)
			worker->thread = g_thread_try_new("decode", work, worker, NULL);
	}
	work(workers);
	for (struct worker *worker = workers; worker < end; worker++) {
		/* Where the system allows fewer threads, those do all the work. */
		if (worker->thread)
			g_thread_join(worker->thread);
		else if (worker > workers)
			continue;
		counts_add(&pool->counts, &worker->counts);
		counts_clear(&worker->counts);
	}
}

static size_t batch_size(const struct worker_pool *pool)
{
	if (pool->options->workers == 1)
		return MIN_BATCH;
	return CLAMP(pool->bytes_in_all / BATCHES_WANTED, MIN_BATCH, MAX_BATCH);
}

struct worker_pool *workers_new(struct sink *sink, const struct machine *machine,
				const struct decode_options *options, struct profile *profile,
				struct summary *summary)
{
	struct worker_pool *pool = g_new(struct worker_pool, 1);
	*pool = (struct worker_pool){
		.sink = sink,
		.machine = machine,
		.options = options,
		.blocks = blocks_new(),
		.profile = profile,
		.summary = summary,
		.timeline = timeline_new(machine, sink),
	};
	counts_init(&pool->counts, pool->blocks);
	g_mutex_init(&pool->queue_lock);
	g_mutex_init(&pool->lock);
	g_cond_init(&pool->has_room);
	if (sink)
		sink->begin(sink, pool->blocks);
	return pool;
}

bool workers_read(struct worker_pool *pool, struct source *source, GError **error)
{
	pool->source = source;
	pool->bytes_in_all = buffers_size(source->buffers);
	chunk_queue_init(&pool->queue, source, batch_size(pool));
	run_pool(pool);
	tell_progress(pool->options, pool->bytes_in_all, pool->bytes_in_all);
	for (size_t i = 0; i < source->buffers->len; i++) {
		const struct buffer *buffer = g_ptr_array_index(source->buffers, i);
		add_stats(pool, buffer, &buffer->stats);
	}
	source->describe(source, pool->summary);
	chunk_queue_clear(&pool->queue);
	if (!pool->error)
		return true;
	g_propagate_error(error, g_steal_pointer(&pool->error));
	return false;
}

void workers_finish(struct worker_pool *pool)
{
	pool->profile->stats.instructions += counts_store(&pool->counts, pool->profile);
	counts_clear(&pool->counts);
	timeline_finish(pool->timeline, pool->profile);
	blocks_free(pool->blocks);
	g_cond_clear(&pool->has_room);
	g_mutex_clear(&pool->lock);
	g_mutex_clear(&pool->queue_lock);
	g_free(pool);
}

bool workers_decode(struct source *source, struct sink *sink, const struct machine *machine,
		    const struct decode_options *options, struct profile *profile,
		    struct summary *summary, GError **error)
{
	struct worker_pool *pool = workers_new(sink, machine, options, profile, summary);
	bool is_read = workers_read(pool, source, error);
	workers_finish(pool);
	return is_read;
}
