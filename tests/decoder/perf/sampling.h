/* What the suites of the container need to write samples, and to see what became of them. */
#pragma once

#include "tests/programs/app.h"

#define BYTES_OF(...) (const uint64_t[]){__VA_ARGS__}, sizeof((const uint64_t[]){__VA_ARGS__})
#define THREAD_100 (UINT64_C(100) << 32 | 100)

/* Begins a recording of cpu-clock in which process 100 has run `app` since time 10. */
static inline void begin_samples(bool is_pipe)
{
	perf_begin((struct perf_layout){.is_pipe = is_pipe, .type = PERF_TYPE_SOFTWARE});
	perf_exec(at(0, 10), "app");
	perf_mmap(at(0, 11), app());
}

/* In the layout of the first event. */
static inline void sample_as(uint64_t id, uint64_t address)
{
	perf_raw_record(PERF_RECORD_SAMPLE,
			address >> 63 ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER,
			BYTES_OF(id, address, THREAD_100, 20, 0));
}

static inline void sample_at(uint64_t address)
{
	sample_as(PERF_FIRST_ID, address);
}

/* Exports ./perf.data, and leaves ./stats.json. The output is sorted words "caller;callee:count".
 */
static inline struct result folded(const char *options)
{
	struct result result =
		shell("trace2prof export --symfs . --stats stats.json -f folded -o - %s", options);
	result.out = spell_stacks(result.out);
	return result;
}

/* The events of ./perf.data that have samples, as "name:count" in their order. */
static inline const char *sampled_events(void)
{
	const char *events =
		rows_at(SHELL_OK("trace2prof report --json"), "inputs.0.events", "name samples");
	return one_line(replaced(lines_without(events, " 0$"), "^\"(.*)\" ", "\\1:"));
}
