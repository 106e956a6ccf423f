/*
 * Each binary has three lists, each after its length: FIRST-LAST:COUNT, ADDRESS:COUNT and
 * FROM->TO:COUNT. Comments after them give its build id and its path.
 */
#include "library/inputs/ranges.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/profile/kinds.h"
#include "exporter/common/writer.h"

struct parser {
	GStrv lines;
	size_t next;
	struct profile *profile;
};

struct text_row {
	uint64_t from, to, count;
};

/* Returns the next line that is not blank, without taking it; or NULL. */
static char *peek_line(struct parser *parser)
{
	for (char *line; (line = parser->lines[parser->next]); parser->next++)
		if (*g_strchug(line))
			return line;
	return NULL;
}

/* Takes the next line and returns its text if it is a comment; else returns NULL. */
static char *take_comment(struct parser *parser)
{
	char *line = peek_line(parser);
	if (!line || !g_str_has_prefix(line, "//"))
		return NULL;
	parser->next++;
	return g_strstrip(line + 2);
}

static bool expected(const struct parser *parser, const char *what, GError **error)
{
	if (!parser->lines[parser->next])
		return fail(error, ERROR_INPUT,
			    "these ranges end where %s should follow; copy the whole file", what);
	return fail(
		error, ERROR_INPUT,
		"line %zu is not %s; give ranges as `-f ranges` or `simpleperf inject` wrote them",
		parser->next + 1, what);
}

static const char *without_hex_prefix(const char *digits)
{
	return digits + (g_ascii_strncasecmp(digits, "0x", 2) ? 0 : 2);
}

static bool parse_offset(char *text, uint64_t *offset)
{
	return g_ascii_string_to_unsigned(without_hex_prefix(g_strstrip(text)), 16, 0,
					  MAX_FILE_OFFSET, offset, NULL);
}

static bool parse_count(char *text, uint64_t *count)
{
	return g_ascii_string_to_unsigned(g_strstrip(text), 10, 0, UINT64_MAX, count, NULL);
}

/* Ends `text` at `separator`, and returns what followed; or NULL. */
static char *split_at(char *text, const char *separator)
{
	char *found = strstr(text, separator);
	if (!found)
		return NULL;
	*found = 0;
	return found + strlen(separator);
}

static bool parse_entry(char *line, const char *separator, struct text_row *entry)
{
	char *count = split_at(line, ":"), *to = separator ? split_at(line, separator) : line;
	return count && to && parse_offset(line, &entry->from) && parse_offset(to, &entry->to) &&
	       parse_count(count, &entry->count);
}

static bool parse_list(struct parser *parser, const char *separator, const char *form,
		       GArray *entries, GError **error)
{
	uint64_t length;
	char *line = peek_line(parser);
	if (!line || !parse_count(line, &length))
		return expected(parser, "the length of a list", error);
	for (parser->next++; length--; parser->next++) {
		struct text_row entry;
		line = peek_line(parser);
		if (!line || !parse_entry(line, separator, &entry))
			return expected(parser, form, error);
		if (entry.count)
			g_array_append_val(entries, entry);
	}
	return true;
}

/* simpleperf pads an id with zeros, and writes nothing but zeros if there is none. */
static bool parse_build_id(const char *digits, struct build_id *id)
{
	*id = (struct build_id){0};
	for (digits = without_hex_prefix(digits); *digits; digits += 2) {
		if (!g_ascii_isxdigit(digits[0]) || !g_ascii_isxdigit(digits[1]))
			return false;
		if (id->size < MAX_BUILD_ID_SIZE)
			id->bytes[id->size++] = g_ascii_xdigit_value(digits[0]) << 4 |
						g_ascii_xdigit_value(digits[1]);
	}
	if (build_id_equal(id, &(struct build_id){0}))
		id->size = 0;
	return true;
}

