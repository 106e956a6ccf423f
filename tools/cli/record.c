/* trace2prof record: runs a program under perf or under QEMU. */
#include "recorder/recorder.h"
#include "tools/cli/command.h"
#include "tools/cli/counting.h"
#include "tools/cli/terminal.h"

static bool parse(struct record_options *options, char **format, int argc, char **argv,
		  GError **error)
{
	const GOptionEntry entries[] = {
		{"output", 'o', 0, G_OPTION_ARG_FILENAME, &options->output,
		 "Where to write the recording (perf.data)", "OUT"},
		{"format", 'f', 0, G_OPTION_ARG_STRING, format,
		 "Under QEMU, write this (to perf.counts) and keep no trace; see below", "FORMAT"},
		{"dry-run", 0, 0, G_OPTION_ARG_NONE, &options->dry_run,
		 "Print the perf or QEMU command, and run nothing", NULL},
		{"source", 0, 0, G_OPTION_ARG_STRING, &options->source,
		 "coresight, intel-pt, branches, spe or timer (the first that works)", "SOURCE"},
		{"pid", 'p', 0, G_OPTION_ARG_STRING, &options->pids,
		 "Record these running processes, until PROGRAM or they end", "PID,..."},
		{"duration", 0, 0, G_OPTION_ARG_STRING, &options->duration,
		 "Stop recording, and any PROGRAM, after this long", "SECONDS"},
		{"snapshot", 0, 0, G_OPTION_ARG_NONE, &options->snapshot,
		 "Keep only the newest trace, at each SIGUSR2 and at the end", NULL},
		{"mmap-pages", 'm', 0, G_OPTION_ARG_STRING, &options->buffers,
		 "perf's buffers per CPU, as in ,64M (what the limits allow)", "[DATA][,AUX]"},
		{"emulate", 0, 0, G_OPTION_ARG_NONE, &options->emulate,
		 "Run an AArch64 or x86-64 program under QEMU, and record what a trace unit would",
		 NULL},
		{"only", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options->only,
		 "Emulate only the programs whose name or path fits, and run the rest natively",
		 "PATTERN"},
		{"sysroot", 0, 0, G_OPTION_ARG_FILENAME, &options->sysroot,
		 "Under QEMU, the root of its libraries ($QEMU_LD_PREFIX, else "
		 "/usr/aarch64-linux-gnu or, for x86-64, /)",
		 "DIR"},
		{"strobe", 0, 0, G_OPTION_ARG_STRING, &options->strobe,
		 "Under QEMU, trace only WINDOW instructions in every PERIOD", "WINDOW/PERIOD"},
		{G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options->command, NULL,
		 NULL},
		G_OPTION_ENTRY_NULL,
	};
	g_autoptr(GOptionContext) context = g_option_context_new("-- PROGRAM [ARGUMENT...]");
	g_option_context_set_summary(
		context, "Record a program with perf, from the best source that this machine has.\n"
			 "A program for another architecture runs under QEMU.");
	g_option_context_set_description(
		context,
		"Formats:\n  counts      what `export -f counts` would make of the recording\n");
	g_option_context_set_strict_posix(context, true);
	g_option_context_add_main_entries(context, entries, NULL);
	if (!g_option_context_parse(context, &argc, &argv, error))
		return false;
	if (!*format || g_str_equal(*format, "counts"))
		return true;
	g_set_error(error, G_OPTION_ERROR, G_OPTION_ERROR_BAD_VALUE,
		    "record writes no format but counts; `trace2prof export` makes %s of those",
		    *format);
	return false;
}

int record_main(int argc, char **argv)
{
	struct record_options options = {.tell = print_note};
	g_autoptr(GError) error = NULL;
	g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
	int status = 0;
	g_autofree char *format = NULL;
	bool is_parsed = parse(&options, &format, argc, argv, &error);
	if (is_parsed && format)
		record_counts(&options, &status, warnings, &error);
	else if (is_parsed)
		record(&options, &status, warnings, &error);
	g_strfreev(options.command);
	g_strfreev(options.only);
	g_free(options.output);
	g_free(options.source);
	g_free(options.pids);
	g_free(options.duration);
	g_free(options.buffers);
	g_free(options.sysroot);
	g_free(options.strobe);
	for (size_t i = 0; i < warnings->len; i++)
		print_warning(g_ptr_array_index(warnings, i));
	return error ? print_failure(error->message, !is_parsed || record_error_is_usage(error))
		     : status;
}
