#include "exporter/perf_data/container.h"

#include <errno.h>

#include "core/base/array.h"
#include "core/base/error.h"
#include "core/output/destination.h"

enum {
	RECORD_HEADER_SIZE = 8,
	/* The last size that perf 6.1 accepts. */
	ATTR_SIZE = 128,
};

static void put_sized_string(GString *out, const char *string)
{
	put(out, string_size(string), 4);
	put_string(out, string);
}

static void put_event(GString *out, const struct perf_event_attr *event)
{
	put_padded(out, event, MIN(sizeof(*event), ATTR_SIZE), ATTR_SIZE);
}

static void check(struct perf_writer *writer, bool succeeded)
{
	if (!succeeded && !writer->first_errno)
		writer->first_errno = errno;
}

void container_write_bytes(struct perf_writer *writer, const void *bytes, size_t size)
{
	check(writer, fwrite(bytes, 1, size, writer->file) == size);
	writer->size += size;
}

static GString *reset_record(struct perf_writer *writer, uint32_t type, uint16_t misc)
{
	GString *record = g_string_truncate(writer->record, 0);
	put(record, type, 4);
	put(record, misc, 2);
	put(record, 0, 2);
	return record;
}

void container_seal_record(GString *record)
{
	uint16_t size = GUINT16_TO_LE(record->len);
	g_string_overwrite_len(record, RECORD_HEADER_SIZE - sizeof(size), (const char *)&size,
			       sizeof(size));
}

void container_write_record(struct perf_writer *writer)
{
	container_seal_record(writer->record);
	container_write_bytes(writer, writer->record->str, writer->record->len);
}

static uint64_t features_of(const struct perf_writer *writer)
{
	uint64_t features = 1 << PERF_FEATURE_BUILD_IDS | 1 << PERF_FEATURE_ARCH;
	/* It has no content, and makes perf report show branches unasked. */
	if (event_at(writer, 0)->sample_type & PERF_SAMPLE_BRANCH_STACK)
		features |= 1 << PERF_FEATURE_BRANCH_STACK;
	if (writer->cpu_description)
		features |= 1 << PERF_FEATURE_CPU_DESCRIPTION;
	if (writer->trace_index->len)
		features |= 1 << PERF_FEATURE_AUXTRACE_INDEX;
	return features;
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
	put(header, features_of(writer), 8);
	put_padded(header, "", 0, PERF_FILE_HEADER_SIZE - header->len);
	for (size_t i = 0; i < count; i++) {
		put_event(header, event_at(writer, i));
		put_section(header, ids + i * 8, 8);
	}
	for (size_t i = 0; i < count; i++)
		put(header, FIRST_EVENT_ID + i, 8);
	container_write_bytes(writer, header->str, header->len);
}

static void write_text_feature(struct perf_writer *writer, enum perf_feature feature,
			       const char *text)
{
	put(reset_record(writer, PERF_RECORD_FEATURE, 0), feature, 8);
	put_sized_string(writer->record, text);
	put(writer->record, 0, 4); /* to a multiple of 8 */
	container_write_record(writer);
}

static void write_pipe_header(struct perf_writer *writer)
{
	GString *header = g_string_assign(writer->record, PERF_MAGIC);
	put(header, PERF_PIPE_HEADER_SIZE, 8);
	container_write_bytes(writer, header->str, header->len);
	for (size_t i = 0; i < writer->events->len; i++) {
		put_event(reset_record(writer, PERF_RECORD_ATTR, 0), event_at(writer, i));
		put(writer->record, FIRST_EVENT_ID + i, 8);
		container_write_record(writer);
	}
	write_text_feature(writer, PERF_FEATURE_ARCH, writer->arch);
	if (writer->cpu_description)
		write_text_feature(writer, PERF_FEATURE_CPU_DESCRIPTION, writer->cpu_description);
}

static void begin_data(struct perf_writer *writer)
{
	if (!writer->size && writer->draft.path)
		write_file_header(writer, 0);
	else if (!writer->size)
		write_pipe_header(writer);
}

GString *container_begin_record(struct perf_writer *writer, uint32_t type, uint16_t misc)
{
	begin_data(writer);
	return reset_record(writer, type, misc);
}

static void put_feature(GString *out, const struct perf_writer *writer, enum perf_feature feature)
{
	const GString *index = writer->trace_index;
	if (feature == PERF_FEATURE_BUILD_IDS) {
		g_string_append_len(out, writer->build_ids->str, writer->build_ids->len);
	} else if (feature == PERF_FEATURE_ARCH) {
		put_sized_string(out, writer->arch);
	} else if (feature == PERF_FEATURE_CPU_DESCRIPTION) {
		put_sized_string(out, writer->cpu_description);
	} else if (feature == PERF_FEATURE_AUXTRACE_INDEX) {
		put(out, index->len / SECTION_SIZE, 8);
		g_string_append_len(out, index->str, index->len);
	}
}

static void write_features(struct perf_writer *writer)
{
	uint64_t features = features_of(writer);
	uint64_t start = writer->size + __builtin_popcountll(features) * SECTION_SIZE;
	g_autoptr(GString) table = g_string_new(NULL), contents = g_string_new(NULL);
	for (; features; features &= features - 1) {
		size_t before = contents->len;
		put_feature(contents, writer, __builtin_ctzll(features));
		put_section(table, start + before, contents->len - before);
	}
	container_write_bytes(writer, table->str, table->len);
	container_write_bytes(writer, contents->str, contents->len);
}

static bool cannot_write(const char *path, const char *cause, GError **error)
{
	return fail(error, ERROR_OUTPUT, "cannot write %s: %s; choose another output with -o", path,
		    cause);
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
		.listed_build_ids = g_hash_table_new_full(g_bytes_hash, g_bytes_equal,
							  (GDestroyNotify)g_bytes_unref, NULL),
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
	if (destination_is_stream(path)) {
		cannot_write(path, "it is not a regular file", error);
		return NULL;
	}
	struct draft draft;
	if (!draft_open(&draft, path)) {
		cannot_write(path, g_strerror(errno), error);
		draft_clear(&draft);
		return NULL;
	}
	struct perf_writer *writer = perf_writer_new_piped(draft.file, path, event, arch);
	writer->draft = draft;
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
	if (!writer->first_errno)
		check(writer, draft_publish(&writer->draft));
}

bool perf_writer_finish(struct perf_writer *writer, GError **error)
{
	begin_data(writer);
	if (writer->draft.path)
		complete_file(writer);
	else
		check(writer, !fclose(g_steal_pointer(&writer->file)));
	return !writer->first_errno || writer->first_errno == EPIPE ||
	       cannot_write(writer->path, g_strerror(writer->first_errno), error);
}

void perf_writer_free(struct perf_writer *writer)
{
	if (writer->draft.path)
		draft_clear(&writer->draft);
	else if (writer->file)
		fclose(writer->file);
	g_free(writer->path);
	g_array_unref(writer->events);
	g_free(writer->arch);
	g_string_free(writer->record, true);
	g_string_free(writer->build_ids, true);
	g_hash_table_unref(writer->listed_build_ids);
	g_string_free(writer->trace_index, true);
	g_hash_table_unref(writer->buffers);
	g_free(writer);
}
