/*
 * Most steps only count down to the next sample. When one is due, or a segment ends, just enough of
 * the steps before it are expanded into branches to fill the thread's history.
 */
#include "decoder/branches/sampler.h"

#include "decoder/branches/addresses.h"
#include "decoder/stacks/threads.h"

/*
 * A thread's last taken branches, newest first and side by side, so that a sample needs no copy.
 * Entries grow down through room for twice the depth, and move back up on reaching its start.
 */
struct history {
	struct raw_branch *room, *newest, *end;
	size_t depth;
};

/* `depth` is at least 1. */
static void history_init(struct history *history, size_t depth)
{
	history->room = g_new(struct raw_branch, 2 * depth);
	history->newest = history->end = history->room + 2 * depth;
	history->depth = depth;
}

static size_t history_length(const struct history *history)
{
	return MIN((size_t)(history->end - history->newest), history->depth);
}

static inline void history_add(struct history *history, struct raw_branch branch)
{
	if (G_UNLIKELY(history->newest == history->room))
		history->newest = memcpy(history->room + history->depth, history->room,
					 history->depth * sizeof(branch));
	*--history->newest = branch;
}

struct sampled_thread {
	struct history history;
	uint64_t before_sample; /* how many instructions run before the next sampled one */
	const struct space *space, *kernel; /* of its latest segment; NULL if that was left out */
};

struct sampler {
	struct sink sink;
	const struct machine *machine;
	const struct blocks *blocks;
	const struct scope *scope;
	GHashTable *processes; /* see scope_processes */
	struct itrace itrace;
	struct sample_listener *listener;
	struct stats *stats;
	struct sampled_thread *by_task;
	struct addresses addresses;
	struct thread_stacks stacks; /* only if samples have callers */
	uint64_t callers[MAX_ITRACE_DEPTH];

	/* The segment being visited. */
	const struct segment *segment;
	struct run *const *steps;
	struct sampled_thread *thread;
	struct stack *stack;
	struct trace_position followed; /* how far `stack` has come */
	size_t expanded;		/* the history lacks the steps from this one on */
	size_t step, block;		/* being sampled */
};

/* As return addresses, as far out as they are known. */
static void add_callers(struct sampler *sampler, struct raw_sample *sample)
{
	struct stack *stack = sampler->stack;
	thread_stacks_advance(stack, &sampler->followed, sampler->step, sampler->block);
	size_t depth = stack->depth, count = 0;
	for (; count + 1 < sampler->itrace.stack_depth &&
	       stack_site(stack, depth - 1)->back != NOWHERE;
	     depth--) {
		const struct call_site *site = stack_site(stack, depth - 1);
		uint64_t address = address_at(&sampler->addresses, site->at);
		if (!address)
			break;
		sampler->callers[count++] = address + (site->back - site->at);
	}
	sample->callers = sampler->callers;
	sample->caller_count = count;
	sample->lacks_callers = stack_site(stack, depth - 1)->kind != SITE_ROOT;
}

static void emit(struct sampler *sampler, enum sample_kind kind, uint64_t address)
{
	if (sampler->sink.has_enough)
		return;
	if (sampler->itrace.skip) {
		sampler->itrace.skip--;
		return;
	}
	const struct segment *segment = sampler->segment;
	const struct history *history = &sampler->thread->history;
	bool has_branches = kind == SAMPLE_BRANCH || sampler->itrace.branch_depth;
	struct raw_sample sample = {
		.task = segment->task,
		.space = segment->space,
		.kernel = segment->kernel,
		.cpu = segment->cpu,
		.time = segment->time,
		.address = address,
		.period = kind == SAMPLE_BRANCH ? 1 : sampler->itrace.period,
		.branches = history->newest,
		.branch_count = has_branches ? history_length(history) : 0,
	};
	if (sampler->itrace.stack_depth)
		add_callers(sampler, &sample);
	sampler->sink.has_enough = !sampler->listener->take(sampler->listener, kind, &sample);
}

