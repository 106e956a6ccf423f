/* LLVM's sample profile in its extensible binary form, laid out as LLVM 19 writes it. */
#include "exporter/autofdo/summary.h"
#include "exporter/llvm/samples.h"

#include <string.h>

#define MAGIC UINT64_C(0x5350524f46343204)
#define VERSION 103

/* Each type of section gives its own meaning to the upper half of its flags. */
#define OWN_FLAG(bit) (UINT64_C(1) << (32 + (bit)))
#define SUMMARY_IS_PARTIAL OWN_FLAG(0)
#define SUMMARY_HAS_CONTEXTS OWN_FLAG(1)
#define SUMMARY_IS_FLOW_SENSITIVE OWN_FLAG(2)
#define NAMES_ARE_UNIQUE OWN_FLAG(2)
#define OFFSETS_ARE_IN_PREORDER OWN_FLAG(0)
#define METADATA_HAS_CHECKSUMS OWN_FLAG(0)
#define METADATA_HAS_ATTRIBUTES OWN_FLAG(1)

struct section_writer {
	const struct sample_profile *samples;
	const struct writer_input *input;
	GString *out;
	GPtrArray *entries;  /* of struct sample_function: the top-level ones, or all contexts */
	GArray *offsets;     /* of uint64_t: where each entry starts within its section */
	GHashTable *numbers; /* each name's index in the table of names */
};

static void put_number(struct section_writer *writer, uint64_t value)
{
	for (; value > 0x7f; value >>= 7)
		g_string_append_c(writer->out, (char)(value | 0x80));
	g_string_append_c(writer->out, (char)value);
}

static void put_site(struct section_writer *writer, struct sample_site site)
{
	put_number(writer, site.line_offset);
	put_number(writer, site.discriminator);
}

static void put_name(struct section_writer *writer, const char *name)
{
	put_number(writer, GPOINTER_TO_SIZE(g_hash_table_lookup(writer->numbers, name)));
}

static void put_string(struct section_writer *writer, const char *string)
{
	g_string_append_len(writer->out, string, (gssize)strlen(string) + 1);
}

static void put_entry_key(struct section_writer *writer, size_t index)
{
	const struct sample_function *entry = g_ptr_array_index(writer->entries, index);
	if (writer->samples->has_contexts)
		put_number(writer, index);
	else
		put_name(writer, entry->name);
}

/* Each of the functions that write a section returns its flags. */

static uint64_t put_summary(struct section_writer *writer)
{
	struct profile_summary summary = summary_of(writer->samples);
	put_number(writer, summary.total);
	put_number(writer, summary.largest_count);
	put_number(writer, summary.largest_head);
	put_number(writer, summary.lines);
	put_number(writer, summary.functions);
	put_number(writer, SUMMARY_CUTOFFS);
	for (size_t i = 0; i < SUMMARY_CUTOFFS; i++) {
		put_number(writer, summary.cutoffs[i].per_million);
		put_number(writer, summary.cutoffs[i].least_count);
		put_number(writer, summary.cutoffs[i].lines);
	}
	return (writer->input->profile->is_whole ? 0 : SUMMARY_IS_PARTIAL) |
	       (writer->samples->has_contexts ? SUMMARY_HAS_CONTEXTS : 0) |
	       (writer->samples->is_flow_sensitive ? SUMMARY_IS_FLOW_SENSITIVE : 0);
}

static void collect_names(const GPtrArray *functions, GHashTable *names)
{
	for (size_t i = 0; i < functions->len; i++) {
		const struct sample_function *function = g_ptr_array_index(functions, i);
		g_hash_table_add(names, (void *)function->name);
		for (size_t j = 0; j < function->lines->len; j++) {
			const struct sample_line *line = g_ptr_array_index(function->lines, j);
			if (line->targets)
				ARRAY_FOREACH(struct sample_target, target, line->targets)
					g_hash_table_add(names, (void *)target->name);
		}
		collect_names(function->inlinees, names);
	}
}

static int compare_names(const void *left, const void *right)
{
	return strcmp(*(const char *const *)left, *(const char *const *)right);
}

static uint64_t put_names(struct section_writer *writer)
{
	collect_names(writer->samples->functions, writer->numbers);
	unsigned count;
	g_autofree void **names = g_hash_table_get_keys_as_array(writer->numbers, &count);
	qsort((void *)names, count, sizeof(*names), compare_names);

	uint64_t flags = 0;
	put_number(writer, count);
	for (size_t i = 0; i < count; i++) {
		g_hash_table_insert(writer->numbers, names[i], GSIZE_TO_POINTER(i));
		put_string(writer, names[i]);
		/* Without the flag, the compiler cuts this suffix from its own names. */
		if (strstr(names[i], ".__uniq."))
			flags = NAMES_ARE_UNIQUE;
	}
	return flags;
}

static void put_frames(struct section_writer *writer, const struct sample_function *function,
		       struct sample_site site, size_t depth)
{
	if (function->caller)
		put_frames(writer, function->caller, function->site, depth + 1);
	else
		put_number(writer, depth);
	put_name(writer, function->name);
	put_site(writer, site);
}

static uint64_t put_contexts(struct section_writer *writer)
{
	size_t count = writer->samples->has_contexts ? writer->entries->len : 0;
	put_number(writer, count);
	for (size_t i = 0; i < count; i++)
		put_frames(writer, g_ptr_array_index(writer->entries, i), (struct sample_site){0},
			   1);
	return 0;
}

