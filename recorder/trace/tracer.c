#include "recorder/trace/tracer.h"

enum {
	/*
	 * Interrupts can show in counts, so their places must not depend on timestamps. These go by
	 * weight, which is about the bytes of the other packets. A fragment has one AUX record.
	 */
	OUTCOMES_PER_BYTE = 6,
	TARGET_WEIGHT = 3,
	DEPARTURE_WEIGHT = 24,
	SYNC_PERIOD = 4096,
	FRAGMENT_SIZE = 256 * 1024,

	NO_OUTCOMES = 1,
	MAX_OUTCOMES = 60, /* which fill whole packets of Intel PT */
	RETURN_STACK_DEPTH = 64,
};

struct process {
	GHashTable *mappings; /* the set of struct timed_mapping that the file gives for it */
	uint64_t start_time;
	unsigned threads;
};

/* A ring, of which the `depth` entries up to `top` are on every decoder's stack too. */
struct encoded_returns {
	uint64_t addresses[RETURN_STACK_DEPTH];
	unsigned top, depth;
};

struct tracer {
	struct trace_file *file;
	const struct protocol *protocol;
	struct encoder *encoder;
	uint32_t exits_with_outcomes; /* a bit for each */
	struct perf_thread thread;
	struct process *process;
	const struct timed_mapping *code;

	bool is_off;		  /* in the kernel, or paused */
	uint64_t position;	  /* of the next instruction, unless off */
	uint64_t outcomes;	  /* not yet in a packet; as the protocol takes them */
	size_t weight, next_sync; /* of the fragment */

	uint64_t time;
	uint64_t wait;	   /* what is to be added to it, once the trace can show that */
	uint64_t earliest; /* the thread has run code that was not mapped before */
	struct encoded_returns returns;
};

static struct process *find_process(const struct trace_file *file, uint32_t pid)
{
	return g_hash_table_lookup(file->processes, GUINT_TO_POINTER(pid));
}

static struct process *start_process(struct trace_file *file, uint32_t pid, uint32_t parent_pid,
				     uint64_t time)
{
	struct process *process = g_new(struct process, 1);
	*process = (struct process){g_hash_table_new(NULL, NULL), time, 0};
	const struct process *parent = find_process(file, parent_pid);
	if (parent) {
		GHashTableIter inherited;
		g_hash_table_iter_init(&inherited, parent->mappings);
		for (void *code; g_hash_table_iter_next(&inherited, &code, NULL);)
			if (((const struct timed_mapping *)code)->since <= time)
				g_hash_table_add(process->mappings, code);
	}
	g_hash_table_insert(file->processes, GUINT_TO_POINTER(pid), process);
	return process;
}

static uint32_t exits_with_outcomes(const struct protocol *protocol)
{
	uint32_t exits = 0;
	for (enum flow flow = FLOW_NONE; flow <= FLOW_EXCEPTION_RETURN; flow++)
		exits |= 1U << exit_of(flow, true) | (protocol->flows_with_outcomes >> flow & 1)
							     << exit_of(flow, false);
	return exits;
}

static struct tracer *tracer_new(struct trace_file *file, struct perf_thread thread,
				 uint32_t parent_pid, uint64_t time)
{
	struct tracer *tracer = g_new(struct tracer, 1);
	*tracer = (struct tracer){
		.file = file,
		.protocol = file->architecture->protocol,
		.encoder = g_malloc0(file->architecture->protocol->encoder_size),
		.exits_with_outcomes = exits_with_outcomes(file->architecture->protocol),
		.thread = thread,
		.process = find_process(file, thread.pid)
				   ?: start_process(file, thread.pid, parent_pid, time),
		.is_off = true,
		.outcomes = NO_OUTCOMES,
		.time = time,
	};
	tracer->encoder->packets = g_string_new(NULL);
	tracer->encoder->tid = thread.tid;
	tracer->process->threads++;
	g_hash_table_add(file->tracers, tracer);
	return tracer;
}

