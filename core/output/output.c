#include "core/output/output.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/output/destination.h"
#include "core/output/draft.h"

/* A compiler needs each symbol as it is, but a terminal would obey it. */
static bool write_to_terminal(FILE *stream, const GString *contents)
{
	for (const char *at = contents->str, *end = at + contents->len; at < end; at++) {
		g_autofree char *field = g_strndup(at, strcspn(at, "\n\t"));
		g_autofree char *safe = without_controls(field);
		at += strlen(field);
		fputs(safe, stream);
		fwrite(at, 1, *at != 0, stream);
	}
	return !ferror(stream);
}

static bool write_stream(const char *path, const GString *contents)
{
	FILE *stream = destination_open(path);
	if (!stream)
		return false;
	bool written = isatty(fileno(stream))
			       ? write_to_terminal(stream, contents)
			       : fwrite(contents->str, 1, contents->len, stream) == contents->len;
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

static bool cannot_write(const char *path, GError **error)
{
	return fail(error, ERROR_OUTPUT,
		    "cannot write %s: %s; choose a writable place with enough room",
		    g_str_equal(path, "-") ? "standard output" : path, g_strerror(errno));
}

bool output_write(const char *path, const GString *contents, GError **error)
{
	return write_anywhere(path, contents) || cannot_write(path, error);
}

bool output_check_writable(const char *path, GError **error)
{
	return !path ||
	       (destination_is_stream(path) ? destination_takes_writes(path)
					    : draft_is_possible(path)) ||
	       cannot_write(path, error);
}

/* The links of a folder that is not there yet cannot be followed. */
static char *full_path(const char *path)
{
	g_autofree char *end = destination_is_stream(path) ? g_strdup(path) : destination_of(path);
	g_autofree char *folder = g_path_get_dirname(end), *name = g_path_get_basename(end);
	g_autofree char *real = realpath(folder, NULL);
	return real ? g_canonicalize_filename(name, real) : g_canonicalize_filename(end, NULL);
}

bool outputs_collide(const char *a, const char *b)
{
	if (!a || !b)
		return false;
	g_autofree char *full_a = full_path(a), *full_b = full_path(b);
	return g_str_equal(full_a, full_b);
}
