#include "core/output/destination.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
	MAX_LINKS = 40 /* as in the kernel */
};

/* Returns N for a path such as /dev/fd/N, and -1 for any other. */
static int descriptor_at(const char *path)
{
	g_autofree char *folder = g_path_get_dirname(path), *name = g_path_get_basename(path);
	g_autofree char *real = realpath(folder, NULL), *ours = realpath("/proc/self/fd", NULL);
	guint64 number;
	if (ours && !g_strcmp0(real, ours) &&
	    g_ascii_string_to_unsigned(name, 10, 0, INT_MAX, &number, NULL))
		return (int)number;
	return -1;
}

char *destination_of(const char *path)
{
	char *end = g_strdup(path);
	for (int links = 0; links < MAX_LINKS; links++) {
		g_autofree char *target = g_file_read_link(end, NULL);
		if (!target || descriptor_at(end) >= 0)
			break;
		g_autofree char *folder = g_path_get_dirname(end);
		g_free(end);
		end = g_build_filename(g_path_is_absolute(target) ? "" : folder, target, NULL);
	}
	return end;
}

static int descriptor_behind(const char *path)
{
	g_autofree char *end = destination_of(path);
	return descriptor_at(end);
}

bool destination_is_stream(const char *path)
{
	if (g_str_equal(path, "-") || descriptor_behind(path) >= 0)
		return true;
	/* Where the kernel will not follow a link, opening it gives the reason. */
	struct stat status;
	return stat(path, &status) ? errno != ENOENT && g_file_test(path, G_FILE_TEST_IS_SYMLINK)
				   : !S_ISREG(status.st_mode);
}

bool destination_takes_writes(const char *path)
{
	int descriptor = g_str_equal(path, "-") ? STDOUT_FILENO : descriptor_behind(path);
	if (descriptor >= 0) {
		int flags = fcntl(descriptor, F_GETFL);
		errno = EBADF;
		return flags >= 0 && (flags & O_ACCMODE) != O_RDONLY;
	}
	if (!g_file_test(path, G_FILE_TEST_IS_DIR))
		return !eaccess(path, W_OK);
	errno = EISDIR;
	return false;
}

FILE *destination_open(const char *path)
{
	if (g_str_equal(path, "-"))
		return stdout;
	int descriptor = descriptor_behind(path);
	if (descriptor < 0)
		return fopen(path, "we");
	/* Opened anew, a file would have a position of its own, and a socket would refuse. */
	int copy = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
	FILE *stream = copy < 0 ? NULL : fdopen(copy, "w");
	if (!stream && copy >= 0)
		close(copy);
	return stream;
}
