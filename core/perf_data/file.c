#include "core/perf_data/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/base/array.h"
#include "core/base/error.h"
#include "core/base/memory.h"

#define COPY_AGAIN "copy it again, or record again and let perf finish"

/* A size beyond these is damage. */
enum {
	MAX_SECTION_SIZE = 256 << 20, /* the largest are simpleperf's symbols, at some MiB */
	MAX_EVENTS = 1 << 16,
	MAX_IDS = 1 << 23, /* each stands for a descriptor that the recorder had open */
};

static bool cannot_spool(GError **error)
{
	return fail(error, ERROR_INPUT, "cannot spool to %s: %s; set TMPDIR to a larger disk",
		    g_get_tmp_dir(), g_strerror(errno));
}

FILE *spool_new(GError **error)
{
	g_autofree char *name = g_build_filename(g_get_tmp_dir(), "trace2prof-XXXXXX", NULL);
	int descriptor = g_mkstemp_full(name, O_RDWR | O_CLOEXEC, 0600);
	FILE *spool = descriptor < 0 || unlink(name) ? NULL : fdopen(descriptor, "w+");
	if (!spool)
		cannot_spool(error);
	return spool;
}

bool spool_finish(FILE *spool, GError **error)
{
	return (!fflush(spool) && !ferror(spool)) || cannot_spool(error);
}

/* The second pass reads payloads by offset, so a pipe goes to a file first. */
static bool spool(struct perf_file *file, GError **error)
{
	FILE *pipe = file->stream;
	file->stream = spool_new(error);
	char block[1 << 16];
	while (file->stream && !feof(pipe) && !ferror(pipe) && !ferror(file->stream))
		fwrite(block, 1, fread(block, 1, sizeof(block), pipe), file->stream);
	bool is_copied =
		file->stream && spool_finish(file->stream, error) &&
		(!ferror(pipe) || fail(error, ERROR_INPUT, "%s; save the recording to a file first",
				       g_strerror(errno)));
	fclose(pipe);
	return is_copied;
}

static bool open_stream(struct perf_file *file, const char *path, GError **error)
{
	bool is_folder = g_file_test(path, G_FILE_TEST_IS_DIR);
	g_autofree char *name = g_build_filename(path, is_folder ? "data" : NULL, NULL);
	file->stream = fopen(g_str_equal(path, "-") ? "/dev/stdin" : name, "re");
	if (!file->stream && is_folder && errno == ENOENT)
		return fail(error, ERROR_INPUT,
			    "this folder holds neither snapshot.ini nor perf's `data`; name a "
			    "perf.data file or a CoreSight snapshot folder");
	if (!file->stream)
		return fail(error, ERROR_INPUT, "%s; name a readable file that `perf record` wrote",
			    g_strerror(errno));
	if (isatty(fileno(file->stream)))
		return fail(error, ERROR_INPUT,
			    "it is a terminal; pipe `perf record -o -` into it");

	struct stat status;
	if (!fstat(fileno(file->stream), &status) && !S_ISREG(status.st_mode) &&
	    !spool(file, error))
		return false;
	file->size = fstat(fileno(file->stream), &status) ? 0 : status.st_size;
	return true;
}

static bool holds(const struct perf_file *file, struct perf_section section)
{
	return section.offset <= file->size && section.size <= file->size - section.offset;
}

static bool can_read(const struct perf_file *file, struct perf_section section)
{
	return holds(file, section) && section.size <= MAX_SECTION_SIZE;
}

GBytes *perf_file_read(const struct perf_file *file, struct perf_section section)
{
	g_autofree void *bytes = can_read(file, section) ? g_try_malloc(section.size + 1) : NULL;
	if (!bytes || pread(fileno(file->stream), bytes, section.size, section.offset) !=
			      (ssize_t)section.size)
		return NULL;
	return g_bytes_new_take(g_steal_pointer(&bytes), section.size);
}

static struct perf_section read_section(struct cursor *cursor)
{
	uint64_t offset = cursor_u64(cursor);
	return (struct perf_section){offset, cursor_u64(cursor)};
}

