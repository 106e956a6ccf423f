#include "tools/record/native.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "core/base/cursor.h"
#include "core/base/error.h"
#include "exporter/perf_writer.h"
#include "tools/record/child.h"
#include "tools/record/program.h"

#define NO_PERF                                                                                  \
	"perf is not on the PATH; install it (Debian: linux-perf, Ubuntu: linux-tools-generic, " \
	"Fedora: perf), or add --emulate, which needs only QEMU"

enum {
	/* Above this, Debian's and Ubuntu's kernels keep all events from unprivileged users. */
	HIGHEST_USABLE_PARANOID = 2,
	DATA_SIZE_OFFSET = 48, /* in the header of perf.data */
};

struct choice {
	const char *title, *flags; /* NULL if no source works */
	GString *reasons;	   /* a line for each source that was passed over */
	bool was_forbidden;	   /* the last that perf tried */
};

/* Watching for BPF programs would add a second to every run. */
static GStrv perf_command(const char *flags, const char *build_ids, const char *output,
			  char *const *command)
{
	g_auto(GStrv) words = g_strsplit(flags, " ", 0);
	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
	g_strv_builder_add_many(builder, "perf", "record", NULL);
	g_strv_builder_addv(builder, (const char **)words);
	g_strv_builder_add_many(builder, "--no-bpf-event", build_ids, "-o", output, "--", NULL);
	g_strv_builder_addv(builder, (const char **)command);
	return g_strv_builder_end(builder);
}

/* perf heads its message with "Error:", and goes on with advice of its own. */
static char *gist_of(const char *complaint)
{
	g_auto(GStrv) lines = g_strsplit(complaint, "\n", 0);
	for (char **line = lines; *line; line++)
		if (*g_strstrip(*line) && !g_str_has_suffix(*line, ":"))
			return g_strdup(*line);
	return g_strdup("it gave no reason");
}

/*
 * Only perf knows what it and the kernel will accept, and once the program runs, perf's failure
 * looks like the program's. Returns its complaint, or NULL.
 */
static char *try_out(const char *flags)
{
	g_auto(GStrv) command =
		perf_command(flags, "--no-buildid", "/dev/null", (char *[]){"true", NULL});
	g_autofree char *complaint = NULL;
	g_autoptr(GError) error = NULL;
	int status;
	signal(SIGCHLD, SIG_DFL); /* if it is ignored, there is no status */
	if (!g_spawn_sync(NULL, command, NULL, G_SPAWN_SEARCH_PATH | G_SPAWN_STDOUT_TO_DEV_NULL,
			  NULL, NULL, NULL, &complaint, &status, &error))
		return g_strdup(error->message);
	return status ? g_steal_pointer(&complaint) : NULL;
}

static void consider(struct choice *choice, const struct perf_source *source, bool may_run_perf)
{
	const struct offer offer = source->find();
	g_autofree char *complaint = NULL;
	for (const char *const *flags = offer.flags; *flags; flags++) {
		g_free(complaint);
		complaint = may_run_perf ? try_out(*flags) : NULL;
		if (!complaint) {
			choice->title = offer.title;
			choice->flags = *flags;
			return;
		}
	}
	g_autofree char *gist = complaint ? gist_of(complaint) : NULL;
	g_string_append_printf(choice->reasons, "\n  %s: %s%s", source->name,
			       gist ? "perf failed: " : "", gist ?: offer.obstacle);
	choice->was_forbidden = complaint && strstr(complaint, "perf_event_paranoid");
}

static bool refuse(const struct choice *choice, GError **error)
{
	int paranoid = perf_event_paranoid();
	if (choice->was_forbidden && paranoid > HIGHEST_USABLE_PARANOID)
		return fail(
			error, ERROR_UNSUPPORTED,
			"kernel.perf_event_paranoid is %d, which forbids perf to this user; run "
			"`sudo sysctl kernel.perf_event_paranoid=%d`, or add --emulate, which "
			"needs no permission",
			paranoid, HIGHEST_USABLE_PARANOID);
	if (choice->was_forbidden)
		return fail(error, ERROR_UNSUPPORTED,
			    "the kernel forbids perf to record, with kernel.perf_event_paranoid at "
			    "%d; give the user or the container the capability PERFMON, or add "
			    "--emulate, which needs no permission",
			    paranoid);
	return fail(error, ERROR_UNSUPPORTED,
		    "no source is usable; leave out any --source, or add --emulate, which needs "
		    "neither perf nor hardware:%s",
		    choice->reasons->str);
}

/* Returns its flags, or NULL. */
static const char *choose_source(const struct request *request, GError **error)
{
	g_autoptr(GString) reasons = g_string_new(NULL);
	struct choice choice = {.reasons = reasons};
	for (const struct perf_source *source = perf_sources; source->key && !choice.flags;
	     source++)
		if (!request->source || request->source == source)
			consider(&choice, source, !request->dry_run);
	if (choice.flags)
		fprintf(stderr, "trace2prof: recording %s%s%s\n", choice.title,
			reasons->len ? ", as no better source is usable:" : "", reasons->str);
	else
		refuse(&choice, error);
	return choice.flags;
}

static bool check_output(const char *path, GError **error)
{
	g_autofree char *folder = g_path_get_dirname(path);
	bool exists = g_file_test(path, G_FILE_TEST_EXISTS);
	const char *cause = exists && !g_file_test(path, G_FILE_TEST_IS_REGULAR)
				    ? "it is not a regular file"
			    : access(folder, W_OK | X_OK) ? g_strerror(errno)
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
	if (!child_start(&perf, command, STOP_BY_SIGTERM, error))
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
	if (!request->dry_run) {
		g_autofree char *program = program_path(request->command[0], error);
		if (!program || !check_output(request->output, error))
			return false;
		if (!perf)
			return fail(error, ERROR_UNSUPPORTED, NO_PERF);
	}
	const char *flags = choose_source(request, error);
	if (!flags)
		return false;
	/* By itself, perf omits the build id of a binary that only stacks pass through. */
	g_auto(GStrv) command =
		perf_command(flags, "--buildid-all", request->output, request->command);
	return request->dry_run ? print_command(command, error)
				: run_perf(command, request->output, status, error);
}
