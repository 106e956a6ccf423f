/* Builds recordings of samples, with events of any layout. */
#pragma once

#include "tests/support/labels.h"

enum {
	PID = 100,
	USER = PERF_RECORD_MISC_USER,
	KERNEL = PERF_RECORD_MISC_KERNEL,
	BASIC_FIELDS = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
		       PERF_SAMPLE_TIME | PERF_SAMPLE_CPU,
};

#define AT(label) address_of(#label)

static const struct origin start = {PID, PID, 0, 1};

/* The builder's own event becomes the dummy that writes the side band. */
static inline void begin_process(struct perf_map program)
{
	perf_begin((struct perf_layout){
		.is_pipe = true, .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY});
	perf_exec(start, "program");
	perf_mmap(start, program);
}

/* Its samples get BASIC_FIELDS besides those of `attr`. */
static inline void add_event(uint64_t id, const char *name, struct perf_event_attr attr)
{
	enum {
		RECORD_EVENT_UPDATE = 78,
		UPDATE_NAME = 2,
	};
	attr.sample_type |= BASIC_FIELDS;
	attr.sample_id_all = true;
	perf_add_event(attr, id);
	uint64_t update[10] = {UPDATE_NAME, id};
	g_strlcpy((char *)(update + 2), name, sizeof(update) - 16);
	perf_user_record(RECORD_EVENT_UPDATE, update, G_N_ELEMENTS(update));
}

/* `more` is what follows the basic fields. */
static inline void add_sample_by(struct origin origin, uint64_t id, uint16_t mode, uint64_t address,
				 const uint64_t *more, size_t count)
{
	g_autoptr(GArray) words = g_array_new(false, false, 8);
	g_array_append_vals(words, WORDS(id, address, (uint64_t)origin.tid << 32 | origin.pid,
					 origin.time, origin.cpu));
	g_array_append_vals(words, more, count);
	perf_raw_record(PERF_RECORD_SAMPLE, mode, words->data, 8 * words->len);
}

/* Of event 1. */
static inline void add_sample(uint16_t mode, uint64_t address, const uint64_t *more, size_t count)
{
	add_sample_by((struct origin){PID, PID, 0, 10}, 1, mode, address, more, count);
}

/* Exports ./perf.data, and returns its stacks as sorted words of the form "caller;callee:count". */
static inline const char *stacks_with(const char *options)
{
	return spell_stacks(SHELL_OK(
		"trace2prof export --symfs . --stats stats.json -f folded -o - %s", options));
}

static inline struct perf_map x86_program(void)
{
	return assemble(
		"x86_64", "program", 0x401000,
		"function main; nop; m_call: call outer; m_back: nop; m_end: hlt; end main\n"
		"function outer; o_loop: nop; o_skip: jz o_call; nop; o_again: jnz o_loop\n"
		"  o_call: call inner; o_back: nop; o_last: call inner; end outer\n"
		"function inner; i_long: movl $1, %eax; i_ret: ret; end inner\n"
		"function other; nop; x_ret: ret; end other");
}
