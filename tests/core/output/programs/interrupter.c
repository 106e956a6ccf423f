/*
 * To preload: sends $SIGNAL after the write to a file that $WRITE numbers from 1, or with WRITE=0,
 * before a rename. With $NO_TMPFILE, the file system is one without O_TMPFILE.
 */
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

static int setting(const char *name)
{
	return atoi(getenv(name) ?: "0");
}

static void interrupt_at(int moment)
{
	if (moment == setting("WRITE"))
		kill(getpid(), setting("SIGNAL"));
}

size_t fwrite(const void *ptr, size_t size, size_t n, FILE *s)
{
	static int writes;
	size_t written = NEXT(fwrite)(ptr, size, n, s);
	if (fflush(s))
		return 0;
	if (s != stderr)
		interrupt_at(++writes);
	return written;
}

int rename(const char *old, const char *new)
{
	interrupt_at(0);
	return NEXT(rename)(old, new);
}

int open64(const char *file, int oflag, ...)
{
	if ((oflag & O_TMPFILE) == O_TMPFILE && setting("NO_TMPFILE")) {
		errno = EOPNOTSUPP;
		return -1;
	}
	va_list rest;
	va_start(rest, oflag);
	int mode = va_arg(rest, int);
	va_end(rest);
	return NEXT(open64)(file, oflag, mode);
}
