/* Usage: mover HOW. Moves its own code and a library's, as servers do, and then runs both. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	SIZE = 1 << 16,
	ALL = PROT_READ | PROT_WRITE | PROT_EXEC,
	ANONYMOUS = MAP_PRIVATE | MAP_ANONYMOUS,
};

typedef long crunch_fn(long count);
crunch_fn own_crunch, linked_crunch;

static char *copy_of(const void *code)
{
	return memcpy(mmap(NULL, SIZE, ALL, ANONYMOUS, -1, 0), code, SIZE);
}

static void put_at(char *code, char *copy, const char *how)
{
	void *placed;
	if (!strcmp(how, "mremap")) {
		placed = mremap(copy, SIZE, SIZE, MREMAP_MAYMOVE | MREMAP_FIXED, code);
	} else if (!strcmp(how, "memfd")) {
		int fd = memfd_create("text", 0);
		if (write(fd, copy, SIZE) != SIZE)
			abort();
		placed = mmap(code, SIZE, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_FIXED, fd, 0);
	} else {
		placed = memcpy(mmap(code, SIZE, ALL, ANONYMOUS | MAP_FIXED, -1, 0), copy, SIZE);
	}
	if (placed != code)
		abort();
	__builtin___clear_cache(code, code + SIZE);
}

/* What a JIT compiler may do by chance. */
static void reuse_unloaded(void)
{
	void *library = dlopen("./libplugin.so", RTLD_NOW);
	crunch_fn *crunch = (crunch_fn *)dlsym(library, "plugin_crunch");
	crunch(100);
	char *copy = copy_of((void *)crunch);
	dlclose(library);
	put_at((char *)crunch, copy, "anonymous");
	crunch(1000);
}

int main(int argc, char **argv)
{
	const char *how = argv[argc - 1];
	if (!strcmp(how, "jit")) {
		reuse_unloaded();
		return 0;
	}
	if (!strcmp(how, "plugin"))
		return !((crunch_fn *)dlsym(dlopen("./libplugin.so", RTLD_NOW), "plugin_crunch"))(
			100);
	crunch_fn *const crunches[] = {own_crunch, linked_crunch};
	for (size_t i = 0; i < 2; i++) {
		crunches[i](100);
		if (strcmp(how, "plain") != 0)
			put_at((char *)crunches[i], copy_of((void *)crunches[i]), how);
	}
	pid_t child = fork();
	own_crunch(1000);
	linked_crunch(2000);
	if (child)
		wait(NULL);
	return 0;
}
