/* The records that the perf.data writer offers. */
#include "exporter/perf_data/writer.h"

#include <limits.h>
#include <sys/mman.h>

#include "exporter/perf_data/container.h"

enum {
	COMM_LENGTH = 15,
	/* perf holds two rounds of records in memory to sort them. */
	ROUND_SIZE = 1 << 20,
};

struct trace_buffer {
	uint32_t index;
	uint64_t size;
};

static void put_thread(GString *out, struct perf_thread thread)
{
	put(out, thread.pid, 4);
	put(out, thread.tid, 4);
}

static void put_if(GString *out, uint64_t wanted, uint64_t value)
{
	if (wanted)
		put(out, value, 8);
}

/* The kernel's records, unlike perf's own, end with their thread and event. */
static void write_kernel_record(struct perf_writer *writer, struct perf_thread thread)
{
	uint64_t fields = event_at(writer, 0)->sample_type;
	put_thread(writer->record, thread);
	put_if(writer->record, fields & PERF_SAMPLE_TIME, writer->time);
	put_if(writer->record, fields & PERF_SAMPLE_CPU, writer->cpu);
	put(writer->record, FIRST_EVENT_ID, 8);
	container_write_record(writer);
}

static void finish_round(struct perf_writer *writer)
{
	container_begin_record(writer, PERF_RECORD_FINISHED_ROUND, 0);
	container_write_record(writer);
	writer->round_start = writer->size;
}

void perf_write_emulator_clock(struct perf_writer *writer)
{
	writer->cpu_description = EMULATED_CPU;
	GString *record = container_begin_record(writer, PERF_RECORD_TIME_CONV, 0);
	put(record, 0, 8); /* shift */
	put(record, 1, 8); /* multiplier */
	put(record, 0, 8); /* zero */
	put(record, 0, 8); /* the start of a short counter, */
	put(record, 0, 8); /* and its mask */
	put(record, 1, 8); /* zero applies, and the counter is not short */
	container_write_record(writer);
}

void perf_write_trace_info(struct perf_writer *writer, enum trace_kind kind, const uint64_t *words,
			   size_t count)
{
	GString *record = container_begin_record(writer, PERF_RECORD_AUXTRACE_INFO, 0);
	put(record, kind, 8);
	for (size_t i = 0; i < count; i++)
		put(record, words[i], 8);
	container_write_record(writer);
}

static void write_task(struct perf_writer *writer, uint32_t type, struct perf_thread thread,
		       struct perf_thread parent)
{
	GString *record = container_begin_record(writer, type, 0);
	put(record, thread.pid, 4);
	put(record, parent.pid, 4);
	put(record, thread.tid, 4);
	put(record, parent.tid, 4);
	put(record, writer->time, 8);
	write_kernel_record(writer, thread);
}

void perf_write_fork(struct perf_writer *writer, struct perf_thread child,
		     struct perf_thread parent)
{
	write_task(writer, PERF_RECORD_FORK, child, parent);
}

void perf_write_exit(struct perf_writer *writer, struct perf_thread thread)
{
	write_task(writer, PERF_RECORD_EXIT, thread, (struct perf_thread){0});
}

void perf_write_name(struct perf_writer *writer, struct perf_thread thread, const char *name,
		     bool by_exec)
{
	GString *record = container_begin_record(writer, PERF_RECORD_COMM,
						 by_exec ? PERF_RECORD_MISC_COMM_EXEC : 0);
	put_thread(record, thread);
	put_padded(record, name, strnlen(name, COMM_LENGTH), COMM_LENGTH + 1);
	write_kernel_record(writer, thread);
}

void perf_write_exec(struct perf_writer *writer, struct perf_thread thread, const char *name)
{
	perf_write_name(writer, thread, name, true);
	put_thread(container_begin_record(writer, PERF_RECORD_ITRACE_START, 0), thread);
	write_kernel_record(writer, thread);
}

static uint16_t mode_of(bool is_kernel)
{
	return is_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
}

/* A damaged recording can hold a path that would outgrow a record's 16-bit size. */
static size_t path_length(const struct perf_mapping *mapping)
{
	return strnlen(mapping->path, PATH_MAX - 1);
}

static void list_build_id(struct perf_writer *writer, const struct perf_mapping *mapping)
{
	GString *entry = container_begin_record(
		writer, 0, mode_of(mapping->is_kernel) | PERF_BUILD_ID_HAS_SIZE);
	put(entry, -1, 4); /* the host, as opposed to a guest's pid */
	put_padded(entry, mapping->build_id.bytes, mapping->build_id.size, MAX_BUILD_ID_SIZE);
	put(entry, mapping->build_id.size, 4);
	/* The kernel is mapped as "[kernel.kallsyms]_text", and listed without the symbol. */
	const char *bracket = mapping->is_kernel ? strchr(mapping->path, ']') : NULL;
	size_t length = bracket ? (size_t)(bracket + 1 - mapping->path) : SIZE_MAX;
	g_autofree char *name = g_strndup(mapping->path, MIN(length, path_length(mapping)));
	put_string(entry, name);
	container_seal_record(entry);
	if (g_hash_table_add(writer->listed_build_ids, g_bytes_new(entry->str, entry->len)))
		g_string_append_len(writer->build_ids, entry->str, entry->len);
}

