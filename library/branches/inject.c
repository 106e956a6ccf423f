/* Samples as a perf.data file, like that of `perf inject --itrace --strip`. */

#include <errno.h>

#include "core/base/error.h"
#include "core/output/destination.h"
#include "core/output/output.h"
#include "library/branches/sideband.h"
#include "library/branches/stream.h"

struct injection {
	struct sample_listener listener;
	const struct itrace *itrace;
	struct binaries *binaries;
	const char *output;
	struct perf_writer *writer;
	struct sideband_writer *sideband;

	struct perf_branch_entry branches[MAX_ITRACE_DEPTH];
	uint64_t chain[2 * MAX_ITRACE_DEPTH]; /* each address may need a marker */
};

static struct perf_event_attr event_of(enum sample_kind kind, const struct itrace *itrace,
				       const struct trace_facts *facts)
{
	bool traces_both = facts->traces_user && facts->traces_kernel;
	bool is_branch = kind == SAMPLE_BRANCH, has_branches = is_branch || itrace->branch_depth;
	return (struct perf_event_attr){
		.type = PERF_TYPE_HARDWARE,
		.config =
			is_branch ? PERF_COUNT_HW_BRANCH_INSTRUCTIONS : PERF_COUNT_HW_INSTRUCTIONS,
		.sample_period = is_branch ? 1 : itrace->period,
		.sample_type = PERF_SAMPLE_PERIOD | (facts->is_timed ? PERF_SAMPLE_TIME : 0) |
			       (facts->has_cpus ? PERF_SAMPLE_CPU : 0) |
			       (is_branch ? PERF_SAMPLE_ADDR : 0) |
			       (itrace->stack_depth ? PERF_SAMPLE_CALLCHAIN : 0) |
			       (has_branches ? PERF_SAMPLE_BRANCH_STACK : 0),
		.branch_sample_type =
			has_branches ? PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_TYPE_SAVE : 0,
		.exclude_user = !facts->traces_user,
		.exclude_kernel = !facts->traces_kernel,
		.exclude_hv = !traces_both,
		.exclude_guest = traces_both, /* as perf sets it for a name without modifiers */
		.mmap = true,
		.mmap2 = true,
		.comm = true,
		.comm_exec = true,
		.task = true,
	};
}

static struct perf_writer *open_output(const char *path, const struct perf_event_attr *event,
				       const char *arch, GError **error)
{
	if (!destination_is_stream(path))
		return perf_writer_new(path, event, arch, error);
	FILE *stream = destination_open(path);
	const char *name = stream == stdout ? "standard output" : path;
	if (stream)
		return perf_writer_new_piped(stream, name, event, arch);
	g_set_error(error, ERROR_DOMAIN, ERROR_OUTPUT,
		    "cannot write %s: %s; choose another output with -o", name, g_strerror(errno));
	return NULL;
}

static bool begin(struct sample_listener *listener, const struct trace_facts *facts, GError **error)
{
	struct injection *injection = (struct injection *)listener;
	const struct itrace *itrace = injection->itrace;
	struct perf_event_attr instructions = event_of(SAMPLE_INSTRUCTION, itrace, facts);
	struct perf_event_attr branches = event_of(SAMPLE_BRANCH, itrace, facts);
	injection->writer = open_output(
		injection->output, itrace->period ? &instructions : &branches, facts->arch, error);
	if (!injection->writer)
		return false;
	if (itrace->period && itrace->every_branch)
		perf_writer_add_event(injection->writer, &branches);
	injection->sideband = sideband_writer_new(injection->writer, injection->binaries);
	return true;
}

static bool is_in_kernel(const struct raw_sample *sample, uint64_t address)
{
	return space_find(sample->kernel, address);
}

/* The last marker tells perf whether to look an address up in the kernel or in the process. */
static size_t fill_chain(uint64_t *chain, const struct raw_sample *sample)
{
	size_t length = 0;
	uint64_t last_marker = 0;
	for (size_t i = 0; i <= sample->caller_count; i++) {
		uint64_t address = i ? sample->callers[i - 1] : sample->address;
		uint64_t marker =
			is_in_kernel(sample, address) ? PERF_CONTEXT_KERNEL : PERF_CONTEXT_USER;
		if (marker != last_marker)
			chain[length++] = last_marker = marker;
		chain[length++] = address;
	}
	return length;
}

static void fill_branches(struct perf_branch_entry *entries, const struct raw_sample *sample)
{
	static const uint8_t types[] = {
		[BRANCH_UNKNOWN] = PERF_BR_UNKNOWN, [BRANCH_CONDITIONAL] = PERF_BR_COND,
		[BRANCH_JUMP] = PERF_BR_UNCOND,	    [BRANCH_INDIRECT_JUMP] = PERF_BR_IND,
		[BRANCH_CALL] = PERF_BR_CALL,	    [BRANCH_INDIRECT_CALL] = PERF_BR_IND_CALL,
		[BRANCH_RETURN] = PERF_BR_RET,	    [BRANCH_EXCEPTION_RETURN] = PERF_BR_ERET,
	};
	for (size_t i = 0; i < sample->branch_count; i++) {
		entries[i].from = sample->branches[i].from;
		entries[i].to = sample->branches[i].to;
		entries[i].type = types[sample->branches[i].kind];
	}
}

static bool take(struct sample_listener *listener, enum sample_kind kind,
		 const struct raw_sample *sample)
{
	struct injection *injection = (struct injection *)listener;
	const struct itrace *itrace = injection->itrace;
	sideband_write_before(injection->sideband, sample);
	fill_branches(injection->branches, sample);
	struct perf_written_sample written = {
		.event = kind == SAMPLE_BRANCH && itrace->period,
		.thread = perf_thread_of(sample->task),
		.in_kernel = is_in_kernel(sample, sample->address),
		.ip = sample->address,
		.address = kind == SAMPLE_BRANCH ? sample->branches[0].to : 0,
		.period = sample->period,
		.chain = injection->chain,
		.chain_length = itrace->stack_depth ? fill_chain(injection->chain, sample) : 0,
		.branches = injection->branches,
		.branch_count = sample->branch_count,
	};
	perf_write_sample(injection->writer, &written);
	return perf_writer_can_go_on(injection->writer);
}

static void end(struct sample_listener *listener)
{
	sideband_writer_finish(((struct injection *)listener)->sideband);
}

bool inject_write(const struct input_options *options, const char *output, GPtrArray *warnings,
		  GError **error)
{
	g_autoptr(Binaries) binaries = binaries_new(&options->search, error);
	struct injection injection = {.listener = {begin, take, end},
				      .itrace = &options->decoding.itrace,
				      .binaries = binaries,
				      .output = output};
	bool written = binaries && input_is_spared(options, output, OUTPUT_SAMPLES, error) &&
		       output_check_writable(output, error) &&
		       stream_samples(options, binaries, &injection.listener, warnings, error) &&
		       perf_writer_finish(injection.writer, error);
	g_clear_pointer(&injection.writer, perf_writer_free);
	return written;
}
