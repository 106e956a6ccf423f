/* The emulated reference recordings and their known answers. Without them a suite is skipped. */
#pragma once

#include "tests/support/outputs.h"

static inline const char *emulated(const char *name)
{
	return shared_path(text("recordings/emulated/%s", name));
}

static inline char **recordings_named(const char *pattern)
{
	return split_lines(
		captures(read_file(emulated("instructions.tsv")), text("^(?:%s)\\S*", pattern)));
}

static inline uint64_t true_total(const char *recording)
{
	return decimal(
		capture(read_file(emulated("instructions.tsv")), text("^%s\t(\\d+)", recording)));
}

/* In the `ranges` format, for the binaries whose paths match. */
static inline const char *true_ranges(const char *recording, const char *pattern)
{
	return paragraphs_with(read_file(emulated(text("%s.truth", recording))), pattern);
}
