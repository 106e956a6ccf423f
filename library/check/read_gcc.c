/* GCC's AutoFDO file, in the three layouts that exporter/gcc/afdo.c writes. */
#include "core/base/error.h"
#include "exporter/gcc/version.h"
#include "library/check/readers.h"

#define MAGIC 0x67636461
#define TAG_SUMMARY 0xa8000000
#define TAG_NAMES 0xaa000000
#define TAG_FUNCTIONS 0xac000000

enum {
	LATEST_LAYOUT = 3,
	SUMMARY_FIELDS = 5,
	CUTOFF_SIZE = 20,
};

struct gcc_reader {
	struct cursor bytes;
	uint32_t layout;
	GPtrArray *names;
	struct sample_file *file;
};

bool is_gcc_profile(struct cursor bytes)
{
	return cursor_u32(&bytes) == MAGIC;
}

/* GCC ignores a section's length. */
static bool enter_section(struct gcc_reader *reader, uint32_t tag)
{
	bool is_there = cursor_u32(&reader->bytes) == tag;
	cursor_u32(&reader->bytes);
	return is_there;
}

static bool skip_summary(struct cursor *bytes)
{
	bool is_there = cursor_u32(bytes) == TAG_SUMMARY;
	cursor_take(bytes, SUMMARY_FIELDS * sizeof(uint64_t));
	uint64_t cutoffs = cursor_u64(bytes);
	return is_there && cutoffs <= bytes->left && cursor_take(bytes, cutoffs * CUTOFF_SIZE);
}

/* Layout 1 counts in words, and the others in bytes. */
static const char *take_string(struct gcc_reader *reader)
{
	uint64_t size = (uint64_t)cursor_u32(&reader->bytes) * (reader->layout == 1 ? 4 : 1);
	const char *text = (const char *)cursor_take(&reader->bytes, size);
	return sample_file_name(reader->file, text ?: "", text ? size : 0);
}

static bool read_names(struct gcc_reader *reader)
{
	struct cursor *bytes = &reader->bytes;
	if (!enter_section(reader, TAG_NAMES))
		return false;
	bool has_files = reader->layout == 3;
	for (uint32_t files = has_files ? cursor_u32(bytes) : 0; files && !bytes->overrun; files--)
		take_string(reader);
	for (uint32_t left = cursor_u32(bytes); left && !bytes->overrun; left--) {
		g_ptr_array_add(reader->names, (void *)take_string(reader));
		if (has_files)
			cursor_u32(bytes);
	}
	return !bytes->overrun;
}

/* Returns NULL if there is none, or if the bytes have run out. */
static const char *name_at(const struct gcc_reader *reader, uint64_t index)
{
	return index < reader->names->len && !reader->bytes.overrun ? reader->names->pdata[index]
								    : NULL;
}

static bool read_line(struct gcc_reader *reader, uint32_t copy)
{
	struct cursor *bytes = &reader->bytes;
	uint32_t site = cursor_u32(bytes), targets = cursor_u32(bytes);
	struct copy_count count = {copy, site >> 16, site & 0xffff, cursor_u64(bytes)};
	if (count.discriminator != GCC_FILLER_DISCRIMINATOR)
		sample_file_add_count(reader->file, count);
	for (; targets; targets--) {
		cursor_u32(bytes); /* the kind of histogram */
		const char *callee = name_at(reader, cursor_u64(bytes));
		if (!callee)
			return false;
		sample_file_add_call(reader->file, (struct copy_call){copy, site >> 16, callee});
		cursor_u64(bytes);
	}
	return !bytes->overrun;
}

static bool read_copy(struct gcc_reader *reader, uint32_t caller, uint32_t line, unsigned depth)
{
	struct cursor *bytes = &reader->bytes;
	const char *name = name_at(reader, cursor_u32(bytes));
	if (!name || depth > MAX_COPY_DEPTH)
		return false;
	uint32_t copy = sample_file_add_copy(reader->file, name, caller, line);
	uint32_t lines = cursor_u32(bytes), inlinees = cursor_u32(bytes);
	for (; lines; lines--)
		if (!read_line(reader, copy))
			return false;
	for (; inlinees; inlinees--)
		if (!read_copy(reader, copy, cursor_u32(bytes) >> 16, depth + 1))
			return false;
	return !bytes->overrun;
}

static bool read_functions(struct gcc_reader *reader)
{
	if (!enter_section(reader, TAG_FUNCTIONS))
		return false;
	for (uint32_t left = cursor_u32(&reader->bytes); left; left--) {
		cursor_u64(&reader->bytes); /* how often it was entered */
		if (reader->layout == 3)
			cursor_u64(&reader->bytes); /* when it first ran */
		if (!read_copy(reader, NO_CALLER, 0, 0))
			return false;
	}
	return !reader->bytes.overrun;
}

bool read_gcc_profile(struct cursor bytes, struct sample_file *file, GError **error)
{
	file->is_gcc = true;
	cursor_u32(&bytes);
	uint32_t layout = cursor_u32(&bytes);
	cursor_u32(&bytes);
	if (bytes.overrun)
		return fail_as_damaged("header", error);
	if (!layout || layout > LATEST_LAYOUT)
		return fail(error, ERROR_UNSUPPORTED,
			    "it is a file of GCC's, but no AutoFDO profile of a known layout; name "
			    "one that `trace2prof export -f gcc` wrote");
	if (layout == 3 && !skip_summary(&bytes))
		return fail_as_damaged("summary", error);
	g_autoptr(GPtrArray) names = g_ptr_array_new();
	struct gcc_reader reader = {bytes, layout, names, file};
	return (read_names(&reader) || fail_as_damaged("names", error)) &&
	       (read_functions(&reader) || fail_as_damaged("functions", error));
}
