#include "exporter/perf_writer.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "core/base/array.h"
#include "core/base/error.h"

enum {
	RECORD_HEADER_SIZE = 8,
	SECTION_SIZE = 16,
	/* The last size that perf 6.1 accepts. */
	ATTR_SIZE = 128,
	COMM_LENGTH = 15,
	/* Even a lone event needs one, since perf adds its own while it decodes. */
	FIRST_EVENT_ID = 1,
	/* perf holds two rounds of records in memory to sort them. */
	ROUND_SIZE = 1 << 20,
};

struct perf_writer {
	char *path;
	char *temporary_path; /* NULL in the pipe layout */
	FILE *file;
	uint64_t size, round_start;
	int first_errno;

	GArray *events; /* of struct perf_event_attr */
	char *arch;
	uint64_t time;
	uint32_t cpu;
	GString *record; /* the one being built */
	GString *build_ids;
	GString *trace_index;
	uint64_t trace_size;
	GHashTable *buffers; /* by tid */
};

struct trace_buffer {
	uint32_t index;
	uint64_t size;
};

static void put(GString *out, uint64_t value, size_t size)
{
	uint64_t little_endian = GUINT64_TO_LE(value);
	g_string_append_len(out, (const char *)&little_endian, size);
}

static void put_padded(GString *out, const void *bytes, size_t size, size_t padded_size)
{
	g_string_append_len(out, bytes, size);
	for (; size < padded_size; size++)
		g_string_append_c(out, 0);
}

static size_t string_size(const char *string)
{
	return (strlen(string) + 8) / 8 * 8;
}

static void put_string(GString *out, const char *string)
{
	put_padded(out, string, strlen(string), string_size(string));
}

static void put_sized_string(GString *out, const char *string)
{
	put(out, string_size(string), 4);
	put_string(out, string);
}

static void put_event(GString *out, const struct perf_event_attr *event)
{
	put_padded(out, event, MIN(sizeof(*event), ATTR_SIZE), ATTR_SIZE);
}

static void put_section(GString *out, uint64_t offset, uint64_t size)
{
	put(out, offset, 8);
	put(out, size, 8);
}

static void put_thread(GString *out, struct perf_thread thread)
{
	put(out, thread.pid, 4);
	put(out, thread.tid, 4);
}

static void check(struct perf_writer *writer, bool succeeded)
{
	if (!succeeded && !writer->first_errno)
		writer->first_errno = errno;
}

static void write_bytes(struct perf_writer *writer, const void *bytes, size_t size)
{
	check(writer, fwrite(bytes, 1, size, writer->file) == size);
	writer->size += size;
}

static const struct perf_event_attr *event_at(const struct perf_writer *writer, size_t index)
{
	return &g_array_index(writer->events, struct perf_event_attr, index);
}

static GString *reset_record(struct perf_writer *writer, uint32_t type, uint16_t misc)
{
	GString *record = g_string_truncate(writer->record, 0);
	put(record, type, 4);
	put(record, misc, 2);
	put(record, 0, 2);
	return record;
}

static const GString *seal_record(GString *record)
{
	uint16_t size = GUINT16_TO_LE(record->len);
	return g_string_overwrite_len(record, RECORD_HEADER_SIZE - sizeof(size),
				      (const char *)&size, sizeof(size));
}

static void write_record(struct perf_writer *writer)
{
	const GString *record = seal_record(writer->record);
	write_bytes(writer, record->str, record->len);
}

/* `data_end` is 0 until it is known. */
static void write_file_header(struct perf_writer *writer, uint64_t data_end)
{
	size_t count = writer->events->len, events_size = count * (ATTR_SIZE + SECTION_SIZE);
	uint64_t ids = PERF_FILE_HEADER_SIZE + events_size, data = ids + count * 8;
	g_autoptr(GString) header = g_string_new(PERF_MAGIC);
	put(header, PERF_FILE_HEADER_SIZE, 8);
	put(header, ATTR_SIZE + SECTION_SIZE, 8);
	put_section(header, PERF_FILE_HEADER_SIZE, events_size);
	put_section(header, data, data_end ? data_end - data : 0);
	put_section(header, 0, 0);
	put(header,
	    1 << PERF_FEATURE_BUILD_IDS | 1 << PERF_FEATURE_ARCH |
		    (writer->trace_index->len ? 1 << PERF_FEATURE_AUXTRACE_INDEX : 0),
	    8);
	put_padded(header, "", 0, PERF_FILE_HEADER_SIZE - header->len);
	for (size_t i = 0; i < count; i++) {
		put_event(header, event_at(writer, i));
		put_section(header, ids + i * 8, 8);
	}
	for (size_t i = 0; i < count; i++)
		put(header, FIRST_EVENT_ID + i, 8);
	write_bytes(writer, header->str, header->len);
}

