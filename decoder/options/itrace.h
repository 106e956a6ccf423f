/* Which samples to cut from a trace, in the syntax of perf's --itrace. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum {
	MAX_ITRACE_DEPTH = 1024
};

struct itrace {
	uint64_t period;     /* i: a thread's instructions per sample; 0 for no such samples */
	bool every_branch;   /* b: a sample for each taken branch */
	size_t branch_depth; /* l: the most last branches in a sample */
	size_t stack_depth; /* g: the most entries in a call chain, with the sample's own address */
	uint64_t skip;	    /* s: how many samples to leave out at the start */
	bool timeless;	    /* Z */
};

/* What a text that asks for no samples, such as "Z", stands for where samples are the output. */
#define DEFAULT_ITRACE "i100000il64"

/* Adds to `itrace`. Each of l, g and s implies i, unless b is given. */
bool itrace_parse(struct itrace *itrace, const char *text, GError **error);

/*
 * Likewise, for samples that go into a profile. All branches together are the exact profile, so b
 * then asks for no samples.
 */
bool itrace_parse_for_profile(struct itrace *itrace, const char *text, GError **error);

static inline bool itrace_has_samples(const struct itrace *itrace)
{
	return itrace->period || itrace->every_branch;
}
