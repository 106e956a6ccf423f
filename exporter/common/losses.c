#include "exporter/common/losses.h"

#include <inttypes.h>

#include "core/base/error.h"
#include "exporter/common/json.h"

enum {
	MAX_LISTED_MODULES = 20,
	MISMATCHES_OF_WRONG_CODE = 10 /* fewer may well come from damaged trace */
};

enum weight {
	EXPECTED,   /* part of normal recording */
	ONE_ERROR,  /* the amount is a size */
	EACH_ERROR, /* the amount counts places */
};

static const struct loss_kind {
	const char *key;
	enum weight weight;
	const char *cause, *unit, *remedy; /* no cause: described elsewhere */
} kinds[LOSS_KINDS] = {
	[LOSS_CUT_FILE] =
		{"cut_files", EACH_ERROR,
		 "a recording is cut short or damaged, and only its sound parts were read", "files",
		 "copy it again, or record again and let perf finish"},
	[LOSS_SIDE_BAND] = {"lost_records", ONE_ERROR,
			    "the kernel dropped records, so samples or mappings may be missing",
			    "records", "record with a larger -m"},
	[LOSS_SAMPLES] = {"lost_samples", ONE_ERROR, "the hardware or the recorder dropped samples",
			  "samples", "sample less often, or fewer precise events at once"},
	[LOSS_TRUNCATED] = {"full_buffers", EACH_ERROR, "trace was lost to a full buffer", "times",
			    "record with a larger AUX buffer, as in -m ,64M, or simpleperf's "
			    "--aux-buffer-size"},
	[LOSS_MISSING_TRACE] =
		{"missing_bytes", ONE_ERROR, "trace is missing from the file, or lacks its records",
		 "bytes",
		 "record again and let perf finish; give simpleperf a larger --user-buffer-size"},
	[LOSS_OVERFLOW] = {"overflows", EACH_ERROR, "the trace hardware overflowed", "times",
			   "trace less, with an address filter or fewer options"},
	[LOSS_BAD_PACKET] = {"bad_packets", EACH_ERROR,
			     "trace is damaged or does not fit the code, and was skipped up to its "
			     "next synchronization point",
			     "places", "check that the binaries are the ones that ran"},
	[LOSS_UNSYNCED] = {"unsynchronized_bytes", EXPECTED, NULL, NULL, NULL},
	[LOSS_UNKNOWN_SOURCE] = {"unknown_source_bytes", ONE_ERROR,
				 "trace comes from a source that the recording does not describe",
				 "bytes", "record with no other trace source using the sink"},
	[LOSS_UNMAPPED] = {"unmapped_addresses", EACH_ERROR,
			   "code ran at addresses that the recording maps to no file", "times",
			   "for a kernel recorded without root, give --kallsyms; to leave out the "
			   "kernel and guests, record with the event modifiers uH"},
	[LOSS_MISSING_CODE] = {"missing_code", EACH_ERROR, NULL, NULL, NULL},
	[LOSS_BRANCH_PAIRS] = {"dropped_branch_pairs", EXPECTED, NULL, NULL, NULL},
	[LOSS_BROKEN_SAMPLE] =
		{"broken_samples", EACH_ERROR,
		 "samples are damaged or shorter than their event says, and were skipped",
		 "samples", "copy the recording again"},
	[LOSS_WRAPPED] = {"wrapped_buffers", EACH_ERROR,
			  "the trace buffer wrapped, and may have dropped trace until the kernel "
			  "restarted it",
			  "times", "record with a larger AUX buffer, as in -m ,64M"},
	[LOSS_COLLISION] = {"sample_collisions", EACH_ERROR,
			    "SPE dropped samples that collided with the one before, so code after "
			    "slow operations counts too little",
			    "AUX records", "sample less often, with a larger -c"},
	[LOSS_UNRECORDED] = {"unrecorded_threads", EACH_ERROR,
			     "the emulator could not follow some threads or programs, and their "
			     "work is missing",
			     "threads",
			     "`record` has named the causes; record a program that another starts "
			     "directly"},
};

/* Returns a new text such as "4096 bytes, 1.25% of the trace". */
static char *bytes_in_words(const struct stats *stats, uint64_t bytes)
{
	double percent = 100 * stats_share_of_trace(stats, bytes);
	return g_strdup_printf("%" PRIu64 " byte%s, %s%.2f%% of the trace", bytes,
			       bytes == 1 ? "" : "s", percent < 0.01 ? "under " : "",
			       MAX(percent, 0.01));
}

