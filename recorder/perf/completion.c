#include "recorder/perf/completion.h"

#include <stdio.h>
#include <unistd.h>

#include "core/host/host.h"
#include "core/perf_data/records.h"
#include "recorder/command/build_id_cache.h"

struct file_header {
	uint64_t magic, size, attr_size;
	struct perf_section attrs, data, event_types;
	uint64_t features[PERF_FEATURE_BITS / 64];
};

struct build_id_entry {
	struct perf_event_header header;
	int32_t pid;
	uint8_t id[MAX_BUILD_ID_SIZE], id_size, reserved[3];
	/* The path follows. */
};

/* perf fills in the size of the data last. */
bool recording_is_finished(const char *path)
{
	FILE *file = fopen(path, "re");
	if (!file)
		return false;
	struct file_header header;
	bool is_finished = fread(&header, sizeof(header), 1, file) && header.data.size;
	fclose(file);
	return is_finished;
}

static void add_entry(GString *table, const char *path, const struct build_id *id)
{
	size_t path_size = (strlen(path) / 8 + 1) * 8;
	struct build_id_entry entry = {
		.header = {.misc = PERF_RECORD_MISC_USER | PERF_BUILD_ID_HAS_SIZE,
			   .size = sizeof(entry) + path_size},
		.pid = -1, /* the host, as opposed to a guest */
		.id_size = id->size,
	};
	memcpy(entry.id, id->bytes, id->size);
	g_string_append_len(table, (const char *)&entry, sizeof(entry));
	g_string_append(table, path);
	g_string_append_len(table, (const char[8]){0}, path_size - strlen(path));
}

struct mapped_binary {
	uint64_t start;
	struct build_id id;
	const char *path;
};

static struct mapped_binary parse_mapping(struct perf_record *record)
{
	struct cursor *body = &record->body;
	struct mapped_binary mapping = {0};
	cursor_u64(body); /* pid and tid */
	mapping.start = cursor_u64(body);
	cursor_take(body, 2 * sizeof(uint64_t)); /* size and offset */
	uint8_t id_size = cursor_u32(body);
	const uint8_t *id = cursor_take(body, MAX_BUILD_ID_SIZE);
	cursor_u64(body); /* protection and flags */
	mapping.path = cursor_string(body);
	if (!body->overrun && record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID)
		mapping.id = build_id_from(id, id_size);
	return mapping;
}

/* perf takes a table to be whole, so it lists every binary and not just the vdso. */
static GString *cache_and_list_binaries(const char *path)
{
	GString *table = g_string_new(NULL);
	g_autoptr(PerfFile) file = perf_file_open(path, NULL);
	if (!file)
		return table;
	g_autoptr(PerfRecords) records = perf_records_new(file);
	g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	struct build_id vdso = running_vdso_id();
	for (struct perf_record record; perf_records_next(records, &record);) {
		if (record.type != PERF_RECORD_MMAP2)
			continue;
		const struct mapped_binary mapping = parse_mapping(&record);
		/* A 32-bit process has another vdso than ours, under the same name. */
		if (g_str_equal(mapping.path, "[vdso]") && mapping.start <= UINT32_MAX)
			vdso.size = 0;
		if (*mapping.path != '/' || !mapping.id.size)
			continue;
		g_autofree char *hex = build_id_text(&mapping.id);
		if (g_hash_table_add(seen, g_strconcat(hex, mapping.path, NULL))) {
			add_entry(table, mapping.path, &mapping.id);
			build_id_cache_add(mapping.path, mapping.path, &mapping.id);
		}
	}
	if (vdso.size) {
		build_id_cache_add_vdso();
		add_entry(table, "[vdso]", &vdso);
	}
	return table;
}

/*
 * After the data come an index with a section for each feature, and then their contents. Those move
 * up to make room in the index, and the table goes to the end.
 */
static bool append_table(FILE *file, struct file_header *header, const GString *table)
{
	const uint64_t bit = 1 << PERF_FEATURE_BUILD_IDS,
		       start = header->data.offset + header->data.size;
	size_t count = 0, place = __builtin_popcountll(header->features[0] & (bit - 1));
	for (size_t i = 0; i < G_N_ELEMENTS(header->features); i++)
		count += __builtin_popcountll(header->features[i]);
	uint64_t end = fseeko(file, 0, SEEK_END) ? 0 : ftello(file);
	if (header->features[0] & bit || end < start ||
	    end - start < count * sizeof(struct perf_section))
		return true; /* damage is for the export to report */

	size_t size = end - start, before = place * sizeof(struct perf_section);
	g_autofree struct perf_section *rest = g_malloc(size + 1);
	if (pread(fileno(file), rest, size, start) != (ssize_t)size)
		return false;
	for (size_t i = 0; i < count; i++)
		rest[i].offset += sizeof(struct perf_section);
	const struct perf_section added = {end + sizeof(added), table->len};
	header->features[0] |= bit;
	fseeko(file, start, SEEK_SET);
	fwrite(rest, 1, before, file);
	fwrite(&added, sizeof(added), 1, file);
	fwrite(rest + place, 1, size - before, file);
	fwrite(table->str, 1, table->len, file);
	return !ferror(file) && !fseeko(file, 0, SEEK_SET) &&
	       fwrite(header, sizeof(*header), 1, file);
}

bool recording_complete(const char *path)
{
	g_autoptr(GString) table = cache_and_list_binaries(path);
	FILE *file = fopen(path, "r+e");
	if (!file)
		return false;
	struct file_header header;
	bool is_written =
		fread(&header, sizeof(header), 1, file) && append_table(file, &header, table);
	return !fclose(file) && is_written;
}
