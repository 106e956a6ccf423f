#include "tests/support/text.h"

#include <inttypes.h>
#include <stdlib.h>

static const char *finish(GString *string)
{
	return until_test_ends(g_string_free(string, false));
}

char **split_at(const char *whole, const char *separators)
{
	GPtrArray *parts = g_ptr_array_new();
	char *rest = until_test_ends(g_strdup(whole));
	for (char *part; (part = strsep(&rest, separators));)
		if (*part)
			g_ptr_array_add(parts, part);
	g_ptr_array_add(parts, NULL);
	return until_test_ends(g_ptr_array_free(parts, false));
}

char **split_lines(const char *whole)
{
	return split_at(whole, "\n");
}

char **split_words(const char *whole)
{
	return split_at(whole, " \t\n");
}

static uint64_t parse_number(const char *digits, unsigned base)
{
	char *end;
	uint64_t number = g_ascii_strtoull(digits, &end, base);
	if (end == digits)
		check_abort(text("\"%.200s\" is no number", digits), __FILE__, __LINE__);
	return number;
}

uint64_t decimal(const char *digits)
{
	return parse_number(digits, 10);
}

uint64_t hex(const char *digits)
{
	return parse_number(digits, 16);
}

/* The last one is kept, as loops use the same one for each line. */
static GRegex *compiled(const char *pattern)
{
	static GRegex *last;
	if (!last || !g_str_equal(g_regex_get_pattern(last), pattern)) {
		g_clear_pointer(&last, g_regex_unref);
		last = g_regex_new(pattern, G_REGEX_MULTILINE | G_REGEX_RAW | G_REGEX_NEWLINE_LF, 0,
				   NULL);
	}
	if (!last)
		check_abort(text("%s is no pattern", pattern), __FILE__, __LINE__);
	return last;
}

bool matches(const char *whole, const char *pattern)
{
	return g_regex_match(compiled(pattern), whole, 0, NULL);
}

size_t count_matches(const char *whole, const char *pattern)
{
	size_t count = 0;
	g_autoptr(GMatchInfo) match = NULL;
	for (g_regex_match(compiled(pattern), whole, 0, &match); g_match_info_matches(match);
	     g_match_info_next(match, NULL))
		count++;
	return count;
}

static const char *groups_of(const GMatchInfo *match)
{
	g_auto(GStrv) groups = g_match_info_fetch_all(match);
	return until_test_ends(g_strjoinv(" ", groups[1] ? groups + 1 : groups));
}

const char *capture(const char *whole, const char *pattern)
{
	if (!matches(whole, pattern))
		check_abort(text("%s matches nothing in:\n%.4000s", pattern, whole), __FILE__,
			    __LINE__);
	g_autoptr(GMatchInfo) match = NULL;
	g_regex_match(compiled(pattern), whole, 0, &match);
	return groups_of(match);
}

const char *captures(const char *whole, const char *pattern)
{
	GString *lines = g_string_new("");
	g_autoptr(GMatchInfo) match = NULL;
	for (g_regex_match(compiled(pattern), whole, 0, &match); g_match_info_matches(match);
	     g_match_info_next(match, NULL))
		g_string_append_c(g_string_append(lines, groups_of(match)), '\n');
	return finish(lines);
}

const char *replaced(const char *whole, const char *pattern, const char *replacement)
{
	char *result = g_regex_replace(compiled(pattern), whole, -1, 0, replacement, 0, NULL);
	REQUIRE(result);
	return until_test_ends(result);
}

static const char *select_parts(char **parts, const char *pattern, bool wanted, const char *ending)
{
	GString *kept = g_string_new("");
	FOR_EACH(part, parts)
		if (*part && matches(part, pattern) == wanted)
			g_string_append(g_string_append(kept, part), ending);
	return finish(kept);
}

const char *lines_with(const char *whole, const char *pattern)
{
	return select_parts(split_lines(whole), pattern, true, "\n");
}

const char *lines_without(const char *whole, const char *pattern)
{
	return select_parts(split_lines(whole), pattern, false, "\n");
}

const char *paragraphs_with(const char *whole, const char *pattern)
{
	g_auto(GStrv) paragraphs = g_regex_split(compiled("\n\n+|\n\\z"), whole, 0);
	return select_parts(paragraphs, pattern, true, "\n\n");
}

const char *paragraphs_without(const char *whole, const char *pattern)
{
	g_auto(GStrv) paragraphs = g_regex_split(compiled("\n\n+|\n\\z"), whole, 0);
	return select_parts(paragraphs, pattern, false, "\n\n");
}

static int compare_lines(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

static const char *sort(const char *whole, bool keeps_repetitions)
{
	char **lines = split_lines(whole);
	qsort(lines, g_strv_length(lines), sizeof(*lines), compare_lines);
	GString *sorted = g_string_new("");
	for (char **line = lines; *line; line++)
		if (keeps_repetitions || g_strcmp0(line[0], line[1]))
			g_string_append_c(g_string_append(sorted, *line), '\n');
	return finish(sorted);
}

const char *sorted_lines(const char *whole)
{
	return sort(whole, true);
}

const char *distinct_lines(const char *whole)
{
	return sort(whole, false);
}

const char *one_line(const char *whole)
{
	return until_test_ends(g_strjoinv(" ", split_words(whole)));
}

const char *unpadded(const char *whole)
{
	return replaced(whole, "^ +| +$| +(?= )", "");
}

uint64_t sum_of_lines(const char *whole)
{
	uint64_t sum = 0;
	FOR_EACH(line, split_lines(whole))
		sum += decimal(strrchr(line, ' ') ?: line);
	return sum;
}

const char *sums_by_key(const char *whole)
{
	g_autoptr(GHashTable) sums = g_hash_table_new(g_str_hash, g_str_equal);
	FOR_EACH(line, split_lines(whole)) {
		char *space = strrchr(line, ' ');
		REQUIRE(space);
		*space = '\0';
		size_t sum = GPOINTER_TO_SIZE(g_hash_table_lookup(sums, line)) + decimal(space + 1);
		g_hash_table_insert(sums, line, GSIZE_TO_POINTER(sum));
	}
	GString *lines = g_string_new("");
	g_autofree char **keys = (char **)g_hash_table_get_keys_as_array(sums, NULL);
	FOR_EACH(key, keys)
		g_string_append_printf(lines, "%s %zu\n", key,
				       GPOINTER_TO_SIZE(g_hash_table_lookup(sums, key)));
	return sorted_lines(finish(lines));
}
