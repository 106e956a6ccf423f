/* trace2prof record: runs a program under perf or under QEMU. */
#include "core/base/error.h"
#include "exporter/output/overwrite.h"
#include "tools/cli/commands.h"
#include "tools/cli/outcome.h"
#include "tools/record/emulator.h"
#include "tools/record/native.h"
#include "tools/record/program.h"

static bool complete_request(struct request *request, const char *source, const char *strobe,
			     GError **error)
{
	if (!request->command)
		return fail(error, ERROR_USAGE, "no program to record");
	if (!g_strcmp0(request->output, "-"))
		return fail(error, ERROR_USAGE,
			    "standard output is the program's, so -o must name a file");
	if (source && request->emulate)
		return fail(
			error, ERROR_USAGE,
			"--source chooses among this machine's sources, so it excludes --emulate");
	if (!request->output)
		request->output = g_strdup("perf.data");
	if (!request->sysroot)
		request->sysroot = g_strdup(g_getenv("QEMU_LD_PREFIX"));
	request->source = source ? perf_source_named(source, error) : NULL;
	return (!source || request->source) &&
	       output_may_replace(request->output, OUTPUT_RECORDING, error) &&
	       (!strobe || strobing_parse(&request->strobing, strobe, error));
}

static bool parse_request(struct request *request, int argc, char **argv, GError **error)
{
	g_autofree char *source = NULL, *strobe = NULL;
	const GOptionEntry entries[] = {
		{"output", 'o', 0, G_OPTION_ARG_FILENAME, &request->output,
		 "Where to write the recording (perf.data)", "OUT"},
		{"dry-run", 0, 0, G_OPTION_ARG_NONE, &request->dry_run,
		 "Print the perf or QEMU command, and run nothing", NULL},
		{"source", 0, 0, G_OPTION_ARG_STRING, &source,
		 "coresight, intel-pt, branches, spe or timer (the first that works)", "SOURCE"},
		{"emulate", 0, 0, G_OPTION_ARG_NONE, &request->emulate,
		 "Run an AArch64 or x86-64 program under QEMU, and record what a trace unit would",
		 NULL},
		{"sysroot", 0, 0, G_OPTION_ARG_FILENAME, &request->sysroot,
		 "Under QEMU, the root of its libraries ($QEMU_LD_PREFIX, else "
		 "/usr/aarch64-linux-gnu or, for x86-64, /)",
		 "DIR"},
		{"strobe", 0, 0, G_OPTION_ARG_STRING, &strobe,
		 "Under QEMU, trace only WINDOW instructions in every PERIOD", "WINDOW/PERIOD"},
		{G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &request->command, NULL,
		 NULL},
		G_OPTION_ENTRY_NULL,
	};
	g_autoptr(GOptionContext) context = g_option_context_new("-- PROGRAM [ARGUMENT...]");
	g_option_context_set_summary(
		context, "Record a program with perf, from the best source that this machine has.\n"
			 "A program for another architecture runs under QEMU.");
	g_option_context_set_strict_posix(context, true);
	g_option_context_add_main_entries(context, entries, NULL);
	return g_option_context_parse(context, &argc, &argv, error) &&
	       complete_request(request, source, strobe, error);
}

static bool record(const struct request *request, int *status, GPtrArray *warnings, GError **error)
{
	if (!request->emulate && !program_is_foreign(request->command[0]))
		return record_natively(request, status, warnings, error);
	if (request->source)
		return fail(error, ERROR_USAGE,
			    "%s is for another architecture, and only QEMU can record it, so leave "
			    "out --source",
			    request->command[0]);
	return record_emulated(request, status, warnings, error);
}

int record_main(int argc, char **argv)
{
	struct request request = {.tell = print_note};
	g_autoptr(GError) error = NULL;
	g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
	int program_status = 0;
	if (parse_request(&request, argc, argv, &error))
		record(&request, &program_status, warnings, &error);
	g_free(request.output);
	g_free(request.sysroot);
	g_strfreev(request.command);
	return report_outcome(warnings, error) ?: program_status;
}
