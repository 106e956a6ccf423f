/* GCC's AutoFDO file, in its three layouts. Each release accepts exactly one. */
#include "core/base/error.h"
#include "exporter/autofdo/sum.h"
#include "exporter/autofdo/summary.h"
#include "exporter/common/diagnosis.h"
#include "exporter/gcc/completion.h"
#include "exporter/gcc/samples.h"
#include "exporter/gcc/version.h"

#include <string.h>

#define MAGIC 0x67636461
#define TAG_SUMMARY 0xa8000000
#define TAG_NAMES 0xaa000000
#define TAG_FUNCTIONS 0xac000000
#define TAG_MODULES 0xae000000
#define TAG_WORKING_SET 0xaf000000
#define NO_FILE 0xffffffff

enum {
	INDIRECT_CALL_HISTOGRAM = 7,
	WORKING_SET_ENTRIES = 128,
};

struct afdo_writer {
	unsigned layout;
	bool marks_fillers;
	GPtrArray *names;
	GHashTable *indexes; /* into `names`, by the sample profile's copy of a name */
};

static void put32(GString *out, uint32_t value)
{
	value = GUINT32_TO_LE(value);
	g_string_append_len(out, (const char *)&value, sizeof(value));
}

static void put64(GString *out, uint64_t value)
{
	put32(out, value);
	put32(out, value >> 32);
}

/* Layout 1 counts in words, and the others in bytes. */
static void put_string(const struct afdo_writer *writer, GString *out, const char *string)
{
	size_t size = strlen(string) + 1, unit = writer->layout == 1 ? 4 : 1;
	put32(out, (size + unit - 1) / unit);
	g_string_append(out, string);
	g_string_append_len(out, "\0\0\0", 1 + -size % unit);
}

/* GCC ignores a section's length, which is in words. */
static void put_section(GString *out, uint32_t tag, const GString *body)
{
	put32(out, tag);
	put32(out, (body->len + 3) / 4);
	g_string_append_len(out, body->str, body->len);
}

static uint32_t index_of(struct afdo_writer *writer, const char *name)
{
	uint32_t index = GPOINTER_TO_UINT(g_hash_table_lookup(writer->indexes, name));
	if (index)
		return index;
	g_hash_table_insert(writer->indexes, (void *)name, GUINT_TO_POINTER(writer->names->len));
	g_ptr_array_add(writer->names, (void *)name);
	return writer->names->len - 1;
}

static void put_site(GString *out, struct sample_site site)
{
	put32(out, site.line_offset << 16 | site.discriminator);
}

static void put_line(struct afdo_writer *writer, GString *out, const struct sample_line *line)
{
	struct sample_site site = line->site;
	if (writer->marks_fillers && !line->is_counted)
		site.discriminator = GCC_FILLER_DISCRIMINATOR;
	put_site(out, site);
	put32(out, line->targets ? line->targets->len : 0);
	put64(out, line->count);
	if (!line->targets)
		return;
	ARRAY_FOREACH(struct sample_target, target, line->targets) {
		put32(out, INDIRECT_CALL_HISTOGRAM);
		put64(out, index_of(writer, target->name));
		put64(out, target->count);
	}
}

static void put_function(struct afdo_writer *writer, GString *out,
			 const struct sample_function *function)
{
	if (function->caller) {
		put_site(out, function->site);
	} else {
		put64(out, function->head);
		if (writer->layout == 3)
			put64(out, 0); /* when it first ran */
	}
	put32(out, index_of(writer, function->name));
	put32(out, function->lines->len);
	put32(out, function->inlinees->len);
	for (size_t i = 0; i < function->lines->len; i++)
		put_line(writer, out, g_ptr_array_index(function->lines, i));
	for (size_t i = 0; i < function->inlinees->len; i++)
		put_function(writer, out, g_ptr_array_index(function->inlinees, i));
}

/* A name with no source file matches in any unit; a wrong file would lose its counts silently. */
static void put_names(const struct afdo_writer *writer, GString *out)
{
	g_autoptr(GString) body = g_string_new("");
	if (writer->layout == 3)
		put32(body, 0); /* source files */
	put32(body, writer->names->len);
	for (size_t i = 0; i < writer->names->len; i++) {
		put_string(writer, body, g_ptr_array_index(writer->names, i));
		if (writer->layout == 3)
			put32(body, NO_FILE);
	}
	put_section(out, TAG_NAMES, body);
}

