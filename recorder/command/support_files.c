#include "recorder/command/support_files.h"

#include <stdlib.h>

#include "core/base/error.h"

char *tool_folder(GError **error)
{
	g_autofree char *self = g_file_read_link("/proc/self/exe", error);
	if (!self)
		return NULL;
	g_autofree char *folder = g_path_get_dirname(self);
	g_autofree char *installed = realpath(BINDIR, NULL);
	return g_strdup(g_strcmp0(folder, installed) ? folder : BINDIR);
}

char *find_support_file(const char *name, GError **error)
{
	g_autofree char *folder = tool_folder(error);
	if (!folder)
		return NULL;
	g_autofree char *built = g_build_filename(folder, "..", "recorder", name, NULL);
	if (g_file_test(built, G_FILE_TEST_EXISTS))
		return g_steal_pointer(&built);
	g_autofree char *support_dir = g_canonicalize_filename(SUPPORT_DIR_FROM_BINDIR, folder);
	g_autofree char *installed = g_build_filename(support_dir, name, NULL);
	if (g_file_test(installed, G_FILE_TEST_EXISTS))
		return g_steal_pointer(&installed);
	g_set_error(error, ERROR_DOMAIN, ERROR_UNSUPPORTED,
		    "%s is missing; install trace2prof with `meson install`", installed);
	return NULL;
}