static struct perf_writer *writer_at(const struct trace_file *file, uint64_t time)
{
	perf_writer_set_moment(file->writer, time, 0);
	return file->writer;
}

struct tracer *tracer_exec(struct trace_file *file, uint32_t pid, const char *name, uint64_t time)
{
	const struct perf_thread thread = {pid, pid};
	perf_write_exec(writer_at(file, time), thread, name);
	return tracer_new(file, thread, 0, time);
}

struct tracer *tracer_fork(struct trace_file *file, struct perf_thread child,
			   struct perf_thread parent, uint64_t time)
{
	perf_write_fork(writer_at(file, time), child, parent);
	return tracer_new(file, child, parent.pid, time);
}

uint64_t tracer_time(const struct tracer *tracer)
{
	return MAX(tracer->time, tracer->earliest);
}

void tracer_rename(struct tracer *tracer, const char *name)
{
	perf_write_name(writer_at(tracer->file, tracer_time(tracer)), tracer->thread, name, false);
}

/* Just after the system call began, so that the trace before it is earlier. */
void tracer_note_clock(struct tracer *tracer, uint64_t monotonic)
{
	perf_write_clock_reading(writer_at(tracer->file, tracer_time(tracer) + 1), tracer->thread,
				 monotonic);
}

static void put_outcomes(struct tracer *tracer)
{
	tracer->protocol->outcomes(tracer->encoder, tracer->outcomes);
	tracer->outcomes = NO_OUTCOMES;
}

static void turn_off(struct tracer *tracer)
{
	tracer->weight += tracer->is_off ? 0 : DEPARTURE_WEIGHT;
	tracer->is_off = true;
	tracer->time += tracer->wait;
	tracer->wait = 0;
}

void tracer_depart(struct tracer *tracer, enum departure why, uint64_t address)
{
	put_outcomes(tracer);
	tracer->protocol->depart(tracer->encoder, why, address, tracer_time(tracer));
	turn_off(tracer);
}

void tracer_pause(struct tracer *tracer)
{
	put_outcomes(tracer);
	if (!tracer->is_off)
		tracer->protocol->pause(tracer->encoder, tracer->position, tracer_time(tracer));
	tracer->returns.depth = 0;
	turn_off(tracer);
}

static void interrupt(struct tracer *tracer)
{
	if (!tracer->is_off)
		tracer_depart(tracer, DEPARTURE_INTERRUPT, tracer->position);
}

/* As on hardware, it takes an interrupt to drain the buffer. */
static void flush(struct tracer *tracer)
{
	interrupt(tracer);
	g_autoptr(GString) payload = tracer->protocol->payload(tracer->encoder);
	if (payload->len)
		perf_write_trace(writer_at(tracer->file, tracer_time(tracer)), tracer->thread,
				 (const uint8_t *)payload->str, payload->len);
	tracer->file->trace_size += payload->len;
	g_string_truncate(tracer->encoder->packets, 0);
	tracer->weight = tracer->next_sync = 0;
}

static void flush_if_threaded(void *tracer, G_GNUC_UNUSED void *value, G_GNUC_UNUSED void *unused)
{
	if (((struct tracer *)tracer)->process->threads > 1)
		flush(tracer);
}

void tracers_flush_siblings(struct trace_file *file)
{
	g_hash_table_foreach(file->tracers, flush_if_threaded, NULL);
}

void tracer_exit(struct tracer *tracer)
{
	g_hash_table_remove(tracer->file->tracers, tracer);
	flush(tracer);
	perf_write_exit(writer_at(tracer->file, tracer_time(tracer) + 1), tracer->thread);
	if (!--tracer->process->threads) {
		g_hash_table_remove(tracer->file->processes, GUINT_TO_POINTER(tracer->thread.pid));
		g_hash_table_unref(tracer->process->mappings);
		g_free(tracer->process);
	}
	g_string_free(tracer->encoder->packets, true);
	g_free(tracer->encoder);
	g_free(tracer);
}

