/*
 * To preload: sends $SIGNAL after the write to a file that $WRITE numbers from 1, or with WRITE=0,
 * before a rename. With $NO_TMPFILE, the file system is one without O_TMPFILE.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define NEXT(name) ((typeof(name) *)dlsym(RTLD_NEXT, #name))

__attribute__((constructor)) static void spare_children(void)
{
	unsetenv("LD_PRELOAD");
}

static void interrupt_at(int moment)
{
	if (moment == atoi(getenv("WRITE")))
		kill(getpid(), atoi(getenv("SIGNAL")));
}

size_t fwrite(const void *bytes, size_t size, size_t count, FILE *stream)
{
	static int writes;
	size_t written = NEXT(fwrite)(bytes, size, count, stream);
	if (fflush(stream))
		return 0;
	if (stream != stderr)
		interrupt_at(++writes);
	return written;
}

int rename(const char *from, const char *to)
{
	interrupt_at(0);
	return NEXT(rename)(from, to);
}

int open64(const char *path, int flags, ...)
{
	if ((flags & O_TMPFILE) == O_TMPFILE && getenv("NO_TMPFILE")) {
		errno = EOPNOTSUPP;
		return -1;
	}
	va_list rest;
	va_start(rest, flags);
	int mode = va_arg(rest, int);
	va_end(rest);
	return NEXT(open64)(path, flags, mode);
}
