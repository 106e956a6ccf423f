#include "recorder/command/qemu.h"

#include <signal.h>

#include "core/base/error.h"
#include "recorder/command/support_files.h"

/* The oldest version of the plugin interface that QEMU accepts from a release on, newest first. */
static const struct {
	const char *release;
	int api;
} interfaces[] = {{"11.1", 7}, {"9.0", 2}, {"7.2", 1}};

/* Returns 0 if it is too old or loads no plugins, and then says which. */
static int api_of(const char *path, bool *reverses_environment, const char **fault)
{
	/* It rejects an unknown option before it prints its version. */
	const char *command[] = {path, "-plugin", "none", "-version", NULL};
	g_autofree char *said = NULL;
	signal(SIGCHLD, SIG_DFL); /* GLib complains if it is ignored */
	bool has_run = g_spawn_sync(NULL, (char **)command, NULL, G_SPAWN_STDERR_TO_DEV_NULL, NULL,
				    NULL, &said, NULL, NULL, NULL);
	const char *release = has_run ? strstr(said, " version ") : NULL;
	*reverses_environment = release && strverscmp(release + strlen(" version "), "8.1") < 0;
	for (size_t i = 0; release && i < G_N_ELEMENTS(interfaces); i++)
		if (strverscmp(release + strlen(" version "), interfaces[i].release) >= 0)
			return interfaces[i].api;
	*fault = !has_run  ? "cannot be run"
		 : release ? "is older than 7.2"
			   : "was built without plugins";
	return 0;
}

static bool refuse(const char *name, const char *problem, GError **error)
{
	g_autofree char *script = find_support_file(QEMU_BUILDER_FILE, error);
	if (!script)
		return false;
	g_autofree char *quoted = g_shell_quote(script);
	return fail(error, ERROR_UNSUPPORTED,
		    "%s, and recording needs a %s with plugins, of release 7.2 or later:\n"
		    "  on Debian 12, install the package qemu-user\n"
		    "  on Debian 13 or later, run: sudo %s /usr/local/bin\n"
		    "  elsewhere, build QEMU with --enable-plugins, and put it on the PATH",
		    problem ?: "QEMU is not on the PATH", name, quoted);
}

bool qemu_find(struct qemu *qemu, const struct architecture *architecture, GError **error)
{
	g_autofree char *own_folder = tool_folder(NULL);
	g_autofree char *search = g_strjoin(":", g_getenv("PATH") ?: "/usr/bin", own_folder, NULL);
	g_auto(GStrv) folders = g_strsplit(search, ":", 0);
	/* The second is conda-forge's name for it. */
	const char *prefixes[] = {"qemu-", "qemu-execve-"};
	g_autofree char *problem = NULL;
	for (char **folder = folders; *folder; folder++) {
		for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++) {
			g_autofree char *name = g_strconcat(prefixes[i], architecture->name, NULL);
			g_autofree char *relative = g_build_filename(*folder, name, NULL);
			g_autofree char *path = g_canonicalize_filename(relative, NULL);
			if (!g_file_test(path, G_FILE_TEST_IS_EXECUTABLE))
				continue;
			const char *fault = NULL;
			qemu->api = api_of(path, &qemu->reverses_environment, &fault);
			if (qemu->api) {
				qemu->path = g_steal_pointer(&path);
				return true;
			}
			problem = problem ?: g_strjoin(" ", path, fault, NULL);
		}
	}
	qemu->path = g_strconcat(prefixes[0], architecture->name, NULL);
	return refuse(qemu->path, problem, error);
}