/* LLVM's summary. Unlike the other sections, it has no length. */
static void put_summary(GString *out, const struct sample_profile *samples)
{
	struct profile_summary summary = summary_of(samples);
	put32(out, TAG_SUMMARY);
	const uint64_t fields[] = {summary.total, summary.largest_count, summary.largest_head,
				   summary.lines, summary.functions,	 SUMMARY_CUTOFFS};
	for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
		put64(out, fields[i]);
	for (size_t i = 0; i < SUMMARY_CUTOFFS; i++) {
		put32(out, summary.cutoffs[i].per_million);
		put64(out, summary.cutoffs[i].least_count);
		put64(out, summary.cutoffs[i].lines);
	}
}

/* GCC reads the modules, of which there are none, and AutoFDO's own tools also the working set. */
static void put_unused_sections(GString *out)
{
	put32(out, TAG_MODULES);
	put32(out, 0);
	put32(out, 0);
	g_autoptr(GString) working_set = g_string_new("");
	for (unsigned i = 0; i < WORKING_SET_ENTRIES; i++) {
		put32(working_set, 0);
		put64(working_set, 0);
	}
	put_section(out, TAG_WORKING_SET, working_set);
}

static unsigned layout_for(unsigned version)
{
	return 1 + (version >= GCC_WITH_LAYOUT_2) + (version >= GCC_WITH_LAYOUT_3);
}

static void put_file(GString *out, const struct sample_profile *samples, unsigned consumer)
{
	const unsigned layout = layout_for(consumer);
	g_autoptr(GPtrArray) names = g_ptr_array_new();
	g_autoptr(GHashTable) indexes = g_hash_table_new(NULL, NULL);
	struct afdo_writer writer = {layout, consumer < GCC_MATCHING_DISCRIMINATORS, names,
				     indexes};
	g_ptr_array_add(names, ""); /* a call to name 0 crashes GCC */

	g_autoptr(GString) functions = g_string_new("");
	put32(functions, samples->functions->len);
	for (size_t i = 0; i < samples->functions->len; i++)
		put_function(&writer, functions, g_ptr_array_index(samples->functions, i));

	put32(out, MAGIC);
	put32(out, layout);
	put32(out, 0);
	if (layout == 3)
		put_summary(out, samples);
	put_names(&writer, out);
	put_section(out, TAG_FUNCTIONS, functions);
	put_unused_sections(out);
}

enum {
	MAX_VERSION = 99
};

/* GCC calls itself "GNU C17 12.2.0 -O2", with any language. Its assembler is "GNU AS 2.40". */
static unsigned parse_producer(const char *producer)
{
	if (!producer || !g_str_has_prefix(producer, "GNU ") ||
	    g_str_has_prefix(producer, "GNU AS "))
		return 0;
	const char *space = strchr(producer + strlen("GNU "), ' ');
	uint64_t version = space ? g_ascii_strtoull(space + 1, NULL, 10) : 0;
	return version <= MAX_VERSION ? version : 0;
}

/*
 * The major version of the GCC whose code ran most, or 0 if DWARF names none. Static libraries
 * bring in code from other compilers, so the first unit does not decide.
 */
static unsigned gcc_version_of(const struct executed *code)
{
	uint64_t runs[MAX_VERSION + 1] = {0};
	for (const struct range_count *range = code->ranges; range < code->ranges_end; range++) {
		uint64_t offset = location_offset(range->first);
		runs[parse_producer(binary_producer_at(code->binary, offset))] += range->count;
	}
	runs[0] = 0;
	unsigned most = 0;
	for (unsigned version = 1; version <= MAX_VERSION; version++)
		if (runs[version] > runs[most])
			most = version;
	return most;
}

/* `data` is the release that will read the profile. If it is 0, the binary's own is put there. */
static struct sample_profile *samples_of(const struct writer_input *input, void *data,
					 GError **error)
{
	struct executed code;
	if (!executed_open(&code, input, error))
		return NULL;
	unsigned producer = gcc_version_of(&code), *consumer = data;
	*consumer = *consumer ?: producer;
	struct gcc_versions versions = {producer, *consumer};
	g_autoptr(SampleProfile) samples = gcc_samples_build(&code, versions);
	if (!diagnose_source_profile(input, !samples->functions->len, error))
		return NULL;
	if (versions.consumer)
		return g_steal_pointer(&samples);
	(void)fail(error, ERROR_INPUT,
		   "%s was not built by GCC, so the layout is unknown; name the GCC that will "
		   "read the profile, as in --gcc-version 12, or export -f llvm for clang",
		   binary_path(code.binary));
	return NULL;
}

bool write_gcc(const struct writer_input *input, GString *out, GError **error)
{
	unsigned consumer = input->gcc_version;
	g_autoptr(SampleProfile) samples = sum_of_binaries(input, samples_of, &consumer, error);
	if (samples && consumer < GCC_WITH_LAYOUT_3)
		cool_rare_lines(samples);
	if (samples)
		put_file(out, samples, consumer);
	return samples;
}
