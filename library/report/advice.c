/* What to change in the recording command, where much was lost. */
#include "library/report/report.h"

enum {
	MUCH = 20, /* a loss is much from one part in this many */
	/* A gap costs the trace up to the next synchronization point, which is about this far. */
	BYTES_PER_GAP = 4096,
};

static bool is_much(double lost, uint64_t kept)
{
	return lost > 0 && lost * MUCH >= (double)kept;
}

static bool has_many_gaps(const struct stats *stats, enum loss cause)
{
	return is_much((double)stats->loss[cause] * BYTES_PER_GAP, stats->trace_bytes);
}

/* A cut file lacks bytes in any case. */
static bool lacks_much_trace(const struct stats *stats)
{
	return !stats->loss[LOSS_CUT_FILE] &&
	       is_much(stats->loss[LOSS_MISSING_TRACE], stats->trace_bytes);
}

static void say(GPtrArray *advice, const char *cause, const char *remedy)
{
	g_autofree char *sentence = g_strdup_printf("%s: %s.", cause, remedy);
	if (!g_ptr_array_find_with_equal_func(advice, sentence, g_str_equal, NULL))
		g_ptr_array_add(advice, g_steal_pointer(&sentence));
}

static void advise_less_trace(const struct summary *summary, GPtrArray *advice)
{
	bool is_pt = summary->kind == INPUT_INTEL_PT;
	if (!summary->is_filtered)
		say(advice, "Less code makes less trace",
		    "after the event, add --filter 'filter * @ BINARY'");
	if (summary->has_cycle_counts)
		say(advice, "Cycle counts make more trace",
		    is_pt ? "drop the event's term cyc" : "drop the event's term cycacc");
	if (is_pt && !summary->compresses_returns)
		say(advice, "Uncompressed returns make more trace",
		    "drop the event's term noretcomp");
}

static void advise_on_trace(const struct summary *summary, const struct stats *stats,
			    GPtrArray *advice)
{
	const uint64_t *loss = stats->loss;
	bool is_pt = summary->kind == INPUT_INTEL_PT;
	/* Nothing tells how much was lost to a full buffer. */
	bool was_full = loss[LOSS_TRUNCATED] || lacks_much_trace(stats);
	bool overflowed = has_many_gaps(stats, LOSS_OVERFLOW);
	if (loss[LOSS_WRAPPED])
		say(advice, "Each wrap of the buffer may drop some trace",
		    "enlarge the buffer, as in -m ,128M");
	if (was_full)
		say(advice, "Trace came faster than perf could save it",
		    is_pt ? "enlarge the buffer, as in -m ,128M"
			  : "enlarge the buffer, as in -m ,128M, and choose a sink in main memory, "
			    "as in -e cs_etm/@tmc_etr0/u");
	if (overflowed)
		say(advice, "The hardware could not pass on all its packets",
		    "make less trace, since a larger buffer does not help");
	if (was_full || overflowed)
		advise_less_trace(summary, advice);
	if (is_much(loss[LOSS_UNSYNCED], stats->trace_bytes))
		say(advice, "Much trace lies before a synchronization point",
		    is_pt ? "add the event's term psb_period=0, or keep longer pieces with -m ,128M"
			  : "keep longer pieces, with -m ,128M or a longer strobe window");
	if (has_many_gaps(stats, LOSS_UNMAPPED))
		say(advice, "Much code ran outside the mapped files",
		    "leave out the kernel with the event modifier u, or save its code with "
		    "--kcore");
}

/* Its options are not perf's, and it has a second buffer between the kernel's and the file. */
static void advise_on_simpleperf(const struct summary *summary, const struct stats *stats,
				 GPtrArray *advice)
{
	const uint64_t *loss = stats->loss;
	bool dropped_trace = lacks_much_trace(stats);
	if (loss[LOSS_TRUNCATED])
		say(advice, "Trace came faster than simpleperf could take it",
		    "enlarge the kernel's buffer, as in --aux-buffer-size 64M");
	if (dropped_trace || is_much(loss[LOSS_SAMPLES], stats->samples))
		say(advice, "simpleperf dropped much that it could not save in time",
		    "enlarge its buffer, as in --user-buffer-size 512M");
	if ((loss[LOSS_TRUNCATED] || dropped_trace || has_many_gaps(stats, LOSS_OVERFLOW)) &&
	    !summary->is_filtered)
		say(advice, "Less code makes less trace", "add --addr-filter 'filter BINARY'");
	if (has_many_gaps(stats, LOSS_UNMAPPED) && stats->trace_bytes)
		say(advice, "Much code ran outside the mapped files",
		    "leave out the kernel, with -e cs-etm:u");
	if (is_much(loss[LOSS_SIDE_BAND], stats->samples))
		say(advice, "Many records were dropped",
		    stats->samples ? "enlarge the buffers, as in -m 4096 --user-buffer-size 512M, "
				     "or lower the rate with -f"
				   : "enlarge the buffers, as in -m 4096 --user-buffer-size 512M");
}

static void advise_on_perf(const struct summary *summary, const struct stats *stats,
			   GPtrArray *advice)
{
	const uint64_t *loss = stats->loss;
	if (summary->kind == INPUT_CORESIGHT || summary->kind == INPUT_INTEL_PT)
		advise_on_trace(summary, stats, advice);
	else if (summary->kind == INPUT_ARM_SPE && loss[LOSS_TRUNCATED])
		say(advice, "Samples came faster than perf could save them",
		    "enlarge the buffer, as in -m ,128M, or sample less often, as in -c 65536");
	if (loss[LOSS_COLLISION])
		say(advice, "Samples came while the one before was still being taken",
		    "sample less often, as in -c 65536");
	if (is_much(loss[LOSS_SIDE_BAND], stats->samples))
		say(advice, "The kernel dropped many records",
		    stats->samples ? "enlarge the buffer, as in -m 16M, or lower the rate with -F"
				   : "enlarge the buffer for records, as in -m 16M,128M");
	if (is_much(loss[LOSS_SAMPLES], stats->samples))
		say(advice, "The hardware dropped many samples",
		    "lower the rate with -F, or record one precise event at a time");
}

void advise(const struct summary *summary, const struct stats *stats, GPtrArray *advice)
{
	if (summary->is_simpleperf)
		advise_on_simpleperf(summary, stats, advice);
	else
		advise_on_perf(summary, stats, advice);
}
