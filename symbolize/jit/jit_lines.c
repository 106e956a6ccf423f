#include "symbolize/jit/jit_lines.h"

#include "core/base/array.h"
#include "symbolize/binary/binary.h"

enum {
	ENTRY_SIZE = 16, /* before its file name */
	/* V8 and LLVM add this to each address, as perf once put the code after an ELF header. */
	ELF_HEADER_BIAS = 64,
	CLOBBERED_BYTES = 16, /* what the C library overwrites in memory that was freed */
};

struct entry {
	uint64_t distance; /* from the function's start */
	uint32_t line;
	const char *file;
	size_t file_size;
};

static bool begins_entry(struct cursor at, const struct jit_load *load)
{
	return at.left > ENTRY_SIZE &&
	       load_u64(at.at) - load->address <= load->size + ELF_HEADER_BIAS;
}

/* Node 20 writes some file names after freeing them, so a zero ends one only if an entry follows.
 */
static bool next_entry(struct cursor *entries, const struct jit_load *load, struct entry *entry)
{
	if (!begins_entry(*entries, load))
		return false;
	entry->distance = cursor_u64(entries) - load->address;
	entry->line = cursor_u32(entries);
	cursor_u32(entries); /* V8 has a column here, and others a discriminator */
	entry->file = (const char *)entries->at;
	entry->file_size = 0;
	do {
		const char *part = cursor_string(entries);
		if (*part)
			entry->file_size = part + strlen(part) - entry->file;
	} while (entries->left && !begins_entry(*entries, load));
	return entry->file_size || !entries->overrun;
}

/* V8 ends a function's name with " FILE:LINE:COLUMN". Returns the size up to the end of FILE. */
static size_t size_before_position(const char *name)
{
	size_t size = strlen(name);
	for (int field = 0; field < 2; field++) {
		while (size && g_ascii_isdigit(name[size - 1]))
			size--;
		size = size && name[size - 1] == ':' ? size - 1 : 0;
	}
	return size;
}

/* The entries of one function. */
struct line_reader {
	const struct described_function *function;
	size_t name_size; /* up to the end of the file in it */
	GStringChunk *names;
	const char *own_file, *previous_file;
};

static const char *file_of(struct line_reader *reader, const struct entry *entry)
{
	size_t size = entry->file_size;
	if (size == 1 && *entry->file == '\xff')
		return reader->previous_file;
	if (!size || !memchr(entry->file, 0, size))
		return size ? entry->file : "";
	if (size >= reader->name_size)
		return "";
	const char *own = reader->function->name + reader->name_size - size;
	size_t lost = MIN(size, CLOBBERED_BYTES);
	if (own[-1] != ' ' || memcmp(own + lost, entry->file + lost, size - lost) != 0)
		return "";
	if (!reader->own_file || strlen(reader->own_file) != size)
		reader->own_file = g_string_chunk_insert_len(reader->names, own, size);
	return reader->own_file;
}

static void add_lines(GArray *lines, const struct described_function *function, uint64_t bias,
		      GStringChunk *names)
{
	const struct jit_load *load = &function->load;
	struct line_reader reader = {function, size_before_position(function->name), names, NULL,
				     ""};
	struct cursor entries = function->entries;
	size_t first = lines->len;
	for (struct entry entry; next_entry(&entries, load, &entry);) {
		reader.previous_file = file_of(&reader, &entry);
		/* The first line takes in the prologue. */
		uint64_t distance = lines->len == first ? 0 : entry.distance - bias;
		struct listed_line line = {load->offset + distance, reader.previous_file,
					   entry.line};
		if (distance < load->size)
			g_array_append_val(lines, line);
	}
	g_array_append_vals(lines, &(struct listed_line){load->offset + load->size, "", 0}, 1);
}

/* Without the bias, some function has a line near its start. */
static uint64_t bias_of(const GArray *functions)
{
	ARRAY_FOREACH(const struct described_function, function, functions) {
		struct cursor entries = function->entries;
		for (struct entry entry; next_entry(&entries, &function->load, &entry);)
			if (entry.distance < ELF_HEADER_BIAS)
				return 0;
	}
	return ELF_HEADER_BIAS;
}

static int compare_starts(const void *left, const void *right)
{
	const struct listed_line *a = left, *b = right;
	return COMPARE(a->start, b->start);
}

GArray *jit_lines_read(const GArray *functions, GStringChunk *names)
{
	GArray *lines = ARRAY_OF(struct listed_line);
	uint64_t bias = bias_of(functions);
	ARRAY_FOREACH(const struct described_function, function, functions)
		add_lines(lines, function, bias, names);
	g_array_sort(lines, compare_starts);
	return lines;
}