void tracer_wait(struct tracer *tracer, uint64_t time)
{
	if (tracer->is_off)
		tracer->time = time;
	else
		tracer->wait = time - tracer->time;
}

void tracer_map(struct tracer *tracer, const struct timed_mapping *code)
{
	struct process *process = tracer->process;
	if (code == tracer->code)
		return;
	tracer->code = code;
	if (!g_hash_table_contains(process->mappings, code)) {
		g_hash_table_add(process->mappings, (void *)code);
		perf_write_mapping(writer_at(tracer->file, MAX(code->since, process->start_time)),
				   tracer->thread, &code->mapping);
	}
	/* Its clock may lag behind that of the thread that made the mapping. */
	if (code->since > tracer_time(tracer)) {
		interrupt(tracer);
		tracer->earliest = code->since;
	}
}

static bool is_sync_due(const struct tracer *tracer)
{
	return tracer->weight >= tracer->next_sync;
}

static void begin_sync(struct tracer *tracer)
{
	put_outcomes(tracer);
	tracer->next_sync = tracer->weight + SYNC_PERIOD;
	tracer->returns.depth = 0;
}

static void arrive(struct tracer *tracer, uint64_t address)
{
	tracer->position = address;
	if (!tracer->is_off)
		return;
	if (is_sync_due(tracer)) {
		begin_sync(tracer);
		tracer->protocol->sync(tracer->encoder, tracer_time(tracer));
	}
	tracer->protocol->arrive(tracer->encoder, address, tracer_time(tracer));
	tracer->is_off = false;
}

/* A wait that is no interrupt lets a decoder put no trace of the thread's siblings in between. */
static bool must_yield(const struct tracer *tracer)
{
	return tracer->wait && tracer->protocol->interrupt_delay && tracer->process->threads > 1;
}

void tracer_run(struct tracer *tracer, uint64_t address, unsigned size, unsigned duration)
{
	arrive(tracer, address);
	unsigned delay = tracer->protocol->interrupt_delay;
	bool can_delay = size >= delay;
	bool is_full = is_sync_due(tracer) &&
		       tracer->weight >= (can_delay ? 1 : 2) * (size_t)FRAGMENT_SIZE;
	if (is_full || (can_delay && must_yield(tracer))) {
		tracer->position += can_delay ? delay : 0;
		if (is_full)
			flush(tracer);
		interrupt(tracer);
		arrive(tracer, tracer->position);
	}
	tracer->time += duration;
}

/* At an uncompressed return perf pops its stack and libipt does not, so nothing older is safe. */
static inline bool compresses_return(struct encoded_returns *returns, const struct step *step)
{
	if (step->flow == FLOW_RETURN) {
		bool matches =
			returns->depth &&
			returns->addresses[returns->top-- % RETURN_STACK_DEPTH] == step->target;
		returns->depth = matches ? returns->depth - 1 : 0;
		return matches;
	}
	/* A direct call of the next instruction only reads its address, and never returns. */
	if (step->flow == FLOW_INDIRECT_CALL ||
	    (step->flow == FLOW_CALL && step->target != step->fall_through)) {
		returns->addresses[++returns->top % RETURN_STACK_DEPTH] = step->fall_through;
		returns->depth = MIN(returns->depth + 1, RETURN_STACK_DEPTH);
	}
	return false;
}

/* Outcomes are as hard to predict for this CPU as for the program's, so this has no branch. */
static inline uint64_t with_outcome(uint64_t outcomes, uint32_t exits_with_outcomes, unsigned exit,
				    uint64_t distance)
{
	uint64_t has_outcome = exits_with_outcomes >> exit & 1;
	return outcomes << has_outcome | (has_outcome & (~exit | (distance != 0)));
}

