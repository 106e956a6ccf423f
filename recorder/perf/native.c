#include "recorder/perf/native.h"

#include <errno.h>

#include "core/base/cursor.h"
#include "core/base/error.h"
#include "core/output/destination.h"
#include "core/output/draft.h"
#include "exporter/perf_data/writer.h"
#include "recorder/command/build_id_cache.h"
#include "recorder/command/child.h"
#include "recorder/command/program.h"
#include "recorder/perf/build_cache.h"
#include "recorder/perf/choice.h"

#define NO_PERF                                                                                  \
	"perf is not on the PATH; install it (Debian: linux-perf, Ubuntu: linux-tools-generic, " \
	"Fedora: perf), or add --emulate, which needs only QEMU"

enum {
	DATA_SIZE_OFFSET = 48, /* in the header of perf.data */
};

static bool check_output(const char *path, GError **error)
{
	const char *cause = destination_is_stream(path) ? "it is not a regular file"
			    : !draft_is_possible(path)	? g_strerror(errno)
							: NULL;
	return !cause || fail(error, ERROR_OUTPUT,
			      "cannot write %s: %s; choose another output with -o", path, cause);
}

/* perf fills in the size of the data last. */
static bool is_finished(const char *path)
{
	g_autoptr(GMappedFile) file = g_mapped_file_new(path, false, NULL);
	return file && g_mapped_file_get_length(file) >= PERF_FILE_HEADER_SIZE &&
	       load_u64((const uint8_t *)g_mapped_file_get_contents(file) + DATA_SIZE_OFFSET);
}

/* perf ends as the program does. SIGTERM makes it stop the program and finish the file. */
static bool run_perf(char **command, const char *output, int *status, GError **error)
{
	struct child perf;
	if (!child_start(&perf, command, error))
		return false;
	child_wait(&perf);
	*status = perf.status;
	return is_finished(output) ||
	       fail(error, ERROR_OUTPUT,
		    "perf ended with status %d before it finished %s; see its message above, and "
		    "record again",
		    perf.status, output);
}

bool record_natively(const struct request *request, int *status, GPtrArray *warnings,
		     GError **error)
{
	g_autofree char *perf = g_find_program_in_path("perf");
	if (request->dry_run && !perf)
		warn(warnings, NO_PERF);
	if (request->strobing.period)
		warn(warnings, "--strobe applies only under QEMU; add --emulate, or for a small "
			       "recording choose samples with --source");
	g_autofree char *program = NULL;
	if (!request->dry_run) {
		program = program_path(request->command[0], error);
		if (!program || !check_output(request->output, error))
			return false;
		if (!perf)
			return fail(error, ERROR_UNSUPPORTED, NO_PERF);
	}
	const char *flags = choose_source(request, error);
	if (!flags)
		return false;
	/*
	 * Otherwise perf reads build ids when it ends, from files that may have been rebuilt, and
	 * by itself omits that of a binary that only stacks pass through.
	 */
	bool has_mapped_ids = request->dry_run || can_record_build_ids_in_mappings(flags);
	g_auto(GStrv) command =
		perf_command(flags, has_mapped_ids ? "--buildid-mmap" : "--buildid-all",
			     request->output, request->command);
	if (request->dry_run)
		return print_command(command, error);
	const struct build_id id = file_build_id(program);
	g_autofree char *real = realpath(program, NULL);
	if (has_mapped_ids && real)
		build_id_cache_add(real, real, &id);
	return run_perf(command, request->output, status, error) &&
	       (!has_mapped_ids || build_cache_add_recorded(request->output, error));
}
