#include "core/perf_data/sample.h"

enum {
	SAMPLE_BRANCH_COUNTERS = 1 << 19, /* since Linux 6.8: a word more for each branch */
	REGS_ABI_SIMD = 1 << 2,
};

#define CONTEXT_USER_DEFERRED ((uint64_t)-640)

/* A count that the record cannot hold overruns it, however large. */
static struct cursor take_items(struct cursor *body, uint64_t count, size_t size)
{
	return cursor_part(body, MIN(count, UINT32_MAX) * size);
}

static size_t size_of_times(uint64_t format)
{
	return size_of_words(format &
			     (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING));
}

/* A group has its times once, in front, and a lone counter has them after its value. */
static struct cursor take_counters(struct cursor *body, uint64_t format)
{
	size_t size = 8 + size_of_words(format & (PERF_FORMAT_ID | PERF_FORMAT_LOST));
	if (!(format & PERF_FORMAT_GROUP))
		return cursor_part(body, size + size_of_times(format));
	uint64_t count = cursor_u64(body);
	cursor_take(body, size_of_times(format));
	return take_items(body, count, size);
}

bool perf_sample_next_counter(struct perf_sample *sample, struct perf_counter *counter)
{
	uint64_t format = sample->event->read_format;
	struct cursor *counters = &sample->counters;
	if (!counters->left || !(format & PERF_FORMAT_ID))
		return false;
	counter->value = cursor_u64(counters);
	cursor_take(counters, format & PERF_FORMAT_GROUP ? 0 : size_of_times(format));
	counter->id = cursor_u64(counters);
	cursor_take(counters, size_of_words(format & PERF_FORMAT_LOST));
	return true;
}

static struct cursor take_branches(struct cursor *body, const struct perf_event_attr *event)
{
	uint64_t count = cursor_u64(body);
	/* Some versions of perf inject write an index of -1 that the event does not announce. */
	bool has_stray_index = body->left == count * PERF_BRANCH_ENTRY_SIZE + 8 &&
			       load_u64(body->at) == UINT64_MAX;
	if (event->branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX || has_stray_index)
		cursor_u64(body);
	return take_items(body, count, PERF_BRANCH_ENTRY_SIZE);
}

/* A deferred chain ends with a marker and a cookie. */
static void take_cookie(struct perf_sample *sample)
{
	struct cursor *chain = &sample->call_chain;
	sample->is_deferred = chain->left >= 16 &&
			      load_u64(chain->at + chain->left - 16) == CONTEXT_USER_DEFERRED;
	if (!sample->is_deferred)
		return;
	sample->cookie = load_u64(chain->at + chain->left - 8);
	chain->left -= 16;
}

/* Vector and predicate registers may follow the general ones, after the number and size of each. */
static struct cursor take_registers(struct cursor *body, uint64_t mask)
{
	uint64_t abi = cursor_u64(body);
	struct cursor registers = cursor_part(body, abi ? size_of_words(mask) : 0);
	struct cursor counts = cursor_part(body, abi & REGS_ABI_SIMD ? 4 * sizeof(uint64_t) : 0);
	while (counts.left) {
		uint64_t count = cursor_u64(&counts), words = cursor_u64(&counts);
		take_items(body, count, MIN(words, UINT16_MAX) * sizeof(uint64_t));
	}
	return registers;
}

static struct cursor take_stack(struct cursor *body)
{
	struct cursor stack = cursor_part(body, cursor_u64(body));
	uint64_t filled = stack.left ? cursor_u64(body) : 0;
	stack.left = MIN(stack.left, filled);
	return stack;
}

static void parse_words(struct cursor *body, struct perf_sample *sample)
{
	uint64_t fields = sample->event->sample_type;
	cursor_take(body, size_of_words(fields & PERF_SAMPLE_IDENTIFIER));
	if (fields & PERF_SAMPLE_IP)
		sample->address = cursor_u64(body);
	if (fields & PERF_SAMPLE_TID) {
		sample->pid = cursor_u32(body);
		sample->tid = cursor_u32(body);
	}
	if (fields & PERF_SAMPLE_TIME)
		sample->time = cursor_u64(body);
	cursor_take(body, size_of_words(fields & (PERF_SAMPLE_ADDR | PERF_SAMPLE_ID |
						  PERF_SAMPLE_STREAM_ID)));
	if (fields & PERF_SAMPLE_CPU)
		sample->cpu = (uint32_t)cursor_u64(body);
	if (fields & PERF_SAMPLE_PERIOD)
		sample->period = cursor_u64(body);
}

/* What follows the user stack is of no use here, so fields that kernels add there do no harm. */
static void parse_arrays(struct cursor *body, struct perf_sample *sample)
{
	const struct perf_event_attr *event = sample->event;
	uint64_t fields = event->sample_type;
	if (fields & PERF_SAMPLE_READ)
		sample->counters = take_counters(body, event->read_format);
	if (fields & PERF_SAMPLE_CALLCHAIN)
		sample->call_chain = take_items(body, cursor_u64(body), 8);
	take_cookie(sample);
	if (fields & PERF_SAMPLE_RAW)
		sample->raw = cursor_part(body, cursor_u32(body));
	if (fields & PERF_SAMPLE_BRANCH_STACK)
		sample->branches = take_branches(body, event);
	if (event->branch_sample_type & SAMPLE_BRANCH_COUNTERS)
		take_items(body, sample->branches.left / PERF_BRANCH_ENTRY_SIZE, 8);
	if (fields & PERF_SAMPLE_REGS_USER)
		sample->user_registers = take_registers(body, event->sample_regs_user);
	if (fields & PERF_SAMPLE_STACK_USER)
		sample->user_stack = take_stack(body);
}

static bool is_off_cpu(const struct perf_event *event)
{
	return event->attr.type == PERF_TYPE_SOFTWARE &&
	       event->attr.config == PERF_COUNT_SW_BPF_OUTPUT &&
	       event->attr.sample_type & PERF_SAMPLE_RAW &&
	       g_str_has_prefix(event->name, "offcpu-time");
}

/* With --off-cpu, the sample's own fields are of whoever ran, and the raw ones of who had slept. */
static bool parse_off_cpu(struct perf_sample *sample)
{
	struct cursor raw = sample->raw;
	sample->is_off_cpu = true;
	sample->pid = cursor_u32(&raw);
	sample->tid = cursor_u32(&raw);
	sample->period = cursor_u64(&raw);
	sample->call_chain = take_items(&raw, cursor_u64(&raw), 8);
	struct cursor chain = sample->call_chain;
	cursor_u64(&chain); /* the marker of the user's context */
	sample->address = cursor_u64(&chain);
	return !raw.overrun;
}

bool perf_sample_parse(const struct perf_record *record, struct perf_sample *sample)
{
	if (!record->event)
		return false;
	const struct perf_event_attr *event = &record->event->attr;
	struct cursor body = record->body;
	*sample = (struct perf_sample){.event = event,
				       .pid = -1,
				       .tid = -1,
				       .cpu = -1,
				       .chain_holds_calls = record->event->chain_holds_calls,
				       .period = event->freq ? 1 : event->sample_period};
	parse_words(&body, sample);
	parse_arrays(&body, sample);
	if (is_off_cpu(record->event) && !parse_off_cpu(sample))
		return false;
	sample->period = MAX(sample->period, 1);
	return !body.overrun;
}