static enum branch_kind kind_of(const struct block *block)
{
	static const enum branch_kind kinds[] = {
		[FLOW_JUMP] = BRANCH_JUMP,
		[FLOW_CALL] = BRANCH_CALL,
		[FLOW_INDIRECT_JUMP] = BRANCH_INDIRECT_JUMP,
		[FLOW_INDIRECT_CALL] = BRANCH_INDIRECT_CALL,
		[FLOW_RETURN] = BRANCH_RETURN,
		[FLOW_EXCEPTION_RETURN] = BRANCH_EXCEPTION_RETURN,
	};
	return block->conditional && block->flow == FLOW_JUMP ? BRANCH_CONDITIONAL
							      : kinds[block->flow];
}

/* What turns the locations of a step into addresses. */
static uint64_t bias_of(const struct run *run)
{
	return run->address - run->details->start;
}

static inline void add_branch(struct sampler *sampler, const struct run *run, size_t index)
{
	const struct run_details *details = run->details;
	const struct block *block = block_of(sampler->blocks, details->edges[index]);
	uint64_t to = index + 1 < details->edge_count
			      ? run_target(details, sampler->blocks, index) + bias_of(run)
			      : run->next;
	history_add(&sampler->thread->history,
		    (struct raw_branch){block_last(block) + bias_of(run), to, kind_of(block)});
}

static size_t count_branches(const struct run_details *run)
{
	size_t count = 0;
	for (size_t i = 0; i < run->edge_count; i++)
		count += edge_is_taken(run->edges[i]);
	return count;
}

/* Brings the history up to the start of step `end`. */
static void catch_up(struct sampler *sampler, size_t end)
{
	size_t step = end;
	for (size_t found = 0; step > sampler->expanded && found < sampler->itrace.branch_depth;)
		found += count_branches(sampler->steps[--step]->details);
	for (; step < end; step++) {
		const struct run *run = sampler->steps[step];
		for (size_t i = 0; i < run->details->edge_count; i++)
			if (edge_is_taken(run->details->edges[i]))
				add_branch(sampler, run, i);
	}
}

static location_t skip_instructions(struct sampler *sampler, enum isa isa, location_t at,
				    uint64_t count)
{
	if (isa == ISA_A64)
		return at + 4 * count;
	uint64_t address = address_at(&sampler->addresses, at);
	const struct mapping *mapping = sampler->addresses.mapping;
	const struct region *region = machine_code(sampler->machine, mapping, address);
	uint64_t first = address - mapping->extent.start, offset = first;
	while (region && count--)
		offset += isa_decode(isa, region->bytes + offset, region->readable - offset).length;
	return at + (offset - first);
}

static void sample_instructions(struct sampler *sampler, const struct block *block, uint64_t bias)
{
	uint64_t *due = &sampler->thread->before_sample, reached = 0;
	for (location_t at = block->first; *due < block->instructions;
	     *due += sampler->itrace.period) {
		at = skip_instructions(sampler, block->isa, at, *due - reached);
		reached = *due;
		emit(sampler, SAMPLE_INSTRUCTION, at + bias);
	}
	*due -= block->instructions;
}

static void sample_step(struct sampler *sampler, size_t step)
{
	catch_up(sampler, step);
	sampler->expanded = step + 1;
	sampler->step = step;
	const struct run *run = sampler->steps[step];
	for (size_t i = 0; i < run->details->edge_count; i++) {
		edge_t edge = run->details->edges[i];
		const struct block *block = block_of(sampler->blocks, edge);
		sampler->block = i;
		sample_instructions(sampler, block, bias_of(run));
		if (!edge_is_taken(edge))
			continue;
		add_branch(sampler, run, i);
		if (sampler->itrace.every_branch)
			emit(sampler, SAMPLE_BRANCH, block_last(block) + bias_of(run));
	}
}