static bool read_events(struct perf_file *file, struct perf_section section, uint64_t stride)
{
	if (stride <= sizeof(struct perf_section) || section.size / stride > MAX_EVENTS)
		return false;
	g_autoptr(GBytes) table = perf_file_read(file, section);
	uint64_t room_for_ids = MIN(file->size, MAX_IDS * sizeof(uint64_t));
	size_t size = stride - sizeof(struct perf_section);
	for (struct cursor entries = cursor_over_bytes(table); entries.left >= stride;) {
		struct cursor attr = cursor_part(&entries, size);
		struct perf_section list = read_section(&entries);
		g_autoptr(GBytes) ids =
			list.size <= room_for_ids ? perf_file_read(file, list) : NULL;
		room_for_ids -= ids ? list.size : 0;
		evlist_add(&file->events, attr, cursor_over_bytes(ids));
	}
	return table;
}

static void read_feature_table(struct perf_file *file, uint64_t offset, const uint8_t *bits)
{
	struct perf_section entry = {offset, sizeof(entry)};
	for (int feature = 0; feature < PERF_FEATURE_BITS; feature++) {
		if (!(bits[feature / 8] >> feature % 8 & 1))
			continue;
		g_autoptr(GBytes) bytes = perf_file_read(file, entry);
		struct cursor cursor = cursor_over_bytes(bytes);
		struct perf_section section = read_section(&cursor);
		if (bytes && can_read(file, section))
			file->features[feature] = section;
		else
			file->features_are_cut = true;
		entry.offset += entry.size;
	}
}

/* simpleperf's symbols take some times their size once they are parsed. */
static bool check_features_fit(const struct perf_file *file, GError **error)
{
	uint64_t most = 0;
	for (int feature = 0; feature < PERF_FEATURE_BITS; feature++) {
		bool has_symbols =
			feature == SIMPLEPERF_FEATURE_FILE || feature == SIMPLEPERF_FEATURE_FILE2;
		most = MAX(most, file->features[feature].size * (has_symbols ? 16 : 1));
	}
	return memory_has_room(most) || fail_for_memory(error, "its header");
}

static bool check_magic(struct cursor *header, GError **error)
{
	if (!header->left)
		return fail(error, ERROR_INPUT, "the file is empty; check that `perf record` ran");
	const char *magic = (const char *)header->at;
	size_t size = MIN(header->left, strlen(PERF_MAGIC));
	cursor_take(header, strlen(PERF_MAGIC));
	if (!memcmp(magic, PERF_MAGIC, size))
		return true;
	if (!memcmp(magic, "2ELIFREP", size))
		return fail(error, ERROR_UNSUPPORTED,
			    "it was recorded on a big-endian machine; only little-endian "
			    "recordings can be read");
	if (!memcmp(magic, "PERFFILE", size))
		return fail(
			error, ERROR_UNSUPPORTED,
			"it has the format of perf before version 3.4; record with a newer perf");
	if (!memcmp(magic, "\0\0\0\0\0\0\0\0", size))
		return fail(
			error, ERROR_INPUT,
			"its header is blank, as simpleperf leaves it when it is killed; record "
			"again, and stop the recorder with SIGINT or --duration");
	return fail(error, ERROR_INPUT,
		    "this is not a perf.data file; name the file that `perf record` wrote, "
		    "unpacked if it is compressed");
}

static void add_part(struct perf_file *file, struct perf_section section, bool is_whole)
{
	struct perf_part part = {fileno(file->stream), section, is_whole};
	g_array_append_val(file->parts, part);
}

static bool read_header(struct perf_file *file, GError **error)
{
	struct perf_section start = {0, MIN(file->size, PERF_FILE_HEADER_SIZE)};
	g_autoptr(GBytes) bytes = perf_file_read(file, start);
	struct cursor header = cursor_over_bytes(bytes);
	if (!check_magic(&header, error))
		return false;
	if (cursor_u64(&header) == PERF_PIPE_HEADER_SIZE) {
		add_part(file,
			 (struct perf_section){PERF_PIPE_HEADER_SIZE,
					       file->size - PERF_PIPE_HEADER_SIZE},
			 false);
		return true;
	}

	uint64_t stride = cursor_u64(&header);
	struct perf_section events = read_section(&header);
	struct perf_section data = read_section(&header);
	read_section(&header);
	const uint8_t *feature_bits = cursor_take(&header, PERF_FEATURE_BITS / 8);
	if (!feature_bits || !read_events(file, events, stride) || data.offset > file->size)
		return fail(error, ERROR_INPUT,
			    "the file is cut short or damaged inside its header; " COPY_AGAIN);

	/* perf writes the size last, so 0 means that it never finished. */
	file->data_is_cut = !data.size || !holds(file, data);
	if (file->data_is_cut)
		data.size = file->size - data.offset;
	else
		read_feature_table(file, data.offset + data.size, feature_bits);
	if (file->features[SIMPLEPERF_FEATURE_FIRST_MAPS].size)
		add_part(file, file->features[SIMPLEPERF_FEATURE_FIRST_MAPS], true);
	add_part(file, data, !file->data_is_cut);
	return true;
}

