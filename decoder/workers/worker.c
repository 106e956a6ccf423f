#include "decoder/workers/worker.h"

#include "core/base/error.h"
#include "decoder/graph/doubt.h"

struct worker {
	const struct job *job;
	void *engines;
	struct walk walk;
	struct counts counts; /* of the runs that have left the cache */
};

struct worker *worker_new(const struct job *job)
{
	struct worker *worker = g_new(struct worker, 1);
	const struct source *source = job->source;
	worker->job = job;
	worker->engines = source->new_engines ? source->new_engines(source) : NULL;
	counts_init(&worker->counts, job->blocks);
	walk_init(&worker->walk, job->machine, job->blocks);
	worker->walk.splits_at_times = job->sink && job->sink->wants_times;
	worker->walk.notes_cycles = job->sink && job->sink->wants_cycles;
	return worker;
}

static void count_path(struct worker *worker, const struct path *path)
{
	ARRAY_FOREACH(struct segment, segment, path->segments) {
		if (!scope_takes(&worker->job->options->scope, segment->task, segment->cpu))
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
	if (!worker->job->sink)
		run_store_foreach(worker->walk.runs.store, count_run, &worker->counts);
}

static bool run_engines(struct worker *worker, const struct chunk *chunk, GError **error)
{
	const struct source *source = worker->job->source;
	enum engine engine = worker->job->options->engine;
	if (engine != ENGINE_REFERENCE) {
		const char *unsupported =
			source->decode_natively(worker->engines, chunk, &worker->walk);
		if (!unsupported)
			return true;
		if (engine == ENGINE_NATIVE)
			return fail(error, ERROR_UNSUPPORTED,
				    "the native decoder does not take %s; use --decoder auto",
				    unsupported);
	}
	return source->decode_by_reference(worker->engines, chunk, &worker->walk, error);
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

struct path *worker_decode(struct worker *worker, const struct chunk *chunk, GError **error)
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
	complete_segments(path->segments, chunk, worker->job->source->clock);
	if (worker->job->sink)
		walk_hand_over_steps(walk, path);
	else
		count_path(worker, path);
	return path;
}

struct counts *worker_finish(struct worker *worker)
{
	count_cached_runs(worker);
	struct counts *counts = g_memdup2(&worker->counts, sizeof(*counts));
	walk_clear(&worker->walk);
	if (worker->engines)
		worker->job->source->free_engines(worker->engines);
	g_free(worker);
	return counts;
}
