#include "recorder/perf/native.h"

#include <errno.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/base/error.h"
#include "core/output/destination.h"
#include "core/output/draft.h"
#include "recorder/command/build_id_cache.h"
#include "recorder/command/child.h"
#include "recorder/command/program.h"
#include "recorder/perf/choice.h"
#include "recorder/perf/completion.h"

#define NO_PERF                                                                                  \
	"perf is not on the PATH; install it (Debian: linux-perf, Ubuntu: linux-tools-generic, " \
	"Fedora: perf), or add --emulate, which needs only QEMU"

enum {
	POLL_MICROSECONDS = 10000
};

static volatile sig_atomic_t perf_pid;

static bool cannot_write(const char *path, const char *cause, GError **error)
{
	return fail(error, ERROR_OUTPUT, "cannot write %s: %s; choose another output with -o", path,
		    cause);
}

static bool check_output(const char *path, GError **error)
{
	if (destination_is_stream(path))
		return cannot_write(path, "it is not a regular file", error);
	return draft_is_possible(path) || cannot_write(path, g_strerror(errno), error);
}

static bool check_processes(const char *pids, GError **error)
{
	g_auto(GStrv) each = g_strsplit(pids ?: "", ",", 0);
	for (char **pid = each; *pid; pid++)
		if (kill(g_ascii_strtoll(*pid, NULL, 10), 0) && errno == ESRCH)
			return fail(error, ERROR_INPUT,
				    "there is no process %s; find its id with `pgrep NAME`", *pid);
	return true;
}

static void ask_for_snapshot(int number)
{
	if (perf_pid)
		kill(perf_pid, number);
}

static bool has_begun(const char *output)
{
	struct stat file;
	return !stat(output, &file) && file.st_size;
}

/* Returns whether the time ran out. SIGTERM makes perf stop the program and finish the file. */
static bool wait_at_most(struct child *perf, double seconds, const char *output)
{
	for (int64_t start = 0; seconds; g_usleep(POLL_MICROSECONDS)) {
		if (child_has_ended(perf))
			return false;
		if (!start && has_begun(output))
			start = g_get_monotonic_time();
		if (start && g_get_monotonic_time() - start >= seconds * G_USEC_PER_SEC) {
			kill(perf->pid, SIGTERM);
			break;
		}
	}
	child_wait(perf);
	return seconds;
}

/* Running processes are recorded for as long as `sleep` lasts. */
static GStrv command_for(const struct request *request, const struct perf_options *options,
			 const struct plan *plan, const char *output)
{
	char seconds[G_ASCII_DTOSTR_BUF_SIZE];
	g_ascii_formatd(seconds, sizeof(seconds), "%.15g", options->seconds);
	char *sleep[] = {"sleep", seconds, NULL};
	return perf_command(plan, options, output,
			    request->command
				    ?: options->seconds ? sleep
							: NULL);
}

static bool run_perf(const struct request *request, const struct perf_options *options,
		     const struct plan *plan, const char *output, int *status, GError **error)
{
	g_auto(GStrv) command = command_for(request, options, plan, output);
	struct child perf;
	if (!child_start(&perf, command, error))
		return false;
	perf_pid = perf.pid;
	if (options->snapshot) {
		signal(SIGUSR2, ask_for_snapshot);
		g_autofree char *note = g_strdup_printf(
			"the newest trace is kept at the end, and at each `kill -USR2 %d`",
			getpid());
		request->tell(note);
	}
	bool was_stopped = wait_at_most(&perf, request->command ? options->seconds : 0, output);
	perf_pid = 0;
	*status = was_stopped && perf.status == 128 + SIGTERM ? 0 : perf.status;
	return true;
}

/* As perf would, it keeps an earlier recording as OUT.old, and the new one from other users. */
static bool publish(struct draft *draft)
{
	g_autofree char *old = g_strconcat(draft->path, ".old", NULL);
	fchmod(fileno(draft->file), S_IRUSR | S_IWUSR);
	if (!reach_disk(draft->file))
		return false;
	rename(draft->path, old);
	return draft_publish(draft);
}

/* perf writes to a draft, so that another run on the same output has a file of its own. */
static bool record_into(struct draft *draft, const struct request *request,
			const struct perf_options *options, const struct plan *plan, int *status,
			GError **error)
{
	g_autofree char *self = g_file_read_link("/proc/self", NULL);
	g_autofree char *path =
		draft->is_hidden ? g_strdup(draft->hidden_path)
				 : g_strdup_printf("/proc/%s/fd/%d", self, fileno(draft->file));
	if (!run_perf(request, options, plan, path, status, error))
		return false;
	if (!recording_is_finished(path))
		return fail(error, ERROR_OUTPUT,
			    "perf ended with status %d before it finished %s; see its message "
			    "above, and record again",
			    *status, request->output);
	if (!request->command)
		*status = 0;
	if ((plan->has_mapped_ids && !recording_complete(path)) || !publish(draft))
		return cannot_write(request->output, g_strerror(errno), error);
	g_autofree char *note = g_strconcat("the recording is ", request->output, NULL);
	request->tell(note);
	return true;
}

/* The program may replace its own file before the recording is complete. */
static void keep_program(const char *path)
{
	const struct build_id id = file_build_id(path);
	g_autofree char *real = realpath(path, NULL);
	if (real)
		build_id_cache_add(real, real, &id);
}

bool record_natively(const struct request *request, const struct perf_options *options, int *status,
		     GPtrArray *warnings, GError **error)
{
	g_autofree char *perf = g_find_program_in_path("perf");
	if (request->dry_run && !perf)
		warn(warnings, NO_PERF);
	if (request->strobing.period)
		warn(warnings, "--strobe applies only under QEMU; add --emulate, or for a small "
			       "recording choose samples with --source");
	g_autofree char *program = NULL;
	if (!request->dry_run) {
		program = request->command ? program_path(request->command[0], error) : NULL;
		if (request->command && !program)
			return false;
		if (!check_processes(options->pids, error) || !check_output(request->output, error))
			return false;
		if (!perf)
			return fail(error, ERROR_UNSUPPORTED, NO_PERF);
	}
	struct plan plan;
	if (!choose_plan(&plan, request, options, error))
		return false;
	if (request->dry_run) {
		g_auto(GStrv) command = command_for(request, options, &plan, request->output);
		return print_command(command, error);
	}
	if (program && plan.has_mapped_ids && !options->pids)
		keep_program(program);
	struct draft draft;
	bool is_recorded = draft_open(&draft, request->output)
				   ? record_into(&draft, request, options, &plan, status, error)
				   : cannot_write(request->output, g_strerror(errno), error);
	draft_clear(&draft);
	return is_recorded;
}
