#include "recorder/perf/choice.h"

#include <signal.h>

#include "core/base/error.h"

enum {
	/* Above this, Debian's and Ubuntu's kernels keep all events from unprivileged users. */
	HIGHEST_USABLE_PARANOID = 2,
};

struct choice {
	const char *title, *flags; /* NULL if no source works */
	GString *reasons;	   /* a line for each source that was passed over */
	bool was_forbidden;	   /* the last that perf tried */
};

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
static char *try_out(const char *flags, const char *build_ids)
{
	g_auto(GStrv) command =
		perf_command(flags, build_ids, "/dev/null", (char *[]){"true", NULL});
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
		complaint = may_run_perf ? try_out(*flags, "--no-buildid") : NULL;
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

const char *choose_source(const struct request *request, GError **error)
{
	g_autoptr(GString) reasons = g_string_new(NULL);
	struct choice choice = {.reasons = reasons};
	for (const struct perf_source *source = perf_sources; source->key && !choice.flags;
	     source++)
		if (!request->source || request->source == source)
			consider(&choice, source, !request->dry_run);
	if (!choice.flags) {
		refuse(&choice, error);
		return NULL;
	}
	g_autofree char *note = g_strconcat("recording ", choice.title,
					    reasons->len ? ", as no better source is usable:" : "",
					    reasons->str, NULL);
	request->tell(note);
	return choice.flags;
}

bool can_record_build_ids_in_mappings(const char *flags)
{
	g_autofree char *complaint = try_out(flags, "--buildid-mmap");
	return !complaint;
}
