#include "library/inputs/whole.h"

#include "core/base/error.h"

GBytes *read_whole(const char *path, GError **error)
{
	char *contents;
	size_t size;
	g_autoptr(GError) cause = NULL;
	if (g_file_get_contents(g_str_equal(path, "-") ? "/dev/stdin" : path, &contents, &size,
				&cause))
		return g_bytes_new_take(contents, size);
	(void)fail(error, ERROR_INPUT, "%s; name a readable file", cause->message);
	return NULL;
}
