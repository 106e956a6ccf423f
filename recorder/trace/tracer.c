#include "recorder/trace/tracer.h"

#include "core/base/array.h"
#include "recorder/trace/code_map.h"

enum {
	/* In bytes of packets. A fragment is what one AUX record announces. */
	SYNC_PERIOD = 4096,
	FRAGMENT_SIZE = 256 * 1024,
};

struct trace_file {
	struct perf_writer *writer;
	const struct protocol *protocol;
	GHashTable *processes; /* by pid, while they have threads */
};

struct process {
	GArray *code; /* of struct code_span */
	GPtrArray *tracers;
	struct tracer *latest; /* to take its turn; or NULL */
};

struct tracer {
	struct trace_file *file;
	const struct protocol *protocol;
	struct encoder *encoder;
	struct perf_thread thread;
	struct process *process;
	struct code_span recent_code; /* which is known to be in the file */

	bool is_off;	   /* in the kernel, or paused */
	bool is_due;	   /* to be flushed in the next block that allows it */
	uint64_t position; /* of the next instruction, unless off */
	size_t next_sync;  /* a size of the fragment */
};

static void process_free(void *pointer)
{
	struct process *process = pointer;
	g_array_unref(process->code);
	g_ptr_array_unref(process->tracers);
	g_free(process);
}

struct trace_file *trace_file_new(const char *path, const struct architecture *architecture,
				  uint64_t strobe_period, GError **error)
{
	const struct protocol *protocol = architecture->protocol;
	const struct perf_event_attr event = {
		.type = PMU_TYPE,
		.config = protocol->config,
		.sample_period = MAX(strobe_period, 1),
		.exclude_kernel = true,
		.exclude_hv = true,
		.mmap = true,
		.mmap2 = true,
		.build_id = true,
		.comm = true,
		.comm_exec = true,
		.task = true,
	};
	struct perf_writer *writer = perf_writer_new(path, &event, architecture->name, error);
	if (!writer)
		return NULL;
	perf_write_trace_info(writer, protocol->kind, protocol->info, protocol->info_count);

	struct trace_file file = {writer, protocol,
				  g_hash_table_new_full(NULL, NULL, NULL, process_free)};
	return g_memdup2(&file, sizeof(file));
}

void trace_file_note_unrecorded(struct trace_file *file, uint32_t pid, unsigned threads)
{
	if (threads)
		perf_write_lost_threads(file->writer, (struct perf_thread){pid, pid}, threads);
}

bool trace_file_finish(struct trace_file *file, GError **error)
{
	return perf_writer_finish(file->writer, error);
}

void trace_file_free(struct trace_file *file)
{
	perf_writer_free(file->writer);
	g_hash_table_unref(file->processes);
	g_free(file);
}

static struct process *find_process(const struct trace_file *file, uint32_t pid)
{
	return g_hash_table_lookup(file->processes, GUINT_TO_POINTER(pid));
}

static struct process *start_process(struct trace_file *file, uint32_t pid, uint32_t parent_pid)
{
	const struct process *parent = find_process(file, parent_pid);
	struct process *process = g_new0(struct process, 1);
	process->code = parent ? g_array_copy(parent->code) : ARRAY_OF(struct code_span);
	process->tracers = g_ptr_array_new();
	g_hash_table_insert(file->processes, GUINT_TO_POINTER(pid), process);
	return process;
}

static struct tracer *tracer_new(struct trace_file *file, struct perf_thread thread,
				 uint32_t parent_pid)
{
	struct tracer *tracer = g_new(struct tracer, 1);
	*tracer = (struct tracer){
		.file = file,
		.protocol = file->protocol,
		.encoder = g_malloc0(file->protocol->encoder_size),
		.thread = thread,
		.process = find_process(file, thread.pid)
				   ?: start_process(file, thread.pid, parent_pid),
		.is_off = true,
	};
	tracer->encoder->packets = g_string_new(NULL);
	g_ptr_array_add(tracer->process->tracers, tracer);
	return tracer;
}

struct tracer *tracer_exec(struct trace_file *file, uint32_t pid, const char *name)
{
	const struct perf_thread thread = {pid, pid};
	perf_write_exec(file->writer, thread, name);
	return tracer_new(file, thread, 0);
}

struct tracer *tracer_fork(struct trace_file *file, struct perf_thread child,
			   struct perf_thread parent)
{
	perf_write_fork(file->writer, child, parent);
	return tracer_new(file, child, parent.pid);
}

