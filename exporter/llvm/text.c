/* LLVM's sample profile in its text form. */
#include "exporter/llvm/samples.h"

#include <inttypes.h>
#include <string.h>

/*
 * The format has no quoting. A name that could end a line, or pass for indentation, a comment, a
 * context, metadata or a count, gets a '?' there.
 */
static void append_name(GString *out, const char *name)
{
	size_t start = out->len;
	g_string_append(out, name);
	if (*name && strchr(" #[!0123456789", *name))
		out->str[start] = '?';
	g_strdelimit(out->str + start, "\r\n", '?');
}

static void append_site(GString *out, struct sample_site site, int depth)
{
	g_string_append_printf(out, "%*s%u", depth, "", site.line_offset);
	if (site.discriminator)
		g_string_append_printf(out, ".%u", site.discriminator);
	g_string_append(out, ": ");
}

static void append_line(GString *out, const struct sample_line *line, int depth)
{
	append_site(out, line->site, depth);
	g_string_append_printf(out, "%" PRIu64, line->count);
	if (line->targets) {
		ARRAY_FOREACH(struct sample_target, target, line->targets) {
			g_string_append_c(out, ' ');
			append_name(out, target->name);
			g_string_append_printf(out, ":%" PRIu64, target->count);
		}
	}
	g_string_append_c(out, '\n');
}

static void append_function(GString *out, const struct sample_function *function, int depth)
{
	if (function->caller)
		append_site(out, function->site, depth);
	append_name(out, function->name);
	g_string_append_printf(out, ":%" PRIu64, function->total);
	if (!function->caller)
		g_string_append_printf(out, ":%" PRIu64, function->head);
	g_string_append_c(out, '\n');

	for (size_t i = 0; i < function->lines->len; i++)
		append_line(out, g_ptr_array_index(function->lines, i), depth + 1);
	for (size_t i = 0; i < function->inlinees->len; i++)
		append_function(out, g_ptr_array_index(function->inlinees, i), depth + 1);
}

bool write_llvm_text(const struct writer_input *input, GString *out, GError **error)
{
	g_autoptr(SampleProfile) samples = llvm_samples_build(input, error);
	if (!samples)
		return false;
	for (size_t i = 0; i < samples->functions->len; i++)
		append_function(out, g_ptr_array_index(samples->functions, i), 0);
	return true;
}
