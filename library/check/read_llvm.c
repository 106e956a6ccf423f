/* LLVM's sample profile in its extensible binary form, as exporter/llvm/extbinary.c writes it. */
#include "core/base/error.h"
#include "library/check/readers.h"

#define MAGIC UINT64_C(0x5350524f46343204) /* its last byte is the form */
#define VERSION 103

#define IS_COMPRESSED 1
#define OWN_FLAG(bit) (UINT64_C(1) << (32 + (bit)))
#define SUMMARY_HAS_CONTEXTS OWN_FLAG(1)
#define NAMES_ARE_HASHED OWN_FLAG(0)
#define METADATA_HAS_CHECKSUMS OWN_FLAG(0)
#define METADATA_HAS_ATTRIBUTES OWN_FLAG(1)

enum section_type {
	SECTION_SUMMARY = 1,
	SECTION_NAMES = 2,
	SECTION_METADATA = 5,
	SECTION_CONTEXTS = 6,
	SECTION_PROFILES = 32,
};

struct llvm_reader {
	struct sample_file *file;
	GPtrArray *names;
	GPtrArray *contexts; /* the name of each one's innermost function */
	struct cursor bytes; /* of the section in hand */
	uint64_t flags;
};

bool is_llvm_profile(struct cursor bytes)
{
	return cursor_uleb128(&bytes) >> 8 == MAGIC >> 8;
}

static uint64_t take_number(struct llvm_reader *reader)
{
	return cursor_uleb128(&reader->bytes);
}

/* Returns NULL if there is none, or if the bytes have run out. */
static const char *take_from(struct llvm_reader *reader, const GPtrArray *names)
{
	uint64_t index = take_number(reader);
	return index < names->len && !reader->bytes.overrun ? names->pdata[index] : NULL;
}

static const char *take_function(struct llvm_reader *reader)
{
	return take_from(reader, reader->file->has_contexts ? reader->contexts : reader->names);
}

/* Takes a line and its discriminator, and returns the line. */
static uint32_t take_site(struct llvm_reader *reader)
{
	uint32_t line = take_number(reader);
	take_number(reader);
	return line;
}

static bool read_summary(struct llvm_reader *reader)
{
	reader->file->has_contexts = reader->flags & SUMMARY_HAS_CONTEXTS;
	return true;
}

static bool read_names(struct llvm_reader *reader)
{
	for (uint64_t left = take_number(reader); left && !reader->bytes.overrun; left--) {
		const char *name = cursor_string(&reader->bytes);
		g_ptr_array_add(reader->names,
				(void *)sample_file_name(reader->file, name, strlen(name)));
	}
	return true;
}

static bool read_contexts(struct llvm_reader *reader)
{
	for (uint64_t left = take_number(reader); left; left--) {
		const char *name = NULL;
		for (uint64_t frames = take_number(reader); frames; frames--) {
			name = take_from(reader, reader->names);
			if (!name)
				return false;
			take_site(reader);
		}
		if (!name)
			return false;
		g_ptr_array_add(reader->contexts, (void *)name);
	}
	return true;
}

static bool read_line(struct llvm_reader *reader, uint32_t copy)
{
	struct copy_count count = {.copy = copy};
	count.line = take_number(reader);
	count.discriminator = take_number(reader);
	count.count = take_number(reader);
	sample_file_add_count(reader->file, count);
	for (uint64_t targets = take_number(reader); targets; targets--) {
		const char *callee = take_from(reader, reader->names);
		if (!callee)
			return false;
		sample_file_add_call(reader->file, (struct copy_call){copy, count.line, callee});
		take_number(reader);
	}
	return !reader->bytes.overrun;
}

