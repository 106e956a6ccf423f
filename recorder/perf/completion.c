#include "recorder/perf/completion.h"

#include <stdio.h>
#include <unistd.h>

#include "core/host/host.h"
#include "proto/perf_data.h"
#include "recorder/command/build_id_cache.h"

#define MAPPING_LINE \
	"PERF_RECORD_MMAP2 \\S+ \\[(\\w+)\\(\\w+\\) @ \\w+ (?:<([0-9a-f]+)>|[^]]*)\\]: \\S+ (.*)"

struct section {
	uint64_t offset, size;
};

struct file_header {
	uint64_t magic, size, attr_size;
	struct section attrs, data, event_types;
	uint64_t features[PERF_FEATURE_BITS / 64];
};

struct build_id_entry {
	struct perf_event_header header;
	int32_t pid;
	uint8_t id[MAX_BUILD_ID_SIZE], id_size, reserved[3];
	/* The path follows. */
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(FILE, fclose)

/* perf fills in the size of the data last. */
bool recording_is_finished(const char *path)
{
	g_autoptr(FILE) file = fopen(path, "re");
	struct file_header header;
	return file && fread(&header, sizeof(header), 1, file) && header.data.size;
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

static struct build_id parse_build_id(const char *hex)
{
	struct build_id id = {.size = MIN(strlen(hex) / 2, MAX_BUILD_ID_SIZE)};
	for (size_t i = 0; i < 2 * (size_t)id.size; i++)
		id.bytes[i / 2] = id.bytes[i / 2] << 4 | g_ascii_xdigit_value(hex[i]);
	return id;
}

/* Only perf knows every layout of its records, and how it has compressed them. */
static char *list_mappings(const char *path)
{
	const char *command[] = {"perf",	"script", "--show-mmap-events",
				 "--no-itrace", "-F",	  "pid",
				 "-i",		path,	  NULL};
	char *listing = NULL;
	g_spawn_sync(NULL, (char **)command, NULL, G_SPAWN_SEARCH_PATH | G_SPAWN_STDERR_TO_DEV_NULL,
		     NULL, NULL, &listing, NULL, NULL, NULL);
	return listing ?: g_strdup("");
}

/* perf takes a table to be whole, so it lists every binary and not just the vdso. */
static GString *cache_and_list_binaries(const char *recording)
{
	g_autofree char *listing = list_mappings(recording);
	g_autoptr(GRegex) line = g_regex_new(MAPPING_LINE, G_REGEX_RAW, 0, NULL);
	g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GMatchInfo) match = NULL;
	GString *table = g_string_new(NULL);
	struct build_id vdso = running_vdso_id();
	for (g_regex_match(line, listing, 0, &match); g_match_info_matches(match);
	     g_match_info_next(match, NULL)) {
		g_auto(GStrv) fields = g_match_info_fetch_all(match);
		const char *start = fields[1], *hex = fields[2], *path = fields[3];
		/* A 32-bit process has another vdso than ours, under the same name. */
		if (g_str_equal(path, "[vdso]") && g_ascii_strtoull(start, NULL, 16) <= UINT32_MAX)
			vdso.size = 0;
		struct build_id id = parse_build_id(hex);
		if (*path != '/' || !id.size ||
		    !g_hash_table_add(seen, g_strconcat(hex, path, NULL)))
			continue;
		add_entry(table, path, &id);
		build_id_cache_add(path, path, &id);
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
	    end - start < count * sizeof(struct section))
		return true; /* damage is for the export to report */

	size_t size = end - start, before = place * sizeof(struct section);
	g_autofree struct section *rest = g_malloc(size + 1);
	if (pread(fileno(file), rest, size, start) != (ssize_t)size)
		return false;
	for (size_t i = 0; i < count; i++)
		rest[i].offset += sizeof(struct section);
	const struct section added = {end + sizeof(added), table->len};
	header->features[0] |= bit;
	fseeko(file, start, SEEK_SET);
	fwrite(rest, 1, before, file);
	fwrite(&added, sizeof(added), 1, file);
	fwrite(rest + place, 1, size - before, file);
	fwrite(table->str, 1, table->len, file);
	return !ferror(file) && !fseeko(file, 0, SEEK_SET) &&
	       fwrite(header, sizeof(*header), 1, file) && !fflush(file);
}

bool recording_complete(const char *path)
{
	g_autoptr(GString) table = cache_and_list_binaries(path);
	g_autoptr(FILE) file = fopen(path, "r+e");
	struct file_header header;
	return file && fread(&header, sizeof(header), 1, file) &&
	       append_table(file, &header, table);
}
