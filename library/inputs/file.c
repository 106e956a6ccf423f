#include "library/inputs/file.h"

#include <fcntl.h>
#include <unistd.h>

#include "core/base/error.h"
#include "core/base/memory.h"
#include "core/base/text.h"
#include "core/profile/stored/stored.h"

enum {
	PEEKED_BYTES = 1024,
	/* Of memory, once a text is converted, split and parsed. */
	COST_PER_BYTE = 4,
	COST_PER_LINE = 192,
};

static ssize_t peek_pipe(int descriptor, void *bytes)
{
	int copy[2];
	if (pipe2(copy, O_CLOEXEC))
		return -1;
	ssize_t size = tee(descriptor, copy[1], PEEKED_BYTES, 0);
	if (size > 0)
		size = read(copy[0], bytes, size);
	close(copy[0]);
	close(copy[1]);
	return size;
}

static size_t peek(const char *path, void *bytes)
{
	/* A named pipe can be opened only once, so it is left to the reader of recordings. */
	if (!g_file_test(path, G_FILE_TEST_IS_REGULAR) && !g_str_has_prefix(path, "/dev/"))
		return 0;
	int descriptor = open(path, O_RDONLY | O_CLOEXEC);
	if (descriptor < 0)
		return 0;
	ssize_t size = pread(descriptor, bytes, PEEKED_BYTES, 0);
	if (size < 0)
		size = peek_pipe(descriptor, bytes);
	close(descriptor);
	return MAX(size, 0);
}

/* Ranges begin with their number, or with a comment. */
static bool begins_ranges(const char *bytes, size_t size)
{
	g_autoptr(GBytes) start = g_bytes_new_static(bytes, size);
	g_auto(GStrv) lines = text_lines(start);
	char **line = lines;
	while (*line && !*g_strstrip(*line))
		line++;
	return *line && (g_str_has_prefix(*line, "//") || !(*line)[strspn(*line, "0123456789")]);
}

enum input_kind input_kind_of(const char *path)
{
	char bytes[PEEKED_BYTES];
	size_t size = peek(g_str_equal(path, "-") ? "/dev/stdin" : path, bytes);
	if (size > 1 && !memcmp(bytes, STORED_MAGIC, MIN(size, strlen(STORED_MAGIC))))
		return INPUT_COUNTS;
	return size && begins_ranges(bytes, size) ? INPUT_RANGES : INPUT_UNKNOWN;
}

GBytes *read_whole(const char *path, GError **error)
{
	char *contents;
	size_t size;
	g_autoptr(GError) cause = NULL;
	if (g_file_get_contents(g_str_equal(path, "-") ? "/dev/stdin" : path, &contents, &size,
				&cause))
		return g_bytes_new_take(contents, size);
	if (cause->code == G_FILE_ERROR_NOMEM)
		(void)fail_for_memory(error, "the whole file");
	else
		(void)fail(error, ERROR_INPUT, "%s; name a readable file", cause->message);
	return NULL;
}

GBytes *read_text(const char *path, GError **error)
{
	g_autoptr(GBytes) text = read_whole(path, error);
	size_t size = 0, lines = 0;
	const char *bytes = text ? g_bytes_get_data(text, &size) : NULL;
	for (size_t i = 0; i < size; i++)
		lines += !bytes[i] || bytes[i] == '\n' || bytes[i] == '\r';
	if (memory_has_room(size * COST_PER_BYTE + lines * COST_PER_LINE))
		return g_steal_pointer(&text);
	(void)fail_for_memory(error, "its lines");
	return NULL;
}