void tracer_rename(struct tracer *tracer, const char *name)
{
	perf_write_name(tracer->file->writer, tracer->thread, name, false);
}

void tracer_exit(struct tracer *tracer)
{
	tracer_flush(tracer);
	perf_write_exit(tracer->file->writer, tracer->thread);
	if (tracer->process->latest == tracer)
		tracer->process->latest = NULL;
	g_ptr_array_remove(tracer->process->tracers, tracer);
	if (!tracer->process->tracers->len)
		g_hash_table_remove(tracer->file->processes, GUINT_TO_POINTER(tracer->thread.pid));
	g_string_free(tracer->encoder->packets, true);
	g_free(tracer->encoder);
	g_free(tracer);
}

void tracer_depart(struct tracer *tracer, enum departure why, uint64_t address)
{
	tracer->protocol->depart(tracer->encoder, why, address);
	tracer->is_off = true;
}

void tracer_pause(struct tracer *tracer)
{
	if (!tracer->is_off)
		tracer->protocol->pause(tracer->encoder, tracer->position);
	tracer->is_off = true;
}

/* As on hardware, it takes an interrupt to drain the buffer. */
void tracer_flush(struct tracer *tracer)
{
	if (!tracer->is_off)
		tracer_depart(tracer, DEPARTURE_INTERRUPT, tracer->position);
	g_autoptr(GString) payload = tracer->protocol->payload(tracer->encoder);
	if (payload->len)
		perf_write_trace(tracer->file->writer, tracer->thread,
				 (const uint8_t *)payload->str, payload->len);
	g_string_truncate(tracer->encoder->packets, 0);
	tracer->next_sync = 0;
	tracer->is_due = false;
}

void tracer_take_turn(struct tracer *tracer)
{
	struct process *process = tracer->process;
	if (process->latest && process->latest != tracer && process->latest->is_off)
		tracer_flush(process->latest);
	process->latest = tracer;
}

void tracer_end_turn(struct tracer *tracer)
{
	tracer->is_due = tracer->process->tracers->len > 1;
}

/* A fragment is decoded with the mappings at its end, which must still hold its code. */
static void announce(struct tracer *tracer, const struct perf_mapping *mapping)
{
	const GPtrArray *tracers = tracer->process->tracers;
	bool replaces_code = code_map_add(tracer->process->code, mapping);
	for (size_t i = 0; replaces_code && i < tracers->len; i++) {
		struct tracer *sibling = g_ptr_array_index(tracers, i);
		tracer_flush(sibling);
		sibling->recent_code = (struct code_span){0};
	}
	perf_write_mapping(tracer->file->writer, tracer->thread, mapping);
}

/* A thread that is fed late may need code that another has replaced, and then maps it again. */
void tracer_map(struct tracer *tracer, const struct perf_mapping *mapping, uint64_t address)
{
	struct code_span *recent = &tracer->recent_code;
	if (G_LIKELY(mapping == recent->mapping && recent->start <= address &&
		     address < recent->end))
		return;
	const struct code_span *span = code_map_find(tracer->process->code, mapping, address);
	if (span)
		*recent = (struct code_span){span->start, span->end, mapping};
	else
		announce(tracer, mapping);
}

/* Says yes once per period. */
static bool claim_sync(struct tracer *tracer)
{
	size_t size = tracer->encoder->packets->len;
	if (size < tracer->next_sync)
		return false;
	tracer->next_sync = size + SYNC_PERIOD;
	return true;
}

static void arrive(struct tracer *tracer, uint64_t address)
{
	tracer->position = address;
	if (tracer->is_off) {
		if (claim_sync(tracer))
			tracer->protocol->sync(tracer->encoder);
		tracer->protocol->arrive(tracer->encoder, address);
		tracer->is_off = false;
	}
}

void tracer_run(struct tracer *tracer, uint64_t address, unsigned size)
{
	arrive(tracer, address);
	unsigned delay = tracer->protocol->interrupt_delay;
	bool can_delay = size >= delay;
	if (tracer->encoder->packets->len >= (can_delay ? FRAGMENT_SIZE : 2 * FRAGMENT_SIZE) ||
	    (tracer->is_due && can_delay)) {
		tracer->position += can_delay ? delay : 0;
		tracer_flush(tracer);
		arrive(tracer, tracer->position);
	}
}

void tracer_step(struct tracer *tracer, const struct step *step)
{
	tracer->position = step->target;
	if (tracer->protocol->step(tracer->encoder, step) && claim_sync(tracer))
		tracer->protocol->sync_at(tracer->encoder, step->target);
}