/* Returns whether it has written packets. */
G_ALWAYS_INLINE static inline bool put_step(struct tracer *tracer, const struct step *step)
{
	tracer->outcomes = with_outcome(tracer->outcomes, tracer->exits_with_outcomes,
					exit_of(step->flow, step->conditional),
					step->target - step->fall_through);
	bool is_compressed =
		tracer->protocol->compresses_returns && compresses_return(&tracer->returns, step);
	tracer->outcomes = tracer->outcomes << is_compressed | is_compressed;
	bool needs_target = flow_is_indirect(step->flow) && !is_compressed;
	if (!needs_target && !(tracer->outcomes >> MAX_OUTCOMES))
		return false;
	tracer->weight +=
		(count_outcomes(tracer->outcomes) + OUTCOMES_PER_BYTE - 1) / OUTCOMES_PER_BYTE +
		(needs_target ? TARGET_WEIGHT : 0);
	put_outcomes(tracer);
	if (needs_target)
		tracer->protocol->target(tracer->encoder, step->target);
	return true;
}

static void put_wait(struct tracer *tracer)
{
	uint64_t from = tracer_time(tracer);
	tracer->time += tracer->wait;
	tracer->wait = 0;
	tracer->protocol->wait(tracer->encoder, tracer->position, from, tracer_time(tracer));
}

/* It must write what the fast path would, as chance decides which of the two gets a block. */
void tracer_step(struct tracer *tracer, const struct step *step)
{
	uint64_t before = tracer->outcomes;
	bool is_due = is_sync_due(tracer), has_written = put_step(tracer, step);
	tracer->position = step->target;
	if (has_written && tracer->wait && !must_yield(tracer))
		put_wait(tracer);
	/* Only after a traced step has a decoder caught up with the thread. */
	if (is_due && (has_written || tracer->outcomes != before)) {
		begin_sync(tracer);
		tracer->protocol->sync_at(tracer->encoder, step->target, tracer_time(tracer));
	}
}

/* What the next block has to be for the fast path to go on. */
struct trace_bounds {
	const struct event *last;
	uint64_t status, start, size;
};

static inline bool leads_on(const struct event *block, const struct trace_bounds *bounds)
{
	return block < bounds->last && event_is_plain(block + 1, bounds->status) &&
	       block[1].address - bounds->start < bounds->size;
}

/* Most blocks end in a direct jump or in none, and add an outcome at most. Returns the next other.
 */
static inline const struct event *run_jumps(struct tracer *tracer, const struct event *block,
					    const struct trace_bounds *bounds)
{
	const uint32_t exits = tracer->exits_with_outcomes;
	uint64_t outcomes = tracer->outcomes, time = tracer->time;
	for (; block->exit < exit_of(FLOW_CALL, false) && !(outcomes >> (MAX_OUTCOMES - 1)) &&
	       leads_on(block, bounds);
	     block++) {
		outcomes = with_outcome(outcomes, exits, block->exit,
					block[1].address - block->address - block->size);
		time += block->instructions;
	}
	tracer->outcomes = outcomes;
	tracer->time = time;
	return block;
}

size_t tracer_run_plain_blocks(struct tracer *tracer, const struct event *blocks, size_t count)
{
	if (tracer->is_off || tracer->wait || is_sync_due(tracer))
		return 0;
	const struct perf_mapping *code = &tracer->code->mapping;
	struct trace_bounds bounds = {blocks + count - 1, plain_status(blocks->region), code->start,
				      code->size};
	const struct event *block = blocks;
	for (; block = run_jumps(tracer, block, &bounds), leads_on(block, &bounds); block++) {
		const struct step step = {event_flow(block), event_is_conditional(block),
					  block->address + block->size, block[1].address};
		/* QEMU starts a call anew if it has pushed to a page that holds code. */
		if (step.flow == FLOW_CALL &&
		    step.target != step.fall_through + block->displacement)
			break;
		tracer->time += block->instructions;
		if (put_step(tracer, &step) && is_sync_due(tracer))
			bounds.last = block;
	}
	tracer->position = block->address;
	return block - blocks;
}
