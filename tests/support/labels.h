/* Tiny programs in assembly, and their profiles spelled with their labels. */
#pragma once

#include "tests/support/outputs.h"
#include "tests/support/perf_data.h"

/*
 * Assembles and links ./NAME with the binutils of `arch`, such as "aarch64" or "x86_64", to run at
 * `address`, which is its entry point. `function NAME` and `end NAME` enclose a function. Labels
 * must differ between the programs of one suite. Returns the mapping of its code.
 */
struct perf_map assemble(const char *arch, const char *name, uint64_t address, const char *source);

uint64_t address_of(const char *label);

/*
 * Respells a file of the `ranges` format as sorted words: "first-last:count" for a range, and
 * "from>to:count" for a branch, where `to` is 0 if it lies elsewhere or is unknown.
 */
const char *spell_ranges(const char *ranges);

/* Folded stacks as sorted words of the form "caller;callee:count". */
const char *spell_stacks(const char *folded);

/* Sorts the words of a text, so that their order and spacing do not count. */
const char *sorted_words(const char *words);

/*
 * Exports ./perf.data on both engines, with further options. Each must give exactly these words;
 * see spell_ranges. Leaves ./stats.json and returns the warnings.
 */
#define CHECK_COUNTS(words) check_counts("", words, __FILE__, __LINE__)
#define CHECK_COUNTS_WITH(options, words) check_counts(options, words, __FILE__, __LINE__)

/* Likewise for call stacks, as words of the form "caller;callee:count". */
#define CHECK_STACKS(words) check_stacks(words, __FILE__, __LINE__)

/* A number in the last ./stats.json, at its top level or among its losses. */
uint64_t statistic(const char *key);

const char *check_counts(const char *options, const char *expected, const char *file, int line);
void check_stacks(const char *expected, const char *file, int line);
