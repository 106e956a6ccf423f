/* AutoFDO's text of ranges, samples and branches by file offset, in simpleperf's layout. */
#include <inttypes.h>

#include "core/base/error.h"
#include "exporter/common/writer.h"

/* The rows of one module, in a list that is sorted by the location at the start of each row. */
struct slice {
	size_t first, end;
};

static size_t first_row_from(GArray *rows, uint32_t module)
{
	size_t size = g_array_get_element_size(rows);
	return ARRAY_PARTITION(i, rows->len,
			       location_module(*(location_t *)(rows->data + i * size)) < module);
}

static struct slice slice_of(GArray *rows, uint32_t module)
{
	return (struct slice){first_row_from(rows, module), first_row_from(rows, module + 1)};
}

static void write_range_list(GString *out, GArray *ranges, uint32_t module)
{
	struct slice slice = slice_of(ranges, module);
	g_string_append_printf(out, "%zu\n", slice.end - slice.first);
	for (size_t i = slice.first; i < slice.end; i++) {
		const struct range_count *range = &g_array_index(ranges, struct range_count, i);
		g_string_append_printf(out, "%" PRIx64 "-%" PRIx64 ":%" PRIu64 "\n",
				       location_offset(range->first), location_offset(range->last),
				       range->count);
	}
}

static void write_address_list(GString *out, GArray *samples, uint32_t module)
{
	struct slice slice = slice_of(samples, module);
	g_string_append_printf(out, "%zu\n", slice.end - slice.first);
	for (size_t i = slice.first; i < slice.end; i++) {
		const struct sample_count *sample = &g_array_index(samples, struct sample_count, i);
		g_string_append_printf(out, "%" PRIx64 ":%" PRIu64 "\n",
				       location_offset(sample->at), sample->count);
	}
}

static void write_branch_list(GString *out, GArray *branches, uint32_t module)
{
	/* Targets in other binaries all become 0, so they have to be summed again. */
	struct slice slice = slice_of(branches, module);
	g_autoptr(Profile) local = profile_new();
	for (size_t i = slice.first; i < slice.end; i++) {
		struct branch_count branch = g_array_index(branches, struct branch_count, i);
		if (location_module(branch.to) != module || !location_offset(branch.to))
			branch.to = NOWHERE;
		g_array_append_val(local->branches, branch);
	}
	profile_normalize(local);

	g_string_append_printf(out, "%u\n", local->branches->len);
	ARRAY_FOREACH(struct branch_count, branch, local->branches)
		g_string_append_printf(out, "%" PRIx64 "->%" PRIx64 ":%" PRIu64 "\n",
				       location_offset(branch->from), location_offset(branch->to),
				       branch->count);
}

/* Whether a reader that splits lines and strips them gets the path back, and takes it for one. */
static bool survives_as_line(const char *path)
{
	for (const char *at = path; *at; at++)
		if (g_ascii_iscntrl(*at))
			return false;
	return *path && !strchr(" \"", *path) && !g_str_has_suffix(path, " ") &&
	       !g_str_has_prefix(path, RANGES_BUILD_ID_LABEL);
}

static void write_identity(GString *out, const struct module *module)
{
	g_autofree char *id = build_id_text(&module->build_id);
	if (*id)
		g_string_append_printf(out, "// " RANGES_BUILD_ID_LABEL " 0x%s\n", id);
	g_autofree char *escaped = g_strescape(module->path, NULL);
	if (survives_as_line(module->path))
		g_string_append_printf(out, "// %s\n\n", module->path);
	else
		g_string_append_printf(out, "// \"%s\"\n\n", escaped);
}

bool write_ranges(const struct writer_input *input, GString *out, GError **error)
{
	if (!input->modules->len)
		return fail(
			error, ERROR_EMPTY,
			"no sample lies in a file that the recording maps; record again from the "
			"program's start");
	for (size_t i = 0; i < input->modules->len; i++) {
		const struct module *module = g_ptr_array_index(input->modules, i);
		write_range_list(out, input->profile->ranges, module->index);
		write_address_list(out, input->profile->samples, module->index);
		write_branch_list(out, input->profile->branches, module->index);
		write_identity(out, module);
	}
	return true;
}
