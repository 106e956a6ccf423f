#include "recorder/perf/build_cache.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "core/base/array.h"
#include "core/base/cursor.h"
#include "core/base/error.h"
#include "core/host/host.h"
#include "core/output/draft.h"
#include "proto/perf_data.h"
#include "recorder/command/build_id_cache.h"

enum {
	DATA_SECTION_AT = 40, /* in the header of perf.data */
};

struct mapping_record {
	struct perf_event_header header;
	uint32_t pid, tid;
	uint64_t start, size, offset;
	uint32_t id_size; /* in its first byte */
	uint8_t id[MAX_BUILD_ID_SIZE];
	uint32_t protection, flags;
	char path[];
};

struct pass {
	FILE *file;
	struct build_id vdso;
	GHashTable *seen; /* paths */
};

/* A 32-bit process has another vdso than ours. */
static bool take_mapping(struct pass *pass, struct mapping_record *record, off_t position)
{
	if (g_str_equal(record->path, "[vdso]") && record->start > UINT32_MAX && pass->vdso.size) {
		record->header.misc |= PERF_RECORD_MISC_MMAP_BUILD_ID;
		record->id_size = pass->vdso.size;
		memcpy(record->id, pass->vdso.bytes, sizeof(record->id));
		return pwrite(fileno(pass->file), record, sizeof(*record), position) > 0;
	}
	struct build_id id = build_id_from(record->id, (uint8_t)record->id_size);
	if (record->header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID && id.size &&
	    g_hash_table_add(pass->seen, g_strdup(record->path)))
		build_id_cache_add(record->path, record->path, &id);
	return true;
}

/* Stops at damage, which is for the export to report. False if a write fails. */
static bool take_mappings(struct pass *pass)
{
	uint64_t data[2] = {0};
	if (fseeko(pass->file, DATA_SECTION_AT, SEEK_SET) ||
	    !fread(data, sizeof(data), 1, pass->file) || fseeko(pass->file, data[0], SEEK_SET))
		return true;
	g_autoptr(GArray) buffer = g_array_set_size(ARRAY_OF(uint8_t), UINT16_MAX + 1);
	struct perf_event_header *header = (void *)buffer->data;
	for (uint64_t at = data[0]; at - data[0] < data[1]; at += header->size) {
		if (!fread(header, sizeof(*header), 1, pass->file) ||
		    header->size < sizeof(*header))
			break;
		size_t size = header->size - sizeof(*header);
		if (fread(header + 1, 1, size, pass->file) != size)
			break;
		if (header->type == PERF_RECORD_MMAP2 &&
		    header->size > sizeof(struct mapping_record) &&
		    !take_mapping(pass, (struct mapping_record *)header, at))
			return false;
		if (header->type != PERF_RECORD_AUXTRACE)
			continue;
		at += load_u64((const uint8_t *)(header + 1));
		if (fseeko(pass->file, at + header->size, SEEK_SET))
			break;
	}
	return true;
}

bool build_cache_add_recorded(const char *recording, GError **error)
{
	g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	struct pass pass = {fopen(recording, "r+e"), running_vdso_id(), seen};
	build_id_cache_add_vdso();
	bool is_written = pass.file && take_mappings(&pass) && reach_disk(pass.file);
	int cause = errno;
	if (pass.file)
		fclose(pass.file);
	return is_written ||
	       fail(error, ERROR_OUTPUT, "cannot write %s: %s; choose another output with -o",
		    recording, g_strerror(cause));
}
