#include "tools/record/emulator.h"

#include "core/base/error.h"
#include "tools/record/threads.h"

/* The plugin is beside us in the build tree, and in the library folder once installed. */
static char *find_plugin(GError **error)
{
	g_autofree char *self = g_file_read_link("/proc/self/exe", error);
	if (!self)
		return NULL;
	g_autofree char *folder = g_path_get_dirname(self);
	const char *places[] = {"record/" PLUGIN_NAME, PLUGIN_DIR_FROM_BINDIR "/" PLUGIN_NAME};
	for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
		g_autofree char *path = g_build_filename(folder, places[i], NULL);
		if (g_file_test(path, G_FILE_TEST_EXISTS))
			return g_steal_pointer(&path);
	}
	g_set_error(error, ERROR_DOMAIN, ERROR_UNSUPPORTED,
		    "the QEMU plugin %s/%s is missing. Install trace2prof with `meson install`.",
		    folder, places[1]);
	return NULL;
}

static char *plugin_option(const char *plugin, int board_id)
{
	GString *option = g_string_new(plugin);
	g_string_replace(option, ",", ",,", 0);
	g_string_prepend(option, "file=");
	g_string_append_printf(option, ",board=%d", board_id);
	return g_string_free(option, false);
}

static bool start_qemu(struct child *child, const struct emulation *emulation, int board_id,
		       GError **error)
{
	const struct program *program = emulation->program;
	g_autofree char *plugin = find_plugin(error);
	if (!plugin)
		return false;
	g_autofree char *option = plugin_option(plugin, board_id);

	g_autofree char *qemu = g_strconcat("qemu-", program->architecture->name, NULL);
	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
	g_strv_builder_add_many(builder, qemu, "-L", program->sysroot, "-plugin", option, "-0",
				emulation->command[0], "--", program->path, NULL);
	g_strv_builder_addv(builder, (const char **)emulation->command + 1);
	g_auto(GStrv) command = g_strv_builder_end(builder);

	g_autoptr(GError) cause = NULL;
	return child_start(child, command, &cause) ||
	       fail(error, ERROR_UNSUPPORTED, "cannot run %s: %s. Install the package qemu-user.",
		    qemu, cause->message);
}

bool record_emulated(const struct emulation *emulation, int *status, GPtrArray *warnings,
		     GError **error)
{
	const struct program *program = emulation->program;
	g_auto(Reports) reports = {0};
	g_autoptr(TraceFile) file = trace_file_new(emulation->output, program->architecture, error);
	struct child qemu;
	if (!file || !reports_open(&reports, error) ||
	    !start_qemu(&qemu, emulation, reports.board_id, error))
		return false;

	g_autofree char *name = g_path_get_basename(program->path);
	const struct following following = {&reports, file, emulation->strobing, name};
	g_auto(Unfollowed) unfollowed = {0};
	if (!follow_threads(&following, &qemu, &unfollowed))
		return fail(error, ERROR_EMPTY,
			    "QEMU ended before it ran any of %s. See its message above; the plugin "
			    "is written for QEMU 7.2.",
			    program->path);
	if (!trace_file_finish(file, error))
		return false;
	unfollowed_warn(&unfollowed, warnings);
	*status = qemu.status;
	return true;
}
