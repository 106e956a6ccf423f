#include "recorder/emulator/launch.h"

#include "recorder/command/support_files.h"

static void add_option(GString *options, const char *name, const char *value)
{
	g_autoptr(GString) escaped = g_string_new(value);
	g_string_replace(escaped, ",", ",,", 0);
	g_string_append_printf(options, "%s%s=%s", options->len ? "," : "", name, escaped->str);
}

/*
 * QEMU's own loader would obey such a variable too, so it goes into an option, where it cannot have
 * a comma. All others stay out of the command line, which any user can read.
 */
static bool is_for_loader(const char *variable)
{
	return g_str_has_prefix(variable, "LD_") && strchr(variable, '=') && !strchr(variable, ',');
}

/* Each -E goes in front of the rest. */
static GStrv pass_environment(GStrvBuilder *command, const struct qemu *qemu, char **environment)
{
	g_autoptr(GStrvBuilder) kept = g_strv_builder_new();
	size_t count = g_strv_length(environment);
	for (size_t i = 0; i < count; i++) {
		const char *backward = environment[count - 1 - i];
		const char *next = qemu->reverses_environment ? backward : environment[i];
		if (is_for_loader(backward))
			g_strv_builder_add_many(command, "-E", backward, NULL);
		if (!is_for_loader(next))
			g_strv_builder_add(kept, next);
	}
	return g_strv_builder_end(kept);
}

bool launch_prepare(struct exec_call *launch, const struct qemu *qemu,
		    const struct executable *executable, char **environment,
		    const struct segments *segments, GError **error)
{
	g_autofree char *plugin = find_support_file(PLUGIN_FILE, error);
	if (!plugin)
		return false;
	g_autoptr(GString) options = g_string_new(NULL);
	add_option(options, "file", plugin);
	g_string_append_printf(options, ",api=%d", qemu->api);
	if (segments) {
		g_string_append_printf(options, ",board=%d,mailbox=%d", segments->board,
				       segments->mailbox);
		add_option(options, "name", executable->name);
	}
	g_autofree char *sysroot = g_canonicalize_filename(executable->sysroot, NULL);
	g_autoptr(GStrvBuilder) command = g_strv_builder_new();
	g_strv_builder_add_many(command, qemu->path, "-L", sysroot, "-plugin", options->str, NULL);
	launch->environment = pass_environment(command, qemu, environment);
	g_strv_builder_add_many(command, "-0", *executable->arguments, "--", executable->path,
				NULL);
	g_strv_builder_addv(command, (const char **)executable->arguments + 1);
	launch->arguments = g_strv_builder_end(command);
	launch->path = g_strdup(qemu->path);
	return true;
}
