#include "recorder/exec/executable.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "core/base/error.h"
#include "recorder/command/program.h"

enum {
	/* Both are the kernel's. */
	HEAD_SIZE = 256,
	MAX_INTERPRETERS = 5,
};

#define BLANKS " \t"

/* Returns the path by which we reach a thread's own entry in /proc, or NULL for any other file. */
static char *entry_in_proc(const char *path, pid_t tid)
{
	g_autofree char *by_number = g_strdup_printf("/proc/%d/", tid);
	const char *folders[] = {"/proc/self/", "/proc/thread-self/", by_number};
	for (size_t i = 0; i < G_N_ELEMENTS(folders); i++)
		if (g_str_has_prefix(path, folders[i]))
			return g_strconcat(by_number, path + strlen(folders[i]), NULL);
	return g_str_has_prefix(path, "/dev/fd/")
		       ? g_strconcat(by_number, path + strlen("/dev/"), NULL)
		       : NULL;
}

/* The thread's own descriptor may close at the exec, so a file without a name needs one of ours. */
static char *lasting_path(struct executable *executable, const char *entry)
{
	char *path = realpath(entry, NULL);
	int fd = path ? -1 : open(entry, O_PATH | O_CLOEXEC);
	if (fd < 0)
		return path ?: g_strdup(entry);
	if (executable->unlinked)
		close(executable->unlinked);
	executable->unlinked = fd;
	return g_strdup_printf("/proc/%d/fd/%d", getpid(), fd);
}

static char *resolve(struct executable *executable, const char *path, pid_t tid, const char *caller)
{
	g_autofree char *entry = entry_in_proc(path, tid);
	if (entry)
		return caller && g_str_equal(strrchr(entry, '/'), "/exe")
			       ? g_strdup(caller)
			       : lasting_path(executable, entry);
	if (*path == '/')
		return g_strdup(path);
	g_autofree char *link = g_strdup_printf("/proc/%d/cwd", tid);
	g_autofree char *folder = g_file_read_link(link, NULL);
	return g_build_filename(folder ?: link, path + (g_str_has_prefix(path, "./") ? 2 : 0),
				NULL);
}

/* Returns false if it may be executed, but not read. */
static bool read_head(const char *path, char head[HEAD_SIZE])
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	bool is_read = fd >= 0 && read(fd, head, HEAD_SIZE - 1) >= 0;
	if (fd >= 0)
		close(fd);
	return is_read;
}

/* The #! line holds an interpreter, and at most one argument, which may contain blanks. */
static void put_interpreter_first(struct executable *executable, char *line, const char *script)
{
	char *end = strchrnul(line, '\n');
	while (end > line && strchr(BLANKS, end[-1]))
		end--;
	*end = 0;
	char *rest = line + strspn(line, BLANKS);
	g_autoptr(GStrvBuilder) words = g_strv_builder_new();
	g_strv_builder_add(words, strsep(&rest, BLANKS));
	if (rest)
		g_strv_builder_add(words, rest + strspn(rest, BLANKS));
	g_strv_builder_add(words, script);
	g_strv_builder_addv(words, (const char **)executable->arguments + 1);
	g_strfreev(executable->arguments);
	executable->arguments = g_strv_builder_end(words);
}

bool executable_find(struct executable *executable, const struct exec_call *call, pid_t tid,
		     const char *caller, GError **error)
{
	executable->name = g_path_get_basename(call->path);
	executable->arguments =
		g_strdupv(*call->arguments ? call->arguments : (char *[]){"", NULL});
	const char *next = call->path;
	for (int depth = 0; depth <= MAX_INTERPRETERS; depth++) {
		g_free(executable->path);
		executable->path = resolve(executable, next, tid, caller);
		if (!g_file_test(executable->path, G_FILE_TEST_IS_REGULAR) ||
		    access(executable->path, X_OK))
			return fail(error, ERROR_INPUT,
				    "%s needs %s, which is not an executable file; correct its #! "
				    "line",
				    call->path, next);
		char head[HEAD_SIZE] = "";
		if (!read_head(executable->path, head) || file_is_program(executable->path))
			return true;
		if (!g_str_has_prefix(head, "#!"))
			break;
		put_interpreter_first(executable, head + strlen("#!"), next);
		next = *executable->arguments;
	}
	return fail(error, ERROR_INPUT,
		    "%s is neither an ELF program nor a script whose #! line leads to one; name "
		    "the program that runs it",
		    call->path);
}

bool executable_gains_privileges(const struct executable *executable)
{
	const char *path = executable->path;
	struct stat status;
	return !stat(path, &status) &&
	       ((status.st_mode & S_ISUID && status.st_uid != geteuid()) ||
		(status.st_mode & S_ISGID && status.st_gid != getegid()) ||
		(geteuid() && getxattr(path, "security.capability", NULL, 0) > 0));
}

static bool has_file(const char *root, const char *path)
{
	g_autofree char *whole = g_build_filename(root, path, NULL);
	return g_file_test(whole, G_FILE_TEST_EXISTS);
}

/* A sysroot that is meant for foreign programs must not reach the shell that starts them. */
static bool choose_sysroot(struct executable *executable, const char *sysroot, GError **error)
{
	g_autofree char *loader = program_loader(executable->path);
	const struct architecture *architecture = executable->architecture;
	bool is_meant = sysroot && (!loader || has_file(sysroot, loader) ||
				    architecture_is_foreign(architecture));
	executable->sysroot = is_meant ? sysroot : architecture->default_sysroot;
	return !loader || has_file("/", loader) || has_file(executable->sysroot, loader) ||
	       fail(error, ERROR_INPUT,
		    "%s needs the loader %s, which is not under %s; name the root of its libraries "
		    "with --sysroot, or install %s",
		    executable->path, loader, sysroot ?: executable->sysroot,
		    architecture->libc_package);
}

bool executable_check(struct executable *executable, const char *sysroot, GError **error)
{
	const char *path = executable->path;
	if (executable_gains_privileges(executable))
		return fail(error, ERROR_UNSUPPORTED,
			    "%s is set-uid or gains other privileges, which it cannot under QEMU; "
			    "record as the user whom it becomes",
			    path);
	if (access(path, R_OK))
		return fail(error, ERROR_INPUT,
			    "%s may not be read, as QEMU has to; record as a user who may", path);
	executable->architecture = program_architecture(path);
	if (!executable->architecture)
		return fail(
			error, ERROR_UNSUPPORTED,
			"%s is not a 64-bit little-endian program for AArch64 or x86-64, and no "
			"other kind is recorded under QEMU; build it for one of those",
			path);
	if (executable->architecture->elf_machine == EM_X86_64 && program_has_shadow_memory(path))
		return fail(error, ERROR_UNSUPPORTED,
			    "%s has a sanitizer, whose shadow memory QEMU cannot hold; build it "
			    "without -fsanitize",
			    path);
	return choose_sysroot(executable, sysroot, error);
}

void executable_clear(struct executable *executable)
{
	g_free(executable->path);
	g_strfreev(executable->arguments);
	g_free(executable->name);
	if (executable->unlinked)
		close(executable->unlinked);
}