void perf_write_mapping(struct perf_writer *writer, struct perf_thread thread,
			const struct perf_mapping *mapping)
{
	const struct build_id *id = &mapping->build_id;
	uint16_t misc =
		mode_of(mapping->is_kernel) | (id->size ? PERF_RECORD_MISC_MMAP_BUILD_ID : 0);
	GString *record = container_begin_record(writer, PERF_RECORD_MMAP2, misc);
	put_thread(record, thread);
	put(record, mapping->start, 8);
	put(record, mapping->size, 8);
	put(record, mapping->offset, 8);
	if (id->size) {
		put(record, id->size, 4);
		put_padded(record, id->bytes, id->size, MAX_BUILD_ID_SIZE);
	} else {
		put(record, 0, 8); /* device */
		put(record, 0, 8); /* inode */
		put(record, mapping->code_digest, 8);
	}
	put(record, PROT_READ | PROT_EXEC, 4);
	put(record, MAP_PRIVATE, 4);
	g_autofree char *path = g_strndup(mapping->path, path_length(mapping));
	put_string(record, path);
	write_kernel_record(writer, thread);
	if (id->size)
		list_build_id(writer, mapping);
}

static struct trace_buffer *buffer_of(struct perf_writer *writer, uint32_t tid)
{
	struct trace_buffer *buffer = g_hash_table_lookup(writer->buffers, GUINT_TO_POINTER(tid));
	if (!buffer) {
		buffer = g_new0(struct trace_buffer, 1);
		buffer->index = g_hash_table_size(writer->buffers);
		g_hash_table_insert(writer->buffers, GUINT_TO_POINTER(tid), buffer);
	}
	return buffer;
}

void perf_write_trace(struct perf_writer *writer, struct perf_thread thread, const uint8_t *bytes,
		      size_t size)
{
	struct trace_buffer *buffer = buffer_of(writer, thread.tid);
	GString *record = container_begin_record(writer, PERF_RECORD_AUX, 0);
	put_section(record, buffer->size, size);
	put(record, 0, 8); /* flags */
	write_kernel_record(writer, thread);

	record = container_begin_record(writer, PERF_RECORD_AUXTRACE, 0);
	put(record, size, 8);
	put(record, buffer->size, 8);
	put(record, writer->time, 8); /* the reference, which is near its timestamps */
	put(record, buffer->index, 4);
	put(record, thread.tid, 4);
	put(record, -1, 4); /* no CPU: the buffer is the thread's */
	put(record, 0, 4);
	put_section(writer->trace_index, writer->size, record->len);
	container_write_record(writer);
	container_write_bytes(writer, bytes, size);
	buffer->size += size;
}

void perf_write_lost_threads(struct perf_writer *writer, struct perf_thread thread, uint64_t count)
{
	GString *record = container_begin_record(writer, PERF_RECORD_LOST, 0);
	put(record, LOST_THREADS_ID, 8);
	put(record, count, 8);
	write_kernel_record(writer, thread);
}

void perf_write_clock_reading(struct perf_writer *writer, struct perf_thread thread, uint64_t value)
{
	GString *record = container_begin_record(writer, PERF_RECORD_READ, 0);
	put(record, thread.pid, 4);
	put(record, thread.tid, 4);
	put(record, value, 8);
	put(record, CLOCK_READING_ID, 8);
	write_kernel_record(writer, thread);
}

static void put_array(GString *out, const void *items, size_t count, size_t item_size)
{
	put(out, count, 8);
	g_string_append_len(out, items, count * item_size);
}

void perf_write_sample(struct perf_writer *writer, const struct perf_written_sample *sample)
{
	uint64_t fields = event_at(writer, sample->event)->sample_type;
	GString *record =
		container_begin_record(writer, PERF_RECORD_SAMPLE, mode_of(sample->in_kernel));
	put(record, FIRST_EVENT_ID + sample->event, 8);
	put(record, sample->ip, 8);
	put_thread(record, sample->thread);
	put_if(record, fields & PERF_SAMPLE_TIME, writer->time);
	put_if(record, fields & PERF_SAMPLE_ADDR, sample->address);
	put_if(record, fields & PERF_SAMPLE_CPU, writer->cpu);
	put_if(record, fields & PERF_SAMPLE_PERIOD, sample->period);
	if (fields & PERF_SAMPLE_CALLCHAIN)
		put_array(record, sample->chain, sample->chain_length, sizeof(*sample->chain));
	if (fields & PERF_SAMPLE_BRANCH_STACK)
		put_array(record, sample->branches, sample->branch_count,
			  sizeof(*sample->branches));
	container_write_record(writer);
	if (writer->size - writer->round_start >= ROUND_SIZE)
		finish_round(writer);
}