static void write_pipe_header(struct perf_writer *writer)
{
	GString *header = g_string_assign(writer->record, PERF_MAGIC);
	put(header, PERF_PIPE_HEADER_SIZE, 8);
	write_bytes(writer, header->str, header->len);
	for (size_t i = 0; i < writer->events->len; i++) {
		put_event(reset_record(writer, PERF_RECORD_ATTR, 0), event_at(writer, i));
		put(writer->record, FIRST_EVENT_ID + i, 8);
		write_record(writer);
	}
	put(reset_record(writer, PERF_RECORD_FEATURE, 0), PERF_FEATURE_ARCH, 8);
	put_sized_string(writer->record, writer->arch);
	put(writer->record, 0, 4); /* to a multiple of 8 */
	write_record(writer);
}

static void begin_data(struct perf_writer *writer)
{
	if (!writer->size && writer->temporary_path)
		write_file_header(writer, 0);
	else if (!writer->size)
		write_pipe_header(writer);
}

static GString *begin_record(struct perf_writer *writer, uint32_t type, uint16_t misc)
{
	begin_data(writer);
	return reset_record(writer, type, misc);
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
	write_record(writer);
}

static void finish_round(struct perf_writer *writer)
{
	begin_record(writer, PERF_RECORD_FINISHED_ROUND, 0);
	write_record(writer);
	writer->round_start = writer->size;
}

void perf_write_trace_info(struct perf_writer *writer, enum trace_kind kind, const uint64_t *words,
			   size_t count)
{
	GString *record = begin_record(writer, PERF_RECORD_AUXTRACE_INFO, 0);
	put(record, kind, 8);
	for (size_t i = 0; i < count; i++)
		put(record, words[i], 8);
	write_record(writer);
}

static void write_task(struct perf_writer *writer, uint32_t type, struct perf_thread thread,
		       struct perf_thread parent)
{
	GString *record = begin_record(writer, type, 0);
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
	GString *record =
		begin_record(writer, PERF_RECORD_COMM, by_exec ? PERF_RECORD_MISC_COMM_EXEC : 0);
	put_thread(record, thread);
	put_padded(record, name, strnlen(name, COMM_LENGTH), COMM_LENGTH + 1);
	write_kernel_record(writer, thread);
}

void perf_write_exec(struct perf_writer *writer, struct perf_thread thread, const char *name)
{
	perf_write_name(writer, thread, name, true);
	put_thread(begin_record(writer, PERF_RECORD_ITRACE_START, 0), thread);
	write_kernel_record(writer, thread);
}

static uint16_t mode_of(bool is_kernel)
{
	return is_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
}

static void list_build_id(struct perf_writer *writer, const struct perf_mapping *mapping)
{
	GString *entry =
		begin_record(writer, 0, mode_of(mapping->is_kernel) | PERF_BUILD_ID_HAS_SIZE);
	put(entry, -1, 4); /* the host, as opposed to a guest's pid */
	put_padded(entry, mapping->build_id.bytes, mapping->build_id.size, MAX_BUILD_ID_SIZE);
	put(entry, mapping->build_id.size, 4);
	put_string(entry, mapping->path);
	seal_record(entry);
	if (!memmem(writer->build_ids->str, writer->build_ids->len, entry->str, entry->len))
		g_string_append_len(writer->build_ids, entry->str, entry->len);
}

void perf_write_mapping(struct perf_writer *writer, struct perf_thread thread,
			const struct perf_mapping *mapping)
{
	const struct build_id *id = &mapping->build_id;
	uint16_t misc =
		mode_of(mapping->is_kernel) | (id->size ? PERF_RECORD_MISC_MMAP_BUILD_ID : 0);
	GString *record = begin_record(writer, PERF_RECORD_MMAP2, misc);
	put_thread(record, thread);
	put(record, mapping->start, 8);
	put(record, mapping->size, 8);
	put(record, mapping->offset, 8);
	put(record, id->size, 4);
	put_padded(record, id->bytes, id->size, MAX_BUILD_ID_SIZE);
	put(record, PROT_READ | PROT_EXEC, 4);
	put(record, MAP_PRIVATE, 4);
	put_string(record, mapping->path);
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
	GString *record = begin_record(writer, PERF_RECORD_AUX, 0);
	put_section(record, buffer->size, size);
	put(record, 0, 8); /* flags */
	write_kernel_record(writer, thread);

	record = begin_record(writer, PERF_RECORD_AUXTRACE, 0);
	put(record, size, 8);
	put(record, buffer->size, 8);
	put(record, writer->trace_size, 8); /* the reference, which orders payloads */
	put(record, buffer->index, 4);
	put(record, thread.tid, 4);
	put(record, -1, 4); /* no CPU: the buffer is the thread's */
	put(record, 0, 4);
	put_section(writer->trace_index, writer->size, record->len);
	write_record(writer);
	write_bytes(writer, bytes, size);
	writer->trace_size += size;
	buffer->size += size;
	finish_round(writer);
}

static void put_array(GString *out, const void *items, size_t count, size_t item_size)
{
	put(out, count, 8);
	g_string_append_len(out, items, count * item_size);
}

