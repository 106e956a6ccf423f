#include "decoder/perf/container/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "core/base/array.h"
#include "core/base/error.h"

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

/* They are data.0 and on. A hole in that row, or no row where one is promised, is a loss. */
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

bool folder_read(struct perf_file *file, const char *path, GError **error)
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
