/*
 * Ends the command with a message when memory runs out. GLib would abort, and libelf and libdw
 * would carry on as if a binary had no symbols, so the command stands in front of the allocator for
 * all libraries. Outputs get their name only once they are whole, so none is left in part.
 */
#include <dlfcn.h>
#include <errno.h>
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))

/* The function that this file hides. */
#define NEXT(name)                                        \
	({                                                \
		static typeof(name) *_Atomic next;        \
		next ?: (next = dlsym(RTLD_NEXT, #name)); \
	})

/* So large a request comes from a damaged file, and its parser has more to say about that. */
#define ABSURD_SIZE (UINT64_C(1) << 40)

static void check(bool succeeded, size_t size)
{
	static const char message[] =
		"trace2prof: out of memory; raise `ulimit -v`, use fewer workers with -j, "
		"choose a format without call stacks, or select less with --pid or --comm\n";
	if (succeeded || !size || size >= ABSURD_SIZE)
		return;
	static GMutex first;
	g_mutex_lock(&first);
	G_GNUC_UNUSED ssize_t written = write(STDERR_FILENO, message, sizeof(message) - 1);
	_exit(EXIT_FAILURE);
}

EXPORTED void *malloc(size_t size)
{
	void *memory = NEXT(malloc)(size);
	check(memory, size);
	return memory;
}

EXPORTED void *calloc(size_t nmemb, size_t size)
{
	void *memory = NEXT(calloc)(nmemb, size);
	check(memory, nmemb * size);
	return memory;
}

EXPORTED void *realloc(void *ptr, size_t size)
{
	void *memory = NEXT(realloc)(ptr, size);
	check(memory, size);
	return memory;
}

EXPORTED int posix_memalign(void **memptr, size_t alignment, size_t size)
{
	int failure = NEXT(posix_memalign)(memptr, alignment, size);
	check(failure != ENOMEM, size);
	return failure;
}

/* GLib maps binaries with this. libelf calls mmap, and turns to malloc if that fails. */
EXPORTED void *mmap64(void *addr, size_t len, int prot, int flags, int fd, off64_t offset)
{
	void *memory = NEXT(mmap64)(addr, len, prot, flags, fd, offset);
	check(memory != MAP_FAILED || errno != ENOMEM, len);
	return memory;
}
