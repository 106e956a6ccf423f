/*
 * LLVM's sample profile in its text form:
 *
 *	main:TOTAL:HEAD			or [main:3 @ work:5.1 @ leaf]:TOTAL:HEAD
 *	 LINE.DISCRIMINATOR: COUNT target:COUNT ...
 *	 LINE: inlined:TOTAL
 *	  LINE: COUNT
 *	 !CFGChecksum: NUMBER
 */
#include "core/base/error.h"
#include "library/check/readers.h"

#define CHECKSUM "!CFGChecksum: "
#define DIGITS "0123456789"

struct text_reader {
	struct sample_file *file;
	GArray *open; /* of uint32_t: the copy that owns the lines at each indentation, from 1 */
};

static bool take_number(char **text, uint64_t *number)
{
	if (!g_ascii_isdigit(**text))
		return false;
	*number = g_ascii_strtoull(*text, text, 10);
	return true;
}

/* Removes the ":NUMBER" at the end of `text`, which must leave something. */
static bool cut_number(char *text)
{
	char *colon = strrchr(text, ':');
	if (!colon || colon == text || !colon[1] || colon[1 + strspn(colon + 1, DIGITS)])
		return false;
	*colon = '\0';
	return true;
}

static void open_copy(struct text_reader *reader, const char *name, uint32_t caller, uint32_t line)
{
	name = sample_file_name(reader->file, name, strlen(name));
	uint32_t copy = sample_file_add_copy(reader->file, name, caller, line);
	g_array_append_val(reader->open, copy);
}

static bool read_header(struct text_reader *reader, char *text)
{
	for (int numbers = 2; numbers; numbers--)
		if (!cut_number(text))
			return false;
	if (*text == '[') {
		if (!g_str_has_suffix(text, "]"))
			return false;
		reader->file->has_contexts = true;
		text[strlen(text) - 1] = '\0';
		char *last = g_strrstr(text, " @ ");
		text = last ? last + strlen(" @ ") : text + 1;
	}
	open_copy(reader, text, NO_CALLER, 0);
	return true;
}

/* A name can hold spaces and colons, and ends at the first colon that a whole number follows. */
static bool read_targets(struct text_reader *reader, const char *text, struct copy_call call)
{
	text += strspn(text, " ");
	for (const char *colon = text; (colon = strchr(colon, ':'));) {
		const char *end = colon + 1 + strspn(colon + 1, DIGITS);
		if (end > colon + 1 && (!*end || *end == ' ')) {
			call.callee = sample_file_name(reader->file, text, colon - text);
			sample_file_add_call(reader->file, call);
			text = end + strspn(end, " ");
		}
		colon = end;
	}
	return !*text;
}

static bool read_site(struct text_reader *reader, char *text, uint32_t copy)
{
	uint64_t line, discriminator = 0, count;
	if (!take_number(&text, &line))
		return false;
	if (*text == '.') {
		text++;
		if (!take_number(&text, &discriminator))
			return false;
	}
	if (!g_str_has_prefix(text, ": "))
		return false;
	text += strlen(": ");
	if (take_number(&text, &count)) {
		sample_file_add_count(reader->file,
				      (struct copy_count){copy, line, discriminator, count});
		return read_targets(reader, text, (struct copy_call){copy, line, NULL});
	}
	if (!cut_number(text) || reader->open->len > MAX_COPY_DEPTH)
		return false;
	open_copy(reader, text, copy, line);
	return true;
}

static bool read_metadata(struct text_reader *reader, char *text, uint32_t copy)
{
	if (!g_str_has_prefix(text, CHECKSUM))
		return true;
	text += strlen(CHECKSUM);
	uint64_t checksum;
	if (!take_number(&text, &checksum))
		return false;
	const char *name = g_array_index(reader->file->copies, struct function_copy, copy).name;
	sample_file_set_checksum(reader->file, name, checksum);
	return !*text;
}

static bool read_line(struct text_reader *reader, char *text)
{
	size_t depth = strspn(text, " ");
	text += depth;
	if (!*text || *text == '#')
		return true;
	if (depth > reader->open->len)
		return false;
	g_array_set_size(reader->open, depth);
	if (!depth)
		return read_header(reader, text);
	uint32_t copy = g_array_index(reader->open, uint32_t, depth - 1);
	return (*text == '!' ? read_metadata : read_site)(reader, text, copy);
}

bool read_llvm_text_profile(struct cursor bytes, struct sample_file *file, GError **error)
{
	g_autoptr(GArray) open = ARRAY_OF(uint32_t);
	struct text_reader reader = {file, open};
	for (size_t number = 1; bytes.left; number++) {
		const uint8_t *end = memchr(bytes.at, '\n', bytes.left);
		size_t size = end ? (size_t)(end + 1 - bytes.at) : bytes.left;
		g_autofree char *text = g_strndup((const char *)cursor_take(&bytes, size), size);
		if (strlen(text) == size && read_line(&reader, g_strchomp(text)))
			continue;
		if (!file->copies->len)
			return fail(error, ERROR_INPUT,
				    "it is no profile for a compiler; name one that `trace2prof "
				    "export` wrote with -f llvm, llvm-text or gcc");
		g_autofree char *part = g_strdup_printf("line %zu", number);
		return fail_as_damaged(part, error);
	}
	return true;
}
