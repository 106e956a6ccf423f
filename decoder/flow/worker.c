#include "decoder/flow/worker.h"

#include "core/base/error.h"
#include "decoder/flow/doubt.h"
#include "decoder/flow/graph.h"
#include "decoder/flow/phrases.h"

struct worker {
	const struct job *job;
	void *engines;
	struct walk walk;
	struct counts counts;
};

/* Phrases can count themselves if nothing else needs to see their steps. */
static bool counts_in_phrases(const struct job *job)
{
	return !job->sink && scope_takes_all(&job->options->scope);
}

struct worker *worker_new(const struct job *job)
{
	struct worker *worker = g_new(struct worker, 1);
	const struct source *source = job->source;
	worker->job = job;
	worker->engines = source->new_engines ? source->new_engines(source) : NULL;
	counts_init(&worker->counts);
	struct counts *counts = counts_in_phrases(job) ? &worker->counts : NULL;
	walk_init(&worker->walk, job->machine, job->runs, phrases_new(job->passages, counts));
	worker->walk.splits_at_times = job->sink && job->sink->wants_times;
	worker->walk.notes_cycles = job->sink && job->sink->wants_cycles;
	worker->walk.graph = counts ? graph_new(counts) : NULL;
	worker->walk.weight = 1;
	return worker;
}

static void count_path(struct worker *worker, const struct path *path, int32_t cpu, uint64_t weight)
{
	ARRAY_FOREACH(struct segment, segment, path->segments)
		if (scope_takes(&worker->job->options->scope, segment->task, cpu))
			counts_add_steps(&worker->counts, worker->walk.steps + segment->first_step,
					 segment->step_count, NOWHERE, weight);
}

static void count_walk(struct worker *worker, int32_t cpu, uint64_t weight)
{
	struct path *path = walk_end(&worker->walk);
	count_path(worker, path, cpu, weight);
	path_free(path);
}

/*
 * The native engine's phrases have counted part of a way that cannot stand. So count the rest of it
 * too, and then all of it once more, negatively.
 */
static void take_back_native_attempt(struct worker *worker, const struct piece *piece)
{
	if (!counts_in_phrases(worker->job))
		return;
	count_walk(worker, piece->cpu, 1);
	worker->walk.weight = -1;
	worker->job->source->decode_natively(worker->engines, piece, &worker->walk);
	count_walk(worker, piece->cpu, -1);
	worker->walk.weight = 1;
}

/* Only steps that lie on the path can be dropped. */
static void decode_again_onto_path(struct worker *worker, const struct piece *piece)
{
	take_back_native_attempt(worker, piece);
	worker->walk.avoids_phrases = true;
	worker->job->source->decode_natively(worker->engines, piece, &worker->walk);
	worker->walk.avoids_phrases = false;
}

static bool run_engines(struct worker *worker, const struct piece *piece, GError **error)
{
	const struct source *source = worker->job->source;
	enum engine engine = worker->job->options->engine;
	if (engine != ENGINE_REFERENCE) {
		const char *obstacle =
			source->decode_natively(worker->engines, piece, &worker->walk);
		if (!obstacle && worker->walk.path->has_doubts)
			decode_again_onto_path(worker, piece);
		if (!obstacle)
			return true;
		if (engine == ENGINE_NATIVE)
			return fail(error, ERROR_UNSUPPORTED,
				    "the native decoder does not take %s; use --decoder auto",
				    obstacle);
		take_back_native_attempt(worker, piece);
	}
	return source->decode_by_reference(worker->engines, piece, &worker->walk, error);
}

/* Adds what the piece knows and its trace does not say. */
static void complete_segments(GArray *segments, const struct piece *piece,
			      const struct time_conversion *clock)
{
	ARRAY_FOREACH(struct segment, segment, segments) {
		segment->cpu = piece->cpu;
		segment->time = clock->valid ? kernel_time_of(clock, segment->order) : piece->until;
	}
	if (piece->ends_in_loss && segments->len)
		g_array_index(segments, struct segment, segments->len - 1).stop = STOP_LOSS;
}

struct path *worker_decode(struct worker *worker, const struct piece *piece, GError **error)
{
	if (!run_engines(worker, piece, error))
		return NULL;
	struct path *path = walk_end(&worker->walk);
	path->trace_size = piece->bytes->len;
	if (path->has_doubts)
		drop_doubtful_steps(path, worker->walk.steps, worker->job->runs);
	complete_segments(path->segments, piece, worker->job->source->clock);
	if (worker->job->counts)
		count_path(worker, path, piece->cpu, 1);
	counts_bound(&worker->counts);
	if (worker->job->sink)
		walk_hand_over_steps(&worker->walk, path);
	return path;
}

void worker_wind_down(struct worker *worker)
{
	phrases_free(worker->walk.phrases);
	g_clear_pointer(&worker->walk.graph, graph_free);
	walk_clear(&worker->walk);
	if (worker->engines)
		worker->job->source->free_engines(worker->engines);
	counts_expand(&worker->counts);
}

uint64_t worker_finish(struct worker *worker, struct profile *profile)
{
	uint64_t instructions = counts_store(&worker->counts, profile);
	counts_clear(&worker->counts);
	g_free(worker);
	return instructions;
}
