#include "recorder/perf/choice.h"

#include <inttypes.h>
#include <signal.h>

#include "core/base/error.h"

enum {
	/* Above this, Debian's and Ubuntu's kernels keep all events from unprivileged users. */
	HIGHEST_USABLE_PARANOID = 2,
};

struct source_candidate {
	const struct perf_source *source;
	struct offer offer;
};

struct choice {
	const struct perf_options *options;
	bool may_run_perf;
	struct plan plan;
	char *complaint;  /* of perf's last trial, or NULL */
	GString *reasons; /* a line for each source that was passed over */
};

/* Watching for BPF programs would add a second to every run. */
static GStrv build_command(const struct plan *plan, const struct perf_options *options,
			   const char *build_ids, const char *output, char *const *command)
{
	g_auto(GStrv) words = g_strsplit(plan->flags, " ", 0);
	g_autofree char *sizes = buffers_text(plan->buffers);
	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
	g_strv_builder_add_many(builder, "perf", "record", NULL);
	g_strv_builder_addv(builder, (const char **)words);
	if (*sizes)
		g_strv_builder_add_many(builder, "-m", sizes, NULL);
	if (options->snapshot)
		g_strv_builder_add(builder, "--snapshot=e"); /* and one at the end */
	if (options->pids)
		g_strv_builder_add_many(builder, "-p", options->pids, NULL);
	g_strv_builder_add_many(builder, "--no-bpf-event", build_ids, "-o", output, NULL);
	if (command) {
		g_strv_builder_add(builder, "--");
		g_strv_builder_addv(builder, (const char **)command);
	}
	return g_strv_builder_end(builder);
}

/*
 * Without --buildid-mmap, which takes perf and Linux 5.12, perf reads build ids when it ends, from
 * files that may have been rebuilt.
 */
GStrv perf_command(const struct plan *plan, const struct perf_options *options, const char *output,
		   char *const *command)
{
	return build_command(plan, options,
			     plan->has_mapped_ids ? "--buildid-mmap" : "--buildid-all", output,
			     command);
}

/*
 * Only perf knows what it and the kernel will accept, and once the program runs, perf's failure
 * looks like the program's.
 */
static bool try_out(struct choice *choice, const char *build_ids)
{
	g_clear_pointer(&choice->complaint, g_free);
	if (!choice->may_run_perf)
		return true;
	g_auto(GStrv) command = build_command(&choice->plan, choice->options, build_ids,
					      "/dev/null", (char *[]){"true", NULL});
	g_autofree char *said = NULL;
	g_autoptr(GError) error = NULL;
	int status;
	signal(SIGCHLD, SIG_DFL); /* if it is ignored, there is no status */
	if (!g_spawn_sync(NULL, command, NULL, G_SPAWN_SEARCH_PATH | G_SPAWN_STDOUT_TO_DEV_NULL,
			  NULL, NULL, NULL, &said, &status, &error))
		choice->complaint = g_strdup(error->message);
	else if (status)
		choice->complaint = g_steal_pointer(&said);
	return !choice->complaint;
}

static bool complains_of(const struct choice *choice, const char *words)
{
	return choice->complaint && strstr(choice->complaint, words);
}

static bool lacks_memory(const struct choice *choice)
{
	return complains_of(choice, "error mapping pages") ||
	       complains_of(choice, "failed to mmap");
}

