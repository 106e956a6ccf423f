#include "decoder/samples/callers.h"

#include "decoder/samples/user_stack.h"

enum {
	MAX_OPEN_CALLS = 32,	   /* Intel's LBR overwrites the outer ones beyond it */
	MAX_DEFERRED_FRAMES = 510, /* the kernel unwinds into 4 KiB, whatever the event's limit */
};

static void add(GArray *callers, uint64_t address)
{
	g_array_append_val(callers, address);
}

/*
 * Adds the part of the call chain that follows the marker of `wanted`, or that precedes all markers
 * if the sample was taken there. The part begins with the instruction that was interrupted.
 */
static void add_chain(GArray *callers, const struct perf_sample *sample, uint64_t context,
		      uint64_t wanted)
{
	struct cursor chain = sample->call_chain;
	if (wanted == PERF_CONTEXT_USER && sample->is_deferred) {
		chain = sample->deferred_chain;
		context = wanted;
	}
	for (bool is_first = true; chain.left;) {
		uint64_t entry = cursor_u64(&chain);
		if (entry >= PERF_CONTEXT_MAX) {
			context = entry;
		} else if (context == wanted && entry) {
			add(callers, entry + (is_first || sample->chain_holds_calls));
			is_first = false;
		}
	}
}

/* With --call-graph lbr the hardware pops its entries at each return, so they are open calls. */
static void add_open_calls(GArray *callers, struct cursor branches)
{
	while (branches.left) {
		uint64_t site = load_u64(cursor_take(&branches, PERF_BRANCH_ENTRY_SIZE));
		if (site)
			add(callers, site + 1);
	}
}

static void add_link(const struct machine *machine, const struct space *space,
		     const struct perf_sample *sample, GArray *callers, size_t first)
{
	const uint64_t *frames = &g_array_index(callers, uint64_t, first);
	uint64_t link = user_stack_link(machine, space, sample, frames[0] - 1);
	if (link && (first + 1 == callers->len || link != frames[1]))
		g_array_insert_val(callers, first + 1, link);
}

/* An event without a limit of its own has that of kernel.perf_event_max_stack, seldom changed. */
static bool reaches_depth_limit(const struct perf_sample *sample)
{
	size_t limit = sample->event->sample_max_stack ?: PERF_MAX_STACK_DEPTH, frames = 0;
	if (sample->call_chain.left / sizeof(uint64_t) < limit)
		return false;
	for (struct cursor chain = sample->call_chain; chain.left;)
		frames += cursor_u64(&chain) < PERF_CONTEXT_MAX;
	return frames == limit;
}

/* False if the outer ones are missing. */
static bool add_user_frames(const struct machine *machine, const struct space *space,
			    const struct perf_sample *sample, uint64_t context, GArray *callers)
{
	size_t first = callers->len;
	bool is_whole =
		sample->user_stack.left && user_stack_unwind(machine, space, sample, callers);
	if (callers->len > first)
		return is_whole;
	add_chain(callers, sample, context, PERF_CONTEXT_USER);
	if (callers->len == first && context == PERF_CONTEXT_USER)
		add(callers, sample->address + 1);
	if (sample->event->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK &&
	    sample->branches.left) {
		g_array_set_size(callers, MIN(callers->len, first + 1));
		add_open_calls(callers, sample->branches);
		return sample->branches.left / PERF_BRANCH_ENTRY_SIZE < MAX_OPEN_CALLS;
	}
	if (callers->len > first)
		add_link(machine, space, sample, callers, first);
	/* With --call-graph dwarf the kernel leaves the user's part of the chain to us. */
	bool needs_unwinding = sample->user_registers.left && sample->event->exclude_callchain_user;
	if (sample->is_deferred)
		return sample->deferred_chain.left &&
		       sample->deferred_chain.left / sizeof(uint64_t) != MAX_DEFERRED_FRAMES;
	return !needs_unwinding && !reaches_depth_limit(sample);
}

bool callers_find(const struct machine *machine, const struct space *space,
		  const struct perf_sample *sample, bool is_in_kernel, GArray *callers)
{
	uint64_t context = is_in_kernel ? PERF_CONTEXT_KERNEL : PERF_CONTEXT_USER;
	g_array_set_size(callers, 0);
	add_chain(callers, sample, context, PERF_CONTEXT_KERNEL);
	size_t kernel_frames = callers->len;
	bool is_whole = add_user_frames(machine, space, sample, context, callers);

	/* A precise event's own address can lie a little before the interrupt, and in user code. */
	if (!is_in_kernel && kernel_frames)
		g_array_remove_range(callers, 0, kernel_frames);
	/* The innermost frame is the sample itself. */
	if (callers->len && (kernel_frames || !is_in_kernel))
		g_array_remove_index(callers, 0);
	return is_whole;
}