void perf_write_sample(struct perf_writer *writer, const struct perf_written_sample *sample)
{
	uint64_t fields = event_at(writer, sample->event)->sample_type;
	GString *record = begin_record(writer, PERF_RECORD_SAMPLE, mode_of(sample->in_kernel));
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
	write_record(writer);
	if (writer->size - writer->round_start >= ROUND_SIZE)
		finish_round(writer);
}

static void write_features(struct perf_writer *writer)
{
	g_autoptr(GString) arch = g_string_new(NULL);
	put_sized_string(arch, writer->arch);

	g_autoptr(GString) index = g_string_new(NULL);
	put(index, writer->trace_index->len / SECTION_SIZE, 8);
	g_string_append_len(index, writer->trace_index->str, writer->trace_index->len);

	const GString *features[] = {writer->build_ids, arch, index};
	size_t count = G_N_ELEMENTS(features) - !writer->trace_index->len;
	g_autoptr(GString) table = g_string_new(NULL);
	uint64_t offset = writer->size + count * SECTION_SIZE;
	for (size_t i = 0; i < count; i++) {
		put_section(table, offset, features[i]->len);
		offset += features[i]->len;
	}
	write_bytes(writer, table->str, table->len);
	for (size_t i = 0; i < count; i++)
		write_bytes(writer, features[i]->str, features[i]->len);
}

static bool cannot_write(const char *path, const char *cause, GError **error)
{
	return fail(error, ERROR_OUTPUT, "cannot write %s: %s. Choose another output with -o.",
		    path, cause);
}

void perf_writer_add_event(struct perf_writer *writer, const struct perf_event_attr *event)
{
	struct perf_event_attr complete = *event;
	complete.size = ATTR_SIZE;
	complete.sample_type |= PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_IDENTIFIER;
	complete.sample_id_all = true;
	g_array_append_val(writer->events, complete);
}

struct perf_writer *perf_writer_new_piped(FILE *stream, const char *name,
					  const struct perf_event_attr *event, const char *arch)
{
	struct perf_writer *writer = g_new(struct perf_writer, 1);
	*writer = (struct perf_writer){
		.path = g_strdup(name),
		.file = stream,
		.events = ARRAY_OF(struct perf_event_attr),
		.arch = g_strdup(arch),
		.record = g_string_new(NULL),
		.build_ids = g_string_new(NULL),
		.trace_index = g_string_new(NULL),
		.buffers = g_hash_table_new_full(NULL, NULL, NULL, g_free),
	};
	perf_writer_add_event(writer, event);
	return writer;
}

struct perf_writer *perf_writer_new(const char *path, const struct perf_event_attr *event,
				    const char *arch, GError **error)
{
	/* The rename at the end would replace a device, and fail late on a folder. */
	if (g_file_test(path, G_FILE_TEST_EXISTS) && !g_file_test(path, G_FILE_TEST_IS_REGULAR)) {
		cannot_write(path, "it is not a regular file", error);
		return NULL;
	}
	g_autofree char *link_target = realpath(path, NULL);
	path = link_target ?: path;
	g_autofree char *temporary_path = g_strconcat(path, ".XXXXXX", NULL);
	int fd = g_mkstemp_full(temporary_path, O_WRONLY | O_CLOEXEC, 0666);
	FILE *file = fd < 0 ? NULL : fdopen(fd, "w");
	if (!file) {
		cannot_write(path, g_strerror(errno), error);
		return NULL;
	}
	struct perf_writer *writer = perf_writer_new_piped(file, path, event, arch);
	writer->temporary_path = g_steal_pointer(&temporary_path);
	return writer;
}

void perf_writer_set_moment(struct perf_writer *writer, uint64_t time, uint32_t cpu)
{
	writer->time = time;
	writer->cpu = cpu;
}

bool perf_writer_can_go_on(const struct perf_writer *writer)
{
	return !writer->first_errno;
}

static void complete_file(struct perf_writer *writer)
{
	uint64_t data_end = writer->size;
	write_features(writer);
	check(writer, !fseek(writer->file, 0, SEEK_SET));
	write_file_header(writer, data_end);
}

bool perf_writer_finish(struct perf_writer *writer, GError **error)
{
	begin_data(writer);
	if (writer->temporary_path)
		complete_file(writer);
	check(writer, !fclose(g_steal_pointer(&writer->file)));
	if (writer->temporary_path && !writer->first_errno)
		check(writer, !rename(writer->temporary_path, writer->path));
	if (writer->first_errno && writer->first_errno != EPIPE)
		return cannot_write(writer->path, g_strerror(writer->first_errno), error);
	g_clear_pointer(&writer->temporary_path, g_free);
	return true;
}

void perf_writer_free(struct perf_writer *writer)
{
	if (writer->file)
		fclose(writer->file);
	if (writer->temporary_path)
		unlink(writer->temporary_path);
	g_free(writer->path);
	g_free(writer->temporary_path);
	g_array_unref(writer->events);
	g_free(writer->arch);
	g_string_free(writer->record, true);
	g_string_free(writer->build_ids, true);
	g_string_free(writer->trace_index, true);
	g_hash_table_unref(writer->buffers);
	g_free(writer);
}
