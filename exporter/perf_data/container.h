/* The header, features and file that surround the records. */
#pragma once

#include "core/output/draft.h"
#include "exporter/perf_data/writer.h"

enum {
	SECTION_SIZE = 16,
	/* Even a lone event needs one, since perf adds its own while it decodes. */
	FIRST_EVENT_ID = 1,
};

struct perf_writer {
	char *path;
	struct draft draft; /* zeroed in the pipe layout */
	FILE *file;
	uint64_t size, round_start;
	int first_errno;

	GArray *events; /* of struct perf_event_attr */
	char *arch;
	const char *cpu_description; /* or NULL */
	uint64_t time;
	uint32_t cpu;
	GString *record; /* the one being built */
	GString *build_ids;
	GHashTable *listed_build_ids; /* the set of those entries */
	GString *trace_index;
	GHashTable *buffers; /* by tid */
};

static inline void put(GString *out, uint64_t value, size_t size)
{
	uint64_t little_endian = GUINT64_TO_LE(value);
	g_string_append_len(out, (const char *)&little_endian, size);
}

static inline void put_padded(GString *out, const void *bytes, size_t size, size_t padded_size)
{
	g_string_append_len(out, bytes, size);
	for (; size < padded_size; size++)
		g_string_append_c(out, 0);
}

static inline size_t string_size(const char *string)
{
	return (strlen(string) + 8) / 8 * 8;
}

static inline void put_string(GString *out, const char *string)
{
	put_padded(out, string, strlen(string), string_size(string));
}

static inline void put_section(GString *out, uint64_t offset, uint64_t size)
{
	put(out, offset, 8);
	put(out, size, 8);
}

static inline const struct perf_event_attr *event_at(const struct perf_writer *writer, size_t index)
{
	return &g_array_index(writer->events, struct perf_event_attr, index);
}

/* Starts the writer's `record`, for container_write_record or container_seal_record. */
GString *container_begin_record(struct perf_writer *writer, uint32_t type, uint16_t misc);
void container_seal_record(GString *record);
void container_write_record(struct perf_writer *writer);

void container_write_bytes(struct perf_writer *writer, const void *bytes, size_t size);
