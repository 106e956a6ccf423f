#include "recorder/emulator/emulator.h"

#include "core/base/error.h"
#include "recorder/command/program.h"
#include "recorder/command/support_files.h"
#include "recorder/emulator/threads.h"

enum {
	NO_BOARD = -1
};

static char *plugin_option(const char *plugin, int board_id)
{
	GString *option = g_string_new(plugin);
	g_string_replace(option, ",", ",,", 0);
	g_string_prepend(option, "file=");
	if (board_id != NO_BOARD)
		g_string_append_printf(option, ",board=%d", board_id);
	return g_string_free(option, false);
}

static GStrv qemu_command(const struct request *request, const struct program *program,
			  int board_id, GError **error)
{
	g_autofree char *plugin = find_support_file(PLUGIN_FILE, error);
	if (!plugin)
		return NULL;
	g_autofree char *option = plugin_option(plugin, board_id);
	g_autofree char *qemu = g_strconcat("qemu-", program->architecture->name, NULL);
	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
	g_strv_builder_add_many(builder, qemu, "-L", program->sysroot, "-plugin", option, "-0",
				request->command[0], "--", program->path, NULL);
	g_strv_builder_addv(builder, (const char **)request->command + 1);
	return g_strv_builder_end(builder);
}

static bool start_qemu(struct child *qemu, char **command, GError **error)
{
	g_autoptr(GError) cause = NULL;
	return child_start(qemu, command, STOP_BY_SAME_SIGNAL, &cause) ||
	       fail(error, ERROR_UNSUPPORTED, "cannot run %s: %s; install the package qemu-user",
		    command[0], cause->message);
}

static bool run(const struct request *request, const struct program *program, int *status,
		GPtrArray *warnings, GError **error)
{
	g_auto(Reports) reports = {0};
	g_autoptr(TraceFile) file = trace_file_new(request->output, program->architecture,
						   request->strobing.period, error);
	if (!file || !reports_open(&reports, error))
		return false;
	g_auto(GStrv) command = qemu_command(request, program, reports.board_id, error);
	struct child qemu;
	if (!command || !reports_find_vdso(&reports, program->architecture, error) ||
	    !start_qemu(&qemu, command, error))
		return false;

	g_autofree char *name = g_path_get_basename(program->path);
	const struct following following = {&reports, file, request->strobing, name};
	g_auto(Unfollowed) unfollowed = {0};
	if (!follow_threads(&following, &qemu, &unfollowed))
		return fail(
			error, ERROR_EMPTY,
			"QEMU ended before it ran any of %s; see its message above, and note that "
			"the plugin is written for QEMU 7.2",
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
	if (!request->dry_run)
		return run(request, &program, status, warnings, error);
	g_auto(GStrv) command = qemu_command(request, &program, NO_BOARD, error);
	return command && print_command(command, error);
}
