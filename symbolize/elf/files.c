#include "symbolize/elf/files.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "symbolize/elf/apk.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

bool open_regular_file(const char *path, int *fd, GError **error)
{
	if (apk_is_member(path))
		return apk_open_member(path, fd, error);
	/* A recording can map a device, and merely opening one can block or act. */
	struct stat status;
	if (!stat(path, &status) && !S_ISREG(status.st_mode))
		return fail(error, ERROR_INPUT, "%s is not a regular file", path);
	*fd = open(path, O_RDONLY | O_CLOEXEC);
	if (*fd < 0 && errno == ENOENT)
		return fail(error, ERROR_INPUT, "%s does not exist", path);
	if (*fd < 0)
		return fail(error, ERROR_INPUT, "%s cannot be read (%s)", path, g_strerror(errno));
	return true;
}

bool is_same_version(const struct stat *a, const struct stat *b)
{
	return is_same_file(a, b) && a->st_size == b->st_size &&
	       a->st_mtim.tv_sec == b->st_mtim.tv_sec && a->st_mtim.tv_nsec == b->st_mtim.tv_nsec;
}

GBytes *read_bytes(const char *path, GError **error)
{
	int fd;
	if (!open_regular_file(path, &fd, error))
		return NULL;
	close(fd);
	char *contents;
	size_t size;
	if (g_file_get_contents(path, &contents, &size, NULL))
		return g_bytes_new_take(contents, size);
	(void)fail(error, ERROR_INPUT, "%s cannot be read", path);
	return NULL;
}

GStrv read_lines(const char *path, GError **error)
{
	g_autoptr(GBytes) text = read_bytes(path, error);
	return text ? text_lines(text) : NULL;
}
