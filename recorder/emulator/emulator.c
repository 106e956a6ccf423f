#include "recorder/emulator/emulator.h"

#include "core/base/error.h"
#include "recorder/command/program.h"
#include "recorder/command/qemu.h"
#include "recorder/command/support_files.h"
#include "recorder/emulator/threads.h"

enum {
	NO_BOARD = -1
};

static char *plugin_option(const char *plugin, int api, int board_id)
{
	GString *option = g_string_new(plugin);
	g_string_replace(option, ",", ",,", 0);
	g_string_prepend(option, "file=");
	g_string_append_printf(option, ",api=%d", api);
	if (board_id != NO_BOARD)
		g_string_append_printf(option, ",board=%d", board_id);
	return g_string_free(option, false);
}

static GStrv qemu_command(const struct request *request, const struct program *program,
			  const struct qemu *qemu, int board_id, GError **error)
{
	g_autofree char *plugin = find_support_file(PLUGIN_FILE, error);
	if (!plugin)
		return NULL;
	g_autofree char *option = plugin_option(plugin, qemu->api, board_id);
	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
	g_strv_builder_add_many(builder, qemu->path, "-L", program->sysroot, "-plugin", option,
				"-0", request->command[0], "--", program->path, NULL);
	g_strv_builder_addv(builder, (const char **)request->command + 1);
	return g_strv_builder_end(builder);
}

static bool run(const struct request *request, const struct program *program,
		const struct qemu *emulator, int *status, GPtrArray *warnings, GError **error)
{
	g_auto(Reports) reports = {0};
	g_autoptr(TraceFile) file = trace_file_new(request->output, program->architecture,
						   request->strobing.period, error);
	if (!file || !reports_open(&reports, error))
		return false;
	g_auto(GStrv) command = qemu_command(request, program, emulator, reports.board_id, error);
	struct child qemu;
	if (!command || !reports_find_vdso(&reports, program->architecture, error) ||
	    !child_start(&qemu, command, STOP_BY_SAME_SIGNAL, error))
		return false;

	g_autofree char *name = g_path_get_basename(program->path);
	const struct following following = {&reports, file, request->strobing, name};
	g_auto(Unfollowed) unfollowed = {0};
	if (!follow_threads(&following, &qemu, &unfollowed))
		return fail(
			error, ERROR_EMPTY,
			"QEMU ended before it ran any of %s; see its message above, and note that "
			"the plugin knows QEMU 7.2 to 11.1",
			program->path);
	trace_file_note_unrecorded(file, qemu.pid, unfollowed_count(&unfollowed));
	if (!trace_file_finish(file, error))
		return false;
	unfollowed_warn(&unfollowed, warnings);
	*status = qemu.status;
	return true;
}

bool record_emulated(const struct request *request, int *status, GPtrArray *warnings,
		     GError **error)
{
	g_auto(Program) program = {0};
	if (!program_find(&program, request->command[0], request->sysroot, error))
		return false;
	if (!request->emulate) {
		g_autofree char *note =
			g_strdup_printf("recording under QEMU, as %s is a program for %s",
					request->command[0], program.architecture->name);
		request->tell(note);
	}
	g_auto(Qemu) qemu = {0};
	bool is_found = qemu_find(&qemu, program.architecture, request->dry_run ? NULL : error);
	if (!request->dry_run)
		return is_found && run(request, &program, &qemu, status, warnings, error);
	g_auto(GStrv) command = qemu_command(request, &program, &qemu, NO_BOARD, error);
	return command && print_command(command, error);
}