static void describe_kind(const struct stats *stats, enum loss loss, GPtrArray *warnings)
{
	const struct loss_kind *kind = &kinds[loss];
	uint64_t bytes = stats_bytes_lost_to(stats, loss);
	g_autofree char *cost = bytes ? bytes_in_words(stats, bytes) : NULL;
	warn(warnings, "%s (%s: %" PRIu64 ")%s%s; %s", kind->cause, kind->unit, stats->loss[loss],
	     cost ? ", which cost " : "", cost ?: "", kind->remedy);
}

static int compare_by_misses(const void *left, const void *right)
{
	const struct module *a = *(struct module *const *)left, *b = *(struct module *const *)right;
	return COMPARE(b->code_misses, a->code_misses);
}

/* With the loader missing, the trace never shows a way into the others, so they are named too. */
static bool is_missed(const struct profile *profile, struct binaries *binaries,
		      const struct module *module)
{
	return module->code_misses ||
	       (profile->stats.trace_bytes && !profile->stats.instructions && !profile->event &&
		module->index && !module->is_kernel && !binaries_find(binaries, module));
}

static void describe_modules(const struct profile *profile, struct binaries *binaries,
			     GPtrArray *warnings)
{
	g_autoptr(GPtrArray) missed = g_ptr_array_new();
	for (size_t i = 0; i < profile->modules.list->len; i++)
		if (is_missed(profile, binaries, modules_at(&profile->modules, i)))
			g_ptr_array_add(missed, modules_at(&profile->modules, i));
	g_ptr_array_sort(missed, compare_by_misses);
	for (size_t i = 0; i < MIN(missed->len, MAX_LISTED_MODULES); i++) {
		const struct module *module = g_ptr_array_index(missed, i);
		warn(warnings, "code is missing: %s %s", module->path,
		     binaries_code_problem(binaries, module));
	}
	if (missed->len > MAX_LISTED_MODULES)
		warn(warnings, "code is missing for %u more binaries",
		     missed->len - MAX_LISTED_MODULES);
	uint64_t bytes = profile->stats.skipped[SKIP_MISSING_CODE];
	g_autofree char *cost = bytes_in_words(&profile->stats, bytes);
	if (bytes)
		warn(warnings, "the missing code cost %s", cost);
}

static void describe_mismatches(const struct profile *profile, GPtrArray *warnings)
{
	for (size_t i = 1; i < profile->modules.list->len; i++) {
		const struct module *module = modules_at(&profile->modules, i);
		if (module->mismatches >= MISMATCHES_OF_WRONG_CODE)
			warn(warnings,
			     "the trace contradicts the code of %s (places: %" PRIu64
			     "); if that was rebuilt since, supply the file that ran with --binary",
			     module->path, module->mismatches);
	}
}

void losses_describe(const struct profile *profile, struct binaries *binaries, GPtrArray *warnings)
{
	for (int loss = 0; loss < LOSS_KINDS; loss++)
		if (profile->stats.loss[loss] && kinds[loss].cause)
			describe_kind(&profile->stats, loss, warnings);
	describe_modules(profile, binaries, warnings);
	describe_mismatches(profile, warnings);
}

uint64_t losses_count_errors(const struct stats *stats)
{
	uint64_t errors = 0;
	for (int loss = 0; loss < LOSS_KINDS; loss++)
		if (kinds[loss].weight != EXPECTED)
			errors += kinds[loss].weight == EACH_ERROR ? stats->loss[loss]
								   : stats->loss[loss] > 0;
	return errors;
}

json_t *losses_stats_json(const struct stats *stats)
{
	json_t *lost = json_object();
	for (int loss = 0; loss < LOSS_KINDS; loss++)
		json_object_set_new(lost, kinds[loss].key, json_count(stats->loss[loss]));
	json_t *costs = json_object();
	for (int loss = 0; loss < LOSS_KINDS; loss++)
		if (stats_bytes_lost_to(stats, loss))
			json_object_set_new(costs, kinds[loss].key,
					    json_count(stats_bytes_lost_to(stats, loss)));
	uint64_t bytes = stats_bytes_lost(stats);
	return json_pack("{so so so so so so so sf so}", "trace_bytes",
			 json_count(stats->trace_bytes), "instructions",
			 json_count(stats->instructions), "samples", json_count(stats->samples),
			 "gaps", json_count(stats->gaps), "errors",
			 json_count(losses_count_errors(stats)), "loss", lost, "lost_bytes",
			 json_count(bytes), "lost_share", stats_share_of_trace(stats, bytes),
			 "lost_bytes_by_cause", costs);
}

void losses_write_stats(const struct stats *stats, GString *out)
{
	json_auto_t *root = losses_stats_json(stats);
	json_append_document(root, out);
}