static bool read_copy(struct llvm_reader *reader, uint32_t caller, uint32_t line, unsigned depth)
{
	const char *name = depth ? take_from(reader, reader->names) : take_function(reader);
	if (!name || depth > MAX_COPY_DEPTH)
		return false;
	uint32_t copy = sample_file_add_copy(reader->file, name, caller, line);
	take_number(reader); /* its total */
	for (uint64_t lines = take_number(reader); lines; lines--)
		if (!read_line(reader, copy))
			return false;
	for (uint64_t inlinees = take_number(reader); inlinees; inlinees--)
		if (!read_copy(reader, copy, take_site(reader), depth + 1))
			return false;
	return true;
}

static bool read_profiles(struct llvm_reader *reader)
{
	while (reader->bytes.left) {
		take_number(reader); /* how often it was entered */
		if (!read_copy(reader, NO_CALLER, 0, 0))
			return false;
	}
	return true;
}

static bool read_function_metadata(struct llvm_reader *reader, unsigned depth)
{
	const char *name = take_function(reader);
	if (!name || depth > MAX_COPY_DEPTH)
		return false;
	sample_file_set_checksum(reader->file, name, take_number(reader));
	if (reader->flags & METADATA_HAS_ATTRIBUTES)
		take_number(reader);
	for (uint64_t left = reader->file->has_contexts ? 0 : take_number(reader); left; left--) {
		take_site(reader);
		if (!read_function_metadata(reader, depth + 1))
			return false;
	}
	return true;
}

static bool read_metadata(struct llvm_reader *reader)
{
	while (reader->flags & METADATA_HAS_CHECKSUMS && reader->bytes.left)
		if (!read_function_metadata(reader, 0))
			return false;
	return true;
}

/* Each needs only those before it. */
static const struct section {
	enum section_type type;
	const char *name;
	bool (*read)(struct llvm_reader *reader);
} sections[] = {
	{SECTION_SUMMARY, "summary", read_summary},
	{SECTION_NAMES, "names", read_names},
	{SECTION_CONTEXTS, "contexts", read_contexts},
	{SECTION_PROFILES, "functions", read_profiles},
	{SECTION_METADATA, "checksums", read_metadata},
};

static bool fail_as_foreign(GError **error)
{
	return fail(error, ERROR_UNSUPPORTED,
		    "it is an LLVM profile in a form that trace2prof does not write; check the one "
		    "that was exported, or convert it with `llvm-profdata merge --sample --text`");
}

/* Sections of one type may not repeat, or a small file could have its bytes read many times. */
static bool read_section(struct llvm_reader *reader, const struct section *section,
			 struct cursor whole, struct cursor table, GError **error)
{
	bool is_read = false;
	for (uint64_t rows = cursor_u64(&table); rows; rows--) {
		uint64_t type = cursor_u64(&table), flags = cursor_u64(&table);
		struct cursor rest = whole;
		cursor_take(&rest, cursor_u64(&table));
		reader->bytes = cursor_part(&rest, cursor_u64(&table));
		if (table.overrun || rest.overrun)
			return fail_as_damaged("table of sections", error);
		if (type != section->type || !reader->bytes.left)
			continue;
		if (is_read || flags & IS_COMPRESSED ||
		    (type == SECTION_NAMES && flags & NAMES_ARE_HASHED))
			return fail_as_foreign(error);
		reader->flags = flags;
		is_read = true;
		if (!section->read(reader) || reader->bytes.overrun)
			return fail_as_damaged(section->name, error);
	}
	return !table.overrun || fail_as_damaged("table of sections", error);
}

bool read_llvm_profile(struct cursor bytes, struct sample_file *file, GError **error)
{
	struct cursor table = bytes;
	uint64_t magic = cursor_uleb128(&table), version = cursor_uleb128(&table);
	if (table.overrun)
		return fail_as_damaged("header", error);
	if (magic != MAGIC || version != VERSION)
		return fail_as_foreign(error);
	g_autoptr(GPtrArray) names = g_ptr_array_new(), contexts = g_ptr_array_new();
	struct llvm_reader reader = {.file = file, .names = names, .contexts = contexts};
	for (size_t i = 0; i < G_N_ELEMENTS(sections); i++)
		if (!read_section(&reader, &sections[i], bytes, table, error))
			return false;
	return true;
}
