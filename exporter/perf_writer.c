#include "exporter/perf_writer.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "core/base/error.h"

enum {
	RECORD_HEADER_SIZE = 8,
	SECTION_SIZE = 16,
	/* The last size that perf 6.1 accepts. */
	ATTR_SIZE = 128,
	EVENT_ID_OFFSET = PERF_FILE_HEADER_SIZE + ATTR_SIZE + SECTION_SIZE,
	DATA_OFFSET = EVENT_ID_OFFSET + 8,
	COMM_LENGTH = 15,
	/* Even a lone event needs one, since perf adds its own while it decodes. */
	EVENT_ID = 1,
};

struct perf_writer {
	char *path, *temporary_path;
	FILE *file;
	uint64_t size;
	int first_errno;

	struct perf_event_attr event;
	char *arch;
	GString *record; /* the one being built */
	GString *build_ids;
	GString *trace_index;
	uint64_t trace_size;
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

static GString *begin_record(struct perf_writer *writer, uint32_t type, uint16_t misc)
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

/* The kernel's records, unlike perf's own, end with their thread and event. */
static void write_kernel_record(struct perf_writer *writer, struct perf_thread thread)
{
	put_thread(writer->record, thread);
	put(writer->record, EVENT_ID, 8);
	write_record(writer);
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

void perf_write_exec(struct perf_writer *writer, struct perf_thread thread, const char *name)
{
	GString *record = begin_record(writer, PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC);
	put_thread(record, thread);
	put_padded(record, name, strnlen(name, COMM_LENGTH), COMM_LENGTH + 1);
	write_kernel_record(writer, thread);

	put_thread(begin_record(writer, PERF_RECORD_ITRACE_START, 0), thread);
	write_kernel_record(writer, thread);
}

static void list_build_id(struct perf_writer *writer, const struct perf_mapping *mapping)
{
	GString *entry = begin_record(writer, 0, PERF_RECORD_MISC_USER | PERF_BUILD_ID_HAS_SIZE);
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
	uint16_t misc = PERF_RECORD_MISC_USER | (id->size ? PERF_RECORD_MISC_MMAP_BUILD_ID : 0);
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

void perf_write_trace(struct perf_writer *writer, struct perf_thread thread, const uint8_t *bytes,
		      size_t size)
{
	GString *record = begin_record(writer, PERF_RECORD_AUX, 0);
	put_section(record, writer->trace_size, size);
	put(record, 0, 8); /* flags */
	write_kernel_record(writer, thread);

	record = begin_record(writer, PERF_RECORD_AUXTRACE, 0);
	put(record, size, 8);
	put(record, writer->trace_size, 8);
	put(record, writer->trace_size, 8); /* the reference, which orders payloads */
	put(record, 0, 4);		    /* the buffer's index */
	put(record, thread.tid, 4);
	put(record, -1, 4); /* no CPU: the buffer is the thread's */
	put(record, 0, 4);
	put_section(writer->trace_index, writer->size, record->len);
	write_record(writer);
	write_bytes(writer, bytes, size);
	writer->trace_size += size;

	begin_record(writer, PERF_RECORD_FINISHED_ROUND, 0);
	write_record(writer);
}

void perf_write_exit(struct perf_writer *writer, struct perf_thread thread)
{
	GString *record = begin_record(writer, PERF_RECORD_EXIT, 0);
	put(record, thread.pid, 8); /* with no parent */
	put(record, thread.tid, 8);
	put(record, 0, 8); /* time */
	write_kernel_record(writer, thread);
}

static void write_features(struct perf_writer *writer)
{
	g_autoptr(GString) arch = g_string_new(NULL);
	put(arch, string_size(writer->arch), 4);
	put_string(arch, writer->arch);

	g_autoptr(GString) index = g_string_new(NULL);
	put(index, writer->trace_index->len / SECTION_SIZE, 8);
	g_string_append_len(index, writer->trace_index->str, writer->trace_index->len);

	const GString *features[] = {writer->build_ids, arch, index};
	g_autoptr(GString) table = g_string_new(NULL);
	uint64_t offset = writer->size + G_N_ELEMENTS(features) * SECTION_SIZE;
	for (size_t i = 0; i < G_N_ELEMENTS(features); i++) {
		put_section(table, offset, features[i]->len);
		offset += features[i]->len;
	}
	write_bytes(writer, table->str, table->len);
	for (size_t i = 0; i < G_N_ELEMENTS(features); i++)
		write_bytes(writer, features[i]->str, features[i]->len);
}

static void write_header(struct perf_writer *writer, uint64_t data_size)
{
	g_autoptr(GString) header = g_string_new(PERF_MAGIC);
	put(header, PERF_FILE_HEADER_SIZE, 8);
	put(header, ATTR_SIZE + SECTION_SIZE, 8);
	put_section(header, PERF_FILE_HEADER_SIZE, ATTR_SIZE + SECTION_SIZE);
	put_section(header, DATA_OFFSET, data_size);
	put_section(header, 0, 0);
	put(header,
	    1 << PERF_FEATURE_BUILD_IDS | 1 << PERF_FEATURE_ARCH | 1 << PERF_FEATURE_AUXTRACE_INDEX,
	    8);
	put_padded(header, "", 0, PERF_FILE_HEADER_SIZE - header->len);

	put_padded(header, &writer->event, MIN(sizeof(writer->event), ATTR_SIZE), ATTR_SIZE);
	put_section(header, EVENT_ID_OFFSET, 8);
	put(header, EVENT_ID, 8);
	write_bytes(writer, header->str, header->len);
}

static bool cannot_write(const char *path, const char *cause, GError **error)
{
	return fail(error, ERROR_OUTPUT, "cannot write %s: %s. Choose another output with -o.",
		    path, cause);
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

	struct perf_writer *writer = g_new(struct perf_writer, 1);
	*writer = (struct perf_writer){
		.path = g_strdup(path),
		.temporary_path = g_steal_pointer(&temporary_path),
		.file = file,
		.event = *event,
		.arch = g_strdup(arch),
		.record = g_string_new(NULL),
		.build_ids = g_string_new(NULL),
		.trace_index = g_string_new(NULL),
	};
	writer->event.size = ATTR_SIZE;
	writer->event.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_IDENTIFIER;
	writer->event.sample_id_all = true;
	write_header(writer, 0);
	return writer;
}

bool perf_writer_finish(struct perf_writer *writer, GError **error)
{
	uint64_t data_size = writer->size - DATA_OFFSET;
	write_features(writer);
	check(writer, !fseek(writer->file, 0, SEEK_SET));
	write_header(writer, data_size);
	check(writer, !fclose(g_steal_pointer(&writer->file)));
	check(writer, writer->first_errno || !rename(writer->temporary_path, writer->path));
	if (writer->first_errno)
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
	g_free(writer->arch);
	g_string_free(writer->record, true);
	g_string_free(writer->build_ids, true);
	g_string_free(writer->trace_index, true);
	g_free(writer);
}
