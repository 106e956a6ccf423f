/* AutoFDO's text of ranges, samples and branches by file offset, in simpleperf's layout. */
#include <inttypes.h>

#include "core/base/error.h"
#include "exporter/writer.h"

static void write_list(GString *out, size_t count, const GString *lines)
{
	g_string_append_printf(out, "%zu\n%s", count, lines->str);
}

static void write_range_list(GString *out, const struct profile *profile, uint32_t module)
{
	g_autoptr(GString) lines = g_string_new("");
	size_t count = 0;
	ARRAY_FOREACH(struct range_count, range, profile->ranges) {
		if (location_module(range->first) != module)
			continue;
		g_string_append_printf(lines, "%" PRIx64 "-%" PRIx64 ":%" PRIu64 "\n",
				       location_offset(range->first), location_offset(range->last),
				       range->count);
		count++;
	}
	write_list(out, count, lines);
}

static void write_address_list(GString *out, const struct profile *profile, uint32_t module)
{
	g_autoptr(GString) lines = g_string_new("");
	size_t count = 0;
	ARRAY_FOREACH(struct sample_count, sample, profile->samples) {
		if (location_module(sample->at) != module)
			continue;
		g_string_append_printf(lines, "%" PRIx64 ":%" PRIu64 "\n",
				       location_offset(sample->at), sample->count);
		count++;
	}
	write_list(out, count, lines);
}

static void write_branch_list(GString *out, const struct profile *profile, uint32_t module)
{
	/* Targets in other binaries all become 0, so they have to be summed again. */
	g_autoptr(Profile) local = profile_new();
	ARRAY_FOREACH(struct branch_count, branch, profile->branches) {
		location_t to = location_module(branch->to) == module ? branch->to : NOWHERE;
		if (location_module(branch->from) == module)
			g_array_append_vals(local->branches,
					    &(struct branch_count){branch->from, to, branch->count},
					    1);
	}
	profile_normalize(local);

	g_autoptr(GString) lines = g_string_new("");
	ARRAY_FOREACH(struct branch_count, branch, local->branches)
		g_string_append_printf(lines, "%" PRIx64 "->%" PRIx64 ":%" PRIu64 "\n",
				       location_offset(branch->from), location_offset(branch->to),
				       branch->count);
	write_list(out, local->branches->len, lines);
}

static void write_identity(GString *out, const struct module *module)
{
	g_autofree char *id = build_id_text(&module->build_id);
	if (*id)
		g_string_append_printf(out, "// build_id: 0x%s\n", id);
	g_autofree char *path = g_strdelimit(g_strdup(module->path), "\r\n", '?');
	g_string_append_printf(out, "// %s\n\n", path);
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
		write_range_list(out, input->profile, module->index);
		write_address_list(out, input->profile, module->index);
		write_branch_list(out, input->profile, module->index);
		write_identity(out, module);
	}
	return true;
}
