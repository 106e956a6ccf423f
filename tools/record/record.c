#include "tools/record/record.h"

#include <sys/wait.h>

#include "core/base/error.h"
#include "tools/cli/outcome.h"
#include "tools/record/follow.h"
#include "tools/record/program.h"

enum {
	EXIT_SIGNAL_BASE = 128,
};

struct options {
	char *output, *sysroot;
	gboolean emulate;
	char **command;
};

static bool parse_options(struct options *options, int argc, char **argv, GError **error)
{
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
	return true;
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

static void warn_of_unfollowed(const struct ring *ring, enum ending ending, GPtrArray *warnings)
{
	unsigned threads = ring->other_threads, forks = ring->forks;
	if (threads)
		warn(warnings,
		     "only the first thread was recorded, not the %u that "
		     "it started. Run the work on the first thread to profile it.",
		     threads);
	if (forks)
		warn(warnings,
		     "%u child process%s not recorded. Record a child's "
		     "program directly to profile it.",
		     forks, forks == 1 ? " was" : "es were");
	if (ending == ENDING_EXEC)
		warn(warnings, "the recording ends where the program called exec. Record the "
			       "new program directly to profile it.");
}

/* As a shell reports it. */
static int exit_status_of(int wait_status)
{
	return WIFSIGNALED(wait_status) ? EXIT_SIGNAL_BASE + WTERMSIG(wait_status)
					: WEXITSTATUS(wait_status);
}

static bool record_emulated(const struct options *options, int *status, GPtrArray *warnings,
			    GError **error)
{
	g_auto(Program) program = {0};
	if (!program_find(&program, options->command[0], options->sysroot, error))
		return false;
	g_autoptr(Tracer) tracer = tracer_new(options->output, program.architecture, error);
	if (!tracer)
		return false;
	__attribute__((cleanup(emulator_clear))) struct emulator emulator = {0};
	if (!emulator_start(&emulator, &program, options->command, error))
		return false;
	if (!emulator_peek(&emulator, 0))
		return fail(error, ERROR_EMPTY,
			    "QEMU ended before it ran any of %s. See its message above; the plugin "
			    "is written for QEMU 7.2.",
			    program.path);

	g_autofree char *name = g_path_get_basename(program.path);
	tracer_exec(tracer, emulator.pid, name);
	enum ending ending = follow_thread(&emulator, tracer);
	if (!tracer_finish(tracer, error))
		return false;
	warn_of_unfollowed(emulator.ring, ending, warnings);
	*status = exit_status_of(emulator.wait_status);
	return true;
}

int record_main(int argc, char **argv)
{
	struct options options = {0};
	g_autoptr(GError) error = NULL;
	g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
	int program_status = 0;
	if (parse_options(&options, argc, argv, &error)) {
		if (options.emulate)
			record_emulated(&options, &program_status, warnings, &error);
		else
			refuse_hardware(&options, &error);
	}
	g_free(options.output);
	g_free(options.sysroot);
	g_strfreev(options.command);
	return report_outcome(warnings, error) ?: program_status;
}
