#include "recorder/emulator/launch.h"

#include "recorder/command/support_files.h"

static void add_option(GString *options, const char *name, const char *value)
{
	g_autoptr(GString) escaped = g_string_new(value);
	g_string_replace(escaped, ",", ",,", 0);
	g_string_append_printf(options, "%s%s=%s", options->len ? "," : "", name, escaped->str);
}

/* QEMU takes a list from this variable, and puts each item in front of the program's others. */
#define LIST_VARIABLE "QEMU_SET_ENV"

enum {
	MAX_VARIABLE_SIZE = 128 * 1024, /* Linux's */
};

static bool add_to_list(GString *list, const char *variable)
{
	if (!strchr(variable, '=') || strchr(variable, ',') ||
	    list->len + strlen(variable) + 1 >= MAX_VARIABLE_SIZE)
		return false;
	g_string_append_printf(list, "%c%s", list->len > strlen(LIST_VARIABLE) ? ',' : '=',
			       variable);
	return true;
}

/*
 * QEMU's own loader would obey LD_PRELOAD and its like, so those go into the list. So do the
 * variables before them, to keep the order, except for those that QEMU itself has to see.
 */
static GStrv pass_environment(GStrvBuilder *command, const struct qemu *qemu, char **environment)
{
	g_autoptr(GString) list = g_string_new(LIST_VARIABLE);
	GPtrArray *passed = g_ptr_array_new();
	bool is_listing = false;
	for (size_t i = g_strv_length(environment); i--;) {
		is_listing |= g_str_has_prefix(environment[i], "LD_");
		bool is_for_qemu = g_str_has_prefix(environment[i], "QEMU_");
		if (!is_listing || is_for_qemu || !add_to_list(list, environment[i]))
			g_ptr_array_insert(passed, qemu->reverses_environment ? -1 : 0,
					   g_strdup(environment[i]));
	}
	if (list->len > strlen(LIST_VARIABLE)) {
		g_ptr_array_insert(passed, 0, g_strdup(list->str));
		g_strv_builder_add_many(command, "-U", LIST_VARIABLE, NULL);
	}
	g_ptr_array_add(passed, NULL);
	return (GStrv)g_ptr_array_free(passed, false);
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