/* The text does not say what a binary is, but its name does. */
static void classify(struct module *module)
{
	g_autofree char *name = g_path_get_basename(module->path);
	module->is_kernel =
		g_regex_match_simple("^\\[kernel|^vmlinux|\\.ko$", name, G_REGEX_RAW, 0);
	module->is_program =
		!module->is_kernel &&
		!g_regex_match_simple("^\\[|\\.so\\b|^linker(64)?$", name, G_REGEX_RAW, 0);
}

/* A path that would not survive as a line is in quotes, with C's escapes. */
static char *unquote(const char *text)
{
	size_t end = 1;
	while (*text == '"' && text[end] && text[end] != '"')
		end += text[end] == '\\' && text[end + 1] ? 2 : 1;
	if (*text != '"' || !g_str_equal(text + end, "\""))
		return g_strdup(text);
	g_autofree char *escaped = g_strndup(text + 1, end - 1);
	return g_strcompress(escaped);
}

static bool parse_identity(struct parser *parser, const char *default_path, uint32_t *index,
			   GError **error)
{
	struct build_id id = {0};
	g_autofree char *path = NULL;
	for (char *comment; (comment = take_comment(parser));) {
		if (!g_str_has_prefix(comment, RANGES_BUILD_ID_LABEL)) {
			path = path ?: unquote(comment);
		} else if (!parse_build_id(g_strchug(comment + strlen(RANGES_BUILD_ID_LABEL)),
					   &id)) {
			parser->next--;
			return expected(parser, "a build id in hex", error);
		}
	}
	struct modules *modules = &parser->profile->modules;
	bool is_only_one = modules->list->len == 1 && !peek_line(parser);
	if (!path && !is_only_one)
		return expected(parser, "the binary's path after //", error);
	if (!path && !default_path)
		return fail(error, ERROR_INPUT,
			    "these ranges do not name their binary; give that one with --binary");
	struct module *module = modules_intern(modules, path ?: default_path, &id);
	if (!paths_share_offsets(module->path, path ?: default_path))
		return fail(error, ERROR_INPUT,
			    "these ranges count one kernel as %s and as %s, whose offsets differ; "
			    "export each on its own",
			    module->path, path ?: default_path);
	if (module->index)
		classify(module);
	*index = module->index;
	return true;
}

static bool parse_binary(struct parser *parser, const char *default_path, GError **error)
{
	g_autoptr(GArray) ranges = ARRAY_OF(struct text_row), addresses = ARRAY_OF(struct text_row);
	g_autoptr(GArray) branches = ARRAY_OF(struct text_row);
	uint32_t module = 0;
	if (!parse_list(parser, "-", "a range, FIRST-LAST:COUNT", ranges, error) ||
	    !parse_list(parser, NULL, "a sampled address, ADDRESS:COUNT", addresses, error) ||
	    !parse_list(parser, "->", "a branch, FROM->TO:COUNT", branches, error) ||
	    !parse_identity(parser, default_path, &module, error))
		return false;

	struct profile *profile = parser->profile;
	ARRAY_FOREACH(const struct text_row, entry, ranges) {
		struct range_count range = {.first = location_at(module, entry->from),
					    .last = location_at(module, entry->to),
					    .count = entry->count};
		g_array_append_val(profile->ranges, range);
	}
	ARRAY_FOREACH(const struct text_row, entry, addresses) {
		struct sample_count sample = {location_at(module, entry->from), entry->count,
					      .period = entry->count};
		g_array_append_val(profile->samples, sample);
	}
	ARRAY_FOREACH(const struct text_row, entry, branches) {
		struct branch_count branch = {location_at(module, entry->from),
					      entry->to ? location_at(module, entry->to) : NOWHERE,
					      entry->count};
		g_array_append_val(profile->branches, branch);
	}
	return true;
}

bool ranges_text_parse(GBytes *text, const char *default_path, struct profile *empty,
		       GError **error)
{
	g_auto(GStrv) lines = text_lines(text);
	struct parser parser = {lines, 0, empty};
	while (take_comment(&parser))
		continue;
	do {
		if (!parse_binary(&parser, default_path, error))
			return false;
	} while (peek_line(&parser));
	return true;
}
