#include "tests/support/shell.h"

#include <sys/wait.h>
#include <unistd.h>

struct result shell(const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	g_autofree char *command = g_strdup_vprintf(format, arguments);
	va_end(arguments);

	const char *path = text("%s:%s", g_getenv("TOOLS_DIR") ?: TOOLS_DIR, g_getenv("PATH"));
	g_auto(GStrv) environment = g_environ_setenv(g_get_environ(), "PATH", path, true);
	char *argv[] = {"/bin/bash", "-o", "pipefail", "-c", command, NULL};
	char *out, *err;
	int status;
	/* With this flag GLib does not fork, which is slow under a sanitizer. */
	REQUIRE(g_spawn_sync(NULL, argv, environment, G_SPAWN_LEAVE_DESCRIPTORS_OPEN, NULL, NULL,
			     &out, &err, &status, NULL));
	return (struct result){WIFEXITED(status) ? WEXITSTATUS(status) : -1, until_test_ends(out),
			       until_test_ends(err)};
}

const char *shell_output(struct result result, const char *file, int line)
{
	if (result.status)
		check_abort(text("exit status %d\n%.2000s%.2000s", result.status, result.out,
				 result.err),
			    file, line);
	return result.out;
}

void write_bytes(const char *path, const void *bytes, size_t size)
{
	/* Neither synced nor renamed into place, which would wait for the disk. */
	unlink(path);
	REQUIRE(g_file_set_contents_full(path, bytes, size, G_FILE_SET_CONTENTS_NONE, 0666, NULL));
}

void write_file(const char *path, const char *contents)
{
	write_bytes(path, contents, strlen(contents));
}

const char *read_file(const char *path)
{
	char *contents;
	REQUIRE(g_file_get_contents(path, &contents, NULL, NULL));
	return until_test_ends(contents);
}