static void put_line(struct section_writer *writer, const struct sample_line *line)
{
	put_site(writer, line->site);
	put_number(writer, line->count);
	put_number(writer, line->targets ? line->targets->len : 0);
	if (!line->targets)
		return;
	ARRAY_FOREACH(struct sample_target, target, line->targets) {
		put_name(writer, target->name);
		put_number(writer, target->count);
	}
}

static void put_body(struct section_writer *writer, const struct sample_function *function)
{
	put_number(writer, function->total);
	put_number(writer, function->lines->len);
	for (size_t i = 0; i < function->lines->len; i++)
		put_line(writer, g_ptr_array_index(function->lines, i));

	size_t nested = writer->samples->has_contexts ? 0 : function->inlinees->len;
	put_number(writer, nested);
	for (size_t i = 0; i < nested; i++) {
		const struct sample_function *inlinee = g_ptr_array_index(function->inlinees, i);
		put_site(writer, inlinee->site);
		put_name(writer, inlinee->name);
		put_body(writer, inlinee);
	}
}

static uint64_t put_profiles(struct section_writer *writer)
{
	size_t start = writer->out->len;
	for (size_t i = 0; i < writer->entries->len; i++) {
		const struct sample_function *entry = g_ptr_array_index(writer->entries, i);
		g_array_append_vals(writer->offsets, &(uint64_t){writer->out->len - start}, 1);
		put_number(writer, entry->head);
		put_entry_key(writer, i);
		put_body(writer, entry);
	}
	return 0;
}

/* A function that is listed here and has no profile is cold. One that is not listed is unknown. */
static uint64_t put_symbols(struct section_writer *writer)
{
	const struct writer_input *input = writer->input;
	if (!input->profile->is_whole)
		return 0;
	g_autoptr(GPtrArray) names = g_ptr_array_new();
	for (size_t i = 0; i < input->modules->len; i++) {
		struct binary *binary = binaries_find(input->binaries, input->modules->pdata[i]);
		if (binary)
			g_ptr_array_extend_and_steal(names, binary_function_names(binary));
	}
	g_ptr_array_sort(names, compare_names);
	for (size_t i = 0; i < names->len; i++)
		if ((!i || !g_str_equal(names->pdata[i], names->pdata[i - 1])) &&
		    !g_hash_table_contains(writer->samples->uncounted, names->pdata[i]))
			put_string(writer, names->pdata[i]);
	return 0;
}

static uint64_t put_offsets(struct section_writer *writer)
{
	put_number(writer, writer->entries->len);
	for (size_t i = 0; i < writer->entries->len; i++) {
		put_entry_key(writer, i);
		put_number(writer, g_array_index(writer->offsets, uint64_t, i));
	}
	return writer->samples->has_contexts ? OFFSETS_ARE_IN_PREORDER : 0;
}

static void put_function_metadata(struct section_writer *writer,
				  const struct sample_function *function)
{
	if (writer->samples->is_probe_based)
		put_number(writer, function->checksum);
	if (writer->samples->has_contexts) {
		put_number(writer, 0); /* attributes */
		return;
	}
	put_number(writer, function->inlinees->len);
	for (size_t i = 0; i < function->inlinees->len; i++) {
		const struct sample_function *inlinee = g_ptr_array_index(function->inlinees, i);
		put_site(writer, inlinee->site);
		put_name(writer, inlinee->name);
		put_function_metadata(writer, inlinee);
	}
}

static uint64_t put_metadata(struct section_writer *writer)
{
	uint64_t flags = (writer->samples->is_probe_based ? METADATA_HAS_CHECKSUMS : 0) |
			 (writer->samples->has_contexts ? METADATA_HAS_ATTRIBUTES : 0);
	for (size_t i = 0; flags && i < writer->entries->len; i++) {
		put_entry_key(writer, i);
		put_function_metadata(writer, g_ptr_array_index(writer->entries, i));
	}
	return flags;
}

/* In the order of their data. A reader follows the table, and needs the offsets sooner. */
static const struct {
	uint64_t type;
	size_t row;
	uint64_t (*put)(struct section_writer *writer);
} sections[] = {
	{1, 0, put_summary}, {2, 1, put_names},	  {6, 2, put_contexts}, {32, 4, put_profiles},
	{3, 5, put_symbols}, {4, 3, put_offsets}, {5, 6, put_metadata},
};

static void put_file(struct section_writer *writer)
{
	GString *out = writer->out;
	put_number(writer, MAGIC);
	put_number(writer, VERSION);
	struct {
		uint64_t count;
		struct row {
			uint64_t type, flags, offset, size;
		} rows[G_N_ELEMENTS(sections)];
	} table = {.count = GUINT64_TO_LE(G_N_ELEMENTS(sections))};
	size_t table_start = out->len;
	g_string_set_size(out, table_start + sizeof(table));

	for (size_t i = 0; i < G_N_ELEMENTS(sections); i++) {
		uint64_t start = out->len, flags = sections[i].put(writer);
		table.rows[sections[i].row] =
			(struct row){GUINT64_TO_LE(sections[i].type), GUINT64_TO_LE(flags),
				     GUINT64_TO_LE(start), GUINT64_TO_LE(out->len - start)};
	}
	memcpy(out->str + table_start, &table, sizeof(table));
}

bool write_llvm(const struct writer_input *input, GString *out, GError **error)
{
	g_autoptr(SampleProfile) samples = llvm_samples_build(input, error);
	if (!samples)
		return false;
	g_autoptr(GPtrArray) entries = llvm_samples_entries(samples);
	g_autoptr(GArray) offsets = ARRAY_OF(uint64_t);
	g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL);
	put_file(&(struct section_writer){samples, input, out, entries, offsets, numbers});
	return true;
}