static void sample_steps(struct sampler *sampler)
{
	struct run *const *steps = sampler->steps;
	size_t count = sampler->segment->step_count;
	bool every_branch = sampler->itrace.every_branch;
	uint64_t before_sample = sampler->thread->before_sample, total = 0;
	for (size_t i = 0; i < count; i++) {
		uint64_t instructions = steps[i]->details->instructions;
		total += instructions;
		if (G_LIKELY(instructions <= (every_branch ? 0 : before_sample))) {
			before_sample -= instructions;
			continue;
		}
		sampler->thread->before_sample = before_sample;
		sample_step(sampler, i);
		before_sample = sampler->thread->before_sample;
	}
	sampler->thread->before_sample = before_sample;
	sampler->stats->instructions += total;
	catch_up(sampler, count);
}

static void join_segment(const struct sampler *sampler, struct sampled_thread *thread,
			 const struct segment *segment)
{
	if (!thread->history.room) {
		history_init(&thread->history, MAX(sampler->itrace.branch_depth, 1));
		/* Without a period, this wraps to a count that no trace reaches. */
		thread->before_sample = sampler->itrace.period - 1;
	}
	/* Readers take the code between two neighbouring branches to have run straight through. */
	if (segment->join != JOIN_RESUMES || segment->space != thread->space ||
	    segment->kernel != thread->kernel)
		thread->history.newest = thread->history.end;
	thread->space = segment->space;
	thread->kernel = segment->kernel;
}

static void sample_segment(struct sampler *sampler, const struct segment *segment)
{
	struct sampled_thread *thread = &sampler->by_task[segment->task->index];
	if (!scope_takes(sampler->scope, segment->task, segment->cpu)) {
		thread->space = NULL;
		return;
	}
	join_segment(sampler, thread, segment);
	addresses_enter(&sampler->addresses, segment);
	sampler->segment = segment;
	sampler->steps = segment->steps;
	sampler->thread = thread;
	sampler->expanded = 0;
	sample_steps(sampler);
}

static void visit(struct sink *sink, const struct segment *segment)
{
	struct sampler *sampler = (struct sampler *)sink;
	if (sink->has_enough || !g_hash_table_contains(sampler->processes, segment->task->spaces))
		return;
	if (!sampler->itrace.stack_depth) {
		sample_segment(sampler, segment);
		return;
	}
	/* The stack also follows threads and CPUs that are not selected. */
	sampler->stack = thread_stack(&sampler->stacks, segment->task);
	sampler->followed = (struct trace_position){.segment = segment};
	thread_stacks_enter(&sampler->stacks, segment);
	sample_segment(sampler, segment);
	thread_stacks_advance(sampler->stack, &sampler->followed, segment->step_count, 0);
	stack_stop(sampler->stack, segment);
}

static void begin(struct sink *sink, const struct blocks *blocks)
{
	struct sampler *sampler = (struct sampler *)sink;
	sampler->blocks = blocks;
	if (sampler->itrace.stack_depth)
		thread_stacks_init(&sampler->stacks, sampler->machine, blocks);
}

static void finish(struct sink *sink)
{
	struct sampler *sampler = (struct sampler *)sink;
	for (size_t i = 0; i < sampler->machine->tasks->len; i++)
		g_free(sampler->by_task[i].history.room);
	g_free(sampler->by_task);
	if (sampler->itrace.stack_depth)
		thread_stacks_clear(&sampler->stacks);
	g_hash_table_unref(sampler->processes);
	addresses_clear(&sampler->addresses);
	g_free(sampler);
}

struct sink *sampler_new(const struct machine *machine, const struct decode_options *options,
			 struct sample_listener *listener, struct stats *stats)
{
	struct sampler *sampler = g_new(struct sampler, 1);
	*sampler = (struct sampler){
		.sink = {begin, visit, finish, .wants_times = options->listener,
			 .looks_ahead = options->itrace.stack_depth},
		.machine = machine,
		.scope = &options->scope,
		.itrace = options->itrace,
		.listener = listener,
		.stats = stats,
		.processes = scope_processes(&options->scope, machine),
		.by_task = g_new0(struct sampled_thread, machine->tasks->len),
	};
	addresses_init(&sampler->addresses);
	return &sampler->sink;
}
