#include "recorder/exec/call.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
	/* It divides every page size, so an aligned chunk is readable as a whole or not at all. */
	CHUNK_SIZE = 1024,
};

/* The program's pointers may be wrong, so the kernel does the reading. */
struct memory {
	pid_t tid;
	uint64_t base;
	size_t bytes_read;
};

static bool read_bytes(const struct memory *memory, uint64_t address, void *bytes, size_t size)
{
	const struct iovec to = {bytes, size}, from = {(void *)(address + memory->base), size};
	return process_vm_readv(memory->tid, &to, 1, &from, 1, 0) == (ssize_t)size;
}

static char *read_string(struct memory *memory, uint64_t address)
{
	g_autoptr(GString) text = g_string_new(NULL);
	while (memory->bytes_read < MAX_EXEC_BYTES) {
		char chunk[CHUNK_SIZE];
		size_t size = CHUNK_SIZE - (address + text->len) % CHUNK_SIZE;
		if (!read_bytes(memory, address + text->len, chunk, size))
			return NULL;
		size_t length = strnlen(chunk, size);
		g_string_append_len(text, chunk, length);
		memory->bytes_read += MIN(length + 1, size);
		if (length < size)
			return g_string_free(g_steal_pointer(&text), false);
	}
	errno = E2BIG;
	return NULL;
}

static GStrv read_strings(struct memory *memory, uint64_t address)
{
	g_autoptr(GStrvBuilder) strings = g_strv_builder_new();
	for (uint64_t pointer; address; address += sizeof(pointer)) {
		if (!read_bytes(memory, address, &pointer, sizeof(pointer)))
			return NULL;
		if (!pointer)
			break;
		g_autofree char *string = read_string(memory, pointer);
		if (!string)
			return NULL;
		g_strv_builder_add(strings, string);
	}
	return g_strv_builder_end(strings);
}

/* Returns NULL if the call will run nothing. */
static char *path_at(int folder, const char *path, uint64_t flags)
{
	errno = EINVAL;
	if (flags & ~(AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW) || (!*path && !(flags & AT_EMPTY_PATH)))
		return NULL;
	if (folder == AT_FDCWD || *path == '/')
		return g_strdup(path);
	return g_strdup_printf("/dev/fd/%d%s%s", folder, *path ? "/" : "", path);
}

bool exec_call_read(struct exec_call *call, pid_t tid, uint64_t base, bool is_execveat,
		    const uint64_t registers[5])
{
	struct memory memory = {.tid = tid, .base = base};
	const uint64_t *pointers = registers + is_execveat;
	g_autofree char *path = read_string(&memory, pointers[0]);
	if (path)
		call->path = is_execveat ? path_at(registers[0], path, (uint32_t)registers[4])
					 : g_steal_pointer(&path);
	call->arguments = call->path ? read_strings(&memory, pointers[1]) : NULL;
	call->environment = call->arguments ? read_strings(&memory, pointers[2]) : NULL;
	return call->environment;
}

void exec_call_make(const struct exec_call *call)
{
	syscall(SYS_execve, call->path, call->arguments, call->environment, 0L, 0L,
		EXEC_IS_SETTLED);
}

void exec_call_clear(struct exec_call *call)
{
	g_free(call->path);
	g_strfreev(call->arguments);
	g_strfreev(call->environment);
	*call = (struct exec_call){0};
}

uint64_t process_context(const char *folder)
{
	static const char *const links[] = {"root", "ns/ipc", "ns/mnt", "ns/pid", "ns/user"};
	struct stat status = {0};
	stat(folder, &status);
	uint64_t hash = status.st_uid;
	for (size_t i = 0; i < G_N_ELEMENTS(links); i++) {
		g_autofree char *path = g_build_filename(folder, links[i], NULL);
		hash = hash * 1000003 + (stat(path, &status) ? 0 : status.st_ino);
	}
	return hash;
}
