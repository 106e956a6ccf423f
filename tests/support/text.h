/*
 * Takes apart what a command printed. Results live until the test ends. Patterns are Perl's and
 * match bytes; ^ and $ match at every line.
 */
#pragma once

#include "tests/support/check.h"

/* These leave out empty parts, and end with NULL. */
char **split_at(const char *whole, const char *separators);
char **split_lines(const char *whole);
char **split_words(const char *whole);

#define FOR_EACH(part, parts) \
	for (char **part##_at = (parts), *(part); ((part) = *part##_at); part##_at++)

/* The number that a text starts with. The test ends if there is none. */
uint64_t decimal(const char *digits);
uint64_t hex(const char *digits);

bool matches(const char *whole, const char *pattern);
size_t count_matches(const char *whole, const char *pattern);

/* The first match, or its groups with a space between them. The test ends if there is none. */
const char *capture(const char *whole, const char *pattern);

/* Likewise every match, each on a line. */
const char *captures(const char *whole, const char *pattern);

/* Replaces every match. The replacement may name groups, as in \1. */
const char *replaced(const char *whole, const char *pattern, const char *replacement);

const char *lines_with(const char *whole, const char *pattern);
const char *lines_without(const char *whole, const char *pattern);

/* Likewise for paragraphs, each of which then ends with an empty line. */
const char *paragraphs_with(const char *whole, const char *pattern);
const char *paragraphs_without(const char *whole, const char *pattern);

/* In the order of their bytes. The second drops repetitions. */
const char *sorted_lines(const char *whole);
const char *distinct_lines(const char *whole);

/* All words, with one space between them. */
const char *one_line(const char *whole);

/* Each line with one space between its words, and none around them. */
const char *unpadded(const char *whole);

/* Adds up the number at the end of each line. */
uint64_t sum_of_lines(const char *whole);

/* Turns lines "KEY NUMBER" into one sorted line for each key, with its sum. */
const char *sums_by_key(const char *whole);
