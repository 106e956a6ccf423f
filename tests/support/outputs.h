/* Reads the formats that many suites meet: ours, and those of the tools that judge them. */
#pragma once

#include "tests/support/json.h"
#include "tests/support/shell.h"
#include "tests/support/text.h"

/* Folded stacks without their counts. */
const char *bare_stacks(const char *folded);

/* Sums the counts of the folded stacks that match. The pattern does not see the count. */
uint64_t stacks_total(const char *folded, const char *pattern);

/* Sorted lines "FUNCTION COUNT", for the innermost frames of folded stacks. */
const char *own_totals(const char *folded);

/* What `trace2prof branches` prints for a process, as lines "FROM TO" of addresses in hex. */
const char *taken_branches(int32_t pid);

/* The JSON in a flame graph's page. */
const char *flame_data(const char *page);

/* Sums the first value of every sample in a pprof file. */
uint64_t pprof_total(const char *path);

/* How alike two LLVM profiles are, in percent, by llvm-profdata. */
double llvm_similarity(const char *first, const char *second);

/* The functions in an LLVM text profile whose names match, with their lines. */
const char *llvm_functions(const char *profile, const char *pattern);

/* In hex, by readelf. */
const char *build_id_of(const char *path);
