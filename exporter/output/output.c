#include "exporter/output/output.h"

#include <elf.h>
#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/base/error.h"
#include "exporter/output/destination.h"
#include "exporter/output/draft.h"

static bool write_stream(const char *path, const GString *contents)
{
	FILE *stream = destination_open(path);
	if (!stream)
		return false;
	bool written = fwrite(contents->str, 1, contents->len, stream) == contents->len;
	return !(stream == stdout ? fflush : fclose)(stream) && written;
}

static bool already_holds(const char *path, const GString *contents)
{
	g_autoptr(GMappedFile) old = g_mapped_file_new(path, false, NULL);
	return old && contents->len && g_mapped_file_get_length(old) == contents->len &&
	       !memcmp(g_mapped_file_get_contents(old), contents->str, contents->len);
}

static bool write_anywhere(const char *path, const GString *contents)
{
	if (destination_is_stream(path))
		return write_stream(path, contents);
	return already_holds(path, contents) ||
	       draft_write_whole(path, contents->str, contents->len);
}

bool output_write(const char *path, const GString *contents, GError **error)
{
	return write_anywhere(path, contents) ||
	       fail(error, ERROR_OUTPUT,
		    "cannot write %s: %s; choose a writable place with enough room",
		    g_str_equal(path, "-") ? "standard output" : path, g_strerror(errno));
}

static bool is_input(const struct stat *output, const char *path)
{
	struct stat input;
	return !(g_str_equal(path, "-") ? fstat(STDIN_FILENO, &input) : stat(path, &input)) &&
	       input.st_dev == output->st_dev && input.st_ino == output->st_ino;
}

bool output_spares(const char *path, const char *const *inputs, GError **error)
{
	struct stat output;
	if (!path || g_str_equal(path, "-") || stat(path, &output) || !S_ISREG(output.st_mode))
		return true;
	for (; inputs && *inputs; inputs++)
		if (is_input(&output, *inputs))
			return fail(
				error, ERROR_USAGE,
				"%s is an input and would be overwritten; choose another output",
				path);
	return true;
}

bool output_spares_code(const char *path, GError **error)
{
	bool is_file = path && !g_str_equal(path, "-") && g_file_test(path, G_FILE_TEST_IS_REGULAR);
	g_autoptr(GMappedFile) old = is_file ? g_mapped_file_new(path, false, NULL) : NULL;
	return !old || g_mapped_file_get_length(old) < SELFMAG ||
	       memcmp(g_mapped_file_get_contents(old), ELFMAG, SELFMAG) != 0 ||
	       fail(error, ERROR_USAGE,
		    "%s is a program or library and would be overwritten; choose another output",
		    path);
}

bool outputs_collide(const char *a, const char *b)
{
	if (!a || !b)
		return false;
	g_autofree char *full_a = g_canonicalize_filename(a, NULL);
	g_autofree char *full_b = g_canonicalize_filename(b, NULL);
	return g_str_equal(full_a, full_b);
}
