#include "tools/record/record.h"

#include "core/base/error.h"
#include "tools/cli/outcome.h"
#include "tools/record/emulator.h"
#include "tools/record/program.h"

struct options {
	char *output, *sysroot;
	gboolean emulate;
	struct strobing strobing;
	char **command;
};

static bool parse_options(struct options *options, int argc, char **argv, GError **error)
{
	g_autofree char *strobe = NULL;
	const GOptionEntry entries[] = {
		{"output", 'o', 0, G_OPTION_ARG_FILENAME, &options->output,
		 "Where to write the recording (perf.data)", "OUT"},
		{"emulate", 0, 0, G_OPTION_ARG_NONE, &options->emulate,
		 "Run an AArch64 or x86-64 program under QEMU, and record what a trace unit would",
		 NULL},
		{"sysroot", 0, 0, G_OPTION_ARG_FILENAME, &options->sysroot,
		 "The root of its libraries ($QEMU_LD_PREFIX, else /usr/aarch64-linux-gnu or, for "
		 "x86-64, /)",
		 "DIR"},
		{"strobe", 0, 0, G_OPTION_ARG_STRING, &strobe,
		 "Under QEMU, trace only WINDOW instructions in every PERIOD", "WINDOW/PERIOD"},
		{G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options->command, NULL,
		 NULL},
		G_OPTION_ENTRY_NULL,
	};
	g_autoptr(GOptionContext) context = g_option_context_new("-- PROGRAM [ARGUMENT...]");
	g_option_context_set_summary(context, "Record a program's branch trace.");
	g_option_context_set_strict_posix(context, true);
	g_option_context_add_main_entries(context, entries, NULL);
	if (!g_option_context_parse(context, &argc, &argv, error))
		return false;
	if (!options->command)
		return fail(error, ERROR_USAGE, "no program to record");
	if (!g_strcmp0(options->output, "-"))
		return fail(error, ERROR_USAGE,
			    "standard output is the program's, so -o must name a file");

	if (!options->output)
		options->output = g_strdup("perf.data");
	if (!options->sysroot)
		options->sysroot = g_strdup(g_getenv("QEMU_LD_PREFIX"));
	return !strobe || strobing_parse(&options->strobing, strobe, error);
}

static void append_word(GString *line, const char *word)
{
	bool is_plain = g_regex_match_simple("^[\\w./=:,+-]+\\z", word, G_REGEX_RAW, 0);
	g_autofree char *quoted = g_shell_quote(word);
	g_string_append_printf(line, " %s", is_plain ? word : quoted);
}

static void refuse_hardware(const struct options *options, GError **error)
{
	/* A script, or a program that is not here, is taken to be for this machine. */
	g_auto(Program) program = {0};
	program_find(&program, options->command[0], NULL, NULL);
	const struct protocol *protocol =
		(program.architecture ?: architecture_of_host())->protocol;

	g_autoptr(GString) line = g_string_new(NULL);
	g_string_printf(line, "perf record -e %s//u -o", protocol->pmu);
	append_word(line, options->output);
	append_word(line, "--");
	for (char **word = options->command; *word; word++)
		append_word(line, *word);
	g_set_error(error, ERROR_DOMAIN, ERROR_UNSUPPORTED,
		    "record does not drive trace hardware. Add --emulate to run the program "
		    "under QEMU, or on a machine with %s run:\n  %s",
		    protocol->name, line->str);
}

static bool emulate(const struct options *options, int *status, GPtrArray *warnings, GError **error)
{
	g_auto(Program) program = {0};
	const struct emulation emulation = {&program, options->command, options->output,
					    options->strobing};
	return program_find(&program, options->command[0], options->sysroot, error) &&
	       record_emulated(&emulation, status, warnings, error);
}

int record_main(int argc, char **argv)
{
	struct options options = {0};
	g_autoptr(GError) error = NULL;
	g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
	int program_status = 0;
	if (parse_options(&options, argc, argv, &error)) {
		if (options.emulate)
			emulate(&options, &program_status, warnings, &error);
		else
			refuse_hardware(&options, &error);
	}
	g_free(options.output);
	g_free(options.sysroot);
	g_strfreev(options.command);
	return report_outcome(warnings, error) ?: program_status;
}