static bool add_thread_file(struct perf_file *file, const char *folder, const char *name,
			    GError **error)
{
	g_autofree char *path = g_build_filename(folder, name, NULL);
	int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (descriptor < 0)
		return fail(error, ERROR_INPUT, "%s: %s; all files of the folder must be readable",
			    name, g_strerror(errno));
	struct stat status;
	struct perf_part part = {descriptor,
				 .section.size = fstat(descriptor, &status) ? 0 : status.st_size};
	g_array_append_val(file->parts, part);
	return true;
}

static int compare_numbers(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* A folder of version 0 keeps all records in `data`. */
static bool promises_thread_files(const struct perf_file *file)
{
	g_autoptr(GBytes) bytes = perf_file_feature(file, PERF_FEATURE_FOLDER);
	struct cursor version = cursor_over_bytes(bytes);
	return cursor_u64(&version);
}

/* They are data.0 and on. A missing number is a loss, and so is having none if promised. */
static bool add_thread_files(struct perf_file *file, const char *folder, GError **error)
{
	g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
	g_autoptr(GArray) numbers = ARRAY_OF(uint64_t);
	for (const char *name; listing && (name = g_dir_read_name(listing));) {
		uint64_t number;
		if (g_str_has_prefix(name, "data.") &&
		    g_ascii_string_to_unsigned(name + strlen("data."), 10, 0, INT_MAX, &number,
					       NULL))
			g_array_append_val(numbers, number);
	}
	g_array_sort(numbers, compare_numbers);
	uint64_t expected = 0;
	ARRAY_FOREACH(uint64_t, number, numbers) {
		g_autofree char *name = g_strdup_printf("data.%" G_GUINT64_FORMAT, *number);
		file->data_is_cut |= *number != expected++;
		if (!add_thread_file(file, folder, name, error))
			return false;
	}
	file->data_is_cut |= !numbers->len && promises_thread_files(file);
	return true;
}

/*
 * Adds the files that `perf record --threads` and `--kcore` put beside `data`. `path` names the
 * folder, its `data`, or a lone file.
 */
static bool read_folder(struct perf_file *file, const char *path, GError **error)
{
	g_autofree char *base = g_path_get_basename(path);
	bool is_folder = g_file_test(path, G_FILE_TEST_IS_DIR);
	bool is_threaded = promises_thread_files(file);
	if (!is_folder && !g_str_equal(base, "data")) {
		file->data_is_cut |= is_threaded;
		return true;
	}
	g_autofree char *folder = is_folder ? g_strdup(path) : g_path_get_dirname(path);
	g_autofree char *kcore_dir = g_build_filename(folder, "kcore_dir", NULL);
	if (g_file_test(kcore_dir, G_FILE_TEST_IS_DIR))
		file->kcore_dir = g_steal_pointer(&kcore_dir);
	bool lacks_features = file->data_is_cut || file->features_are_cut;
	if (is_threaded || (is_folder && lacks_features))
		return add_thread_files(file, folder, error);
	return true;
}

struct perf_file *perf_file_open(const char *path, GError **error)
{
	g_autoptr(PerfFile) file = g_new0(struct perf_file, 1);
	file->parts = ARRAY_OF(struct perf_part);
	evlist_init(&file->events);
	if (!open_stream(file, path, error) || !read_header(file, error) ||
	    !check_features_fit(file, error) || !read_folder(file, path, error))
		return NULL;
	return g_steal_pointer(&file);
}

void perf_file_close(struct perf_file *file)
{
	ARRAY_FOREACH(struct perf_part, part, file->parts)
		if (part->descriptor != fileno(file->stream))
			close(part->descriptor);
	g_array_unref(file->parts);
	g_free(file->kcore_dir);
	if (file->stream)
		fclose(file->stream);
	evlist_clear(&file->events);
	g_free(file);
}

bool perf_file_is_emulated(const struct perf_file *file)
{
	g_autoptr(GBytes) cpu = perf_file_feature(file, PERF_FEATURE_CPU_DESCRIPTION);
	struct cursor description = cursor_over_bytes(cpu);
	cursor_u32(&description);
	return g_str_equal(cursor_string(&description), EMULATED_CPU);
}