/* The user's other recordings may hold a part of the allowance, so perf's sizes come second. */
static bool try_flags(struct choice *choice, const char *flags, bool has_aux)
{
	struct buffers wanted = choice->options->buffers;
	choice->plan =
		(struct plan){flags, buffers_choose(wanted, has_aux, buffers_allowance()), 0};
	if (try_out(choice, "--no-buildid"))
		return true;
	choice->plan.buffers = buffers_choose(wanted, has_aux, 0);
	return lacks_memory(choice) && try_out(choice, "--no-buildid");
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

static void pass_over(struct choice *choice, const struct source_candidate *candidate,
		      const char *prefix, const char *reason)
{
	g_string_append_printf(choice->reasons, "\n  %s: %s%s", candidate->source->name, prefix,
			       reason);
}

static bool consider(struct choice *choice, const struct source_candidate *candidate)
{
	const struct offer *offer = &candidate->offer;
	bool has_aux = candidate->source->has_aux;
	if (offer->obstacle || (choice->options->snapshot && !has_aux)) {
		pass_over(choice, candidate, "", offer->obstacle ?: "it takes no snapshots");
		return false;
	}
	for (const char *const *flags = offer->flags; *flags; flags++)
		if (try_flags(choice, *flags, has_aux))
			return true;
	g_autofree char *gist = gist_of(choice->complaint);
	pass_over(choice, candidate, "perf failed: ", gist);
	return false;
}

/* A smaller source would not give the user the buffer that was asked for. */
static bool must_give_up(const struct choice *choice)
{
	const struct buffers *wanted = &choice->options->buffers;
	return lacks_memory(choice) && (wanted->data || wanted->aux);
}

/* A source that keeps only a part of the run waits until those that sample all of it have failed.
 */
static bool find_best(struct choice *choice, struct source_candidate *best)
{
	const struct perf_options *options = choice->options;
	struct source_candidate waiting = {0};
	for (const struct perf_source *source = perf_sources; source->key && !must_give_up(choice);
	     source++) {
		if (options->source && options->source != source)
			continue;
		*best = (struct source_candidate){source, source->find(options->snapshot)};
		if (best->offer.yields_to && !options->source) {
			waiting = *best;
			continue;
		}
		if (consider(choice, best)) {
			if (waiting.source)
				pass_over(choice, &waiting, "", waiting.offer.drawback);
			return true;
		}
		if (waiting.source && g_str_equal(waiting.offer.yields_to, source->key)) {
			*best = waiting;
			waiting.source = NULL;
			if (consider(choice, best))
				return true;
		}
	}
	return false;
}

static bool refuse_for_permission(const struct choice *choice, GError **error)
{
	int paranoid = kernel_setting("perf_event_paranoid");
	const char *pids = choice->options->pids;
	const char *or_emulate = pids ? "" : ", or add --emulate, which needs no permission";
	if (paranoid > HIGHEST_USABLE_PARANOID)
		return fail(
			error, ERROR_UNSUPPORTED,
			"kernel.perf_event_paranoid is %d, which forbids perf to this user; run "
			"`sudo sysctl kernel.perf_event_paranoid=%d`%s",
			paranoid, HIGHEST_USABLE_PARANOID, or_emulate);
	return fail(
		error, ERROR_UNSUPPORTED,
		"the kernel forbids perf to record, with kernel.perf_event_paranoid at %d; %sgive "
		"the user or the container the capability PERFMON%s",
		paranoid, pids ? "record as the owner of the process or with sudo, or " : "",
		or_emulate);
}

static bool refuse(const struct choice *choice, GError **error)
{
	if (lacks_memory(choice))
		return fail(
			error, ERROR_UNSUPPORTED,
			"the kernel refused perf its buffers, as this user's recordings may take "
			"about %" PRIu64
			" KiB per CPU; give -m less, raise `ulimit -l`, or record with sudo",
			buffers_allowance() / 1024);
	if (complains_of(choice, "perf_event_paranoid"))
		return refuse_for_permission(choice, error);
	if (choice->options->snapshot)
		return fail(error, ERROR_UNSUPPORTED,
			    "no source is usable for --snapshot, which needs trace hardware:%s",
			    choice->reasons->str);
	return fail(error, ERROR_UNSUPPORTED,
		    "no source is usable; leave out any --source, or add --emulate, which needs "
		    "neither perf nor hardware:%s",
		    choice->reasons->str);
}

static void announce(const struct choice *choice, const struct offer *offer,
		     const struct request *request)
{
	const GString *reasons = choice->reasons;
	g_autofree char *note = g_strconcat("recording ", offer->title,
					    reasons->len ? ", as no better source is usable:" : "",
					    reasons->str, NULL);
	request->tell(note);
	if (offer->drawback) {
		g_autofree char *caution = g_strconcat(
			offer->drawback, "; export will say what share of the run that was", NULL);
		request->tell(caution);
	}
}

bool choose_plan(struct plan *plan, const struct request *request,
		 const struct perf_options *options, GError **error)
{
	g_autoptr(GString) reasons = g_string_new(NULL);
	struct choice choice = {options, .may_run_perf = !request->dry_run, .reasons = reasons};
	struct source_candidate best;
	bool is_chosen = find_best(&choice, &best) || refuse(&choice, error);
	if (is_chosen) {
		announce(&choice, &best.offer, request);
		*plan = choice.plan;
		plan->has_mapped_ids = try_out(&choice, "--buildid-mmap");
	}
	g_free(choice.complaint);
	return is_chosen;
}
