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
	g_string_append(out, *name ? name : "?");
	if (strchr(" \t\v\f#[!0123456789", out->str[start]))
		out->str[start] = '?';
	g_strdelimit(out->str + start, "\r\n", '?');
}

/* printf would take a seventh of this writer's time. */
static void append_number(GString *out, uint64_t number)
{
	if (number >= 10)
		append_number(out, number / 10);
	g_string_append_c(out, '0' + number % 10);
}

static void append_field(GString *out, char separator, uint64_t number)
{
	g_string_append_c(out, separator);
	append_number(out, number);
}

static void append_site(GString *out, struct sample_site site)
{
	append_number(out, site.line_offset);
	if (site.discriminator)
		append_field(out, '.', site.discriminator);
}

static void begin_line(GString *out, struct sample_site site, int depth)
{
	while (depth--)
		g_string_append_c(out, ' ');
	append_site(out, site);
	g_string_append_c(out, ':');
	g_string_append_c(out, ' ');
}

/* The reader ends a target at the first colon that a number follows, as in "a:1 b". */
static void append_target(GString *out, const struct sample_target *target)
{
	g_string_append_c(out, ' ');
	size_t start = out->len;
	append_name(out, target->name);
	for (char *colon = out->str + start; (colon = strchr(colon, ':')); colon++) {
		size_t digits = strspn(colon + 1, "0123456789");
		if (digits && colon[1 + digits] == ' ')
			*colon = '?';
	}
	append_field(out, ':', target->count);
}

static void append_line(GString *out, const struct sample_line *line, int depth)
{
	begin_line(out, line->site, depth);
	append_number(out, line->count);
	if (line->targets)
		ARRAY_FOREACH(struct sample_target, target, line->targets)
			append_target(out, target);
	g_string_append_c(out, '\n');
}

/* Appends `main:3 @ work:5.1 @ leaf`. */
static void append_frames(GString *out, const struct sample_function *function)
{
	if (function->caller) {
		append_frames(out, function->caller);
		g_string_append_c(out, ':');
		append_site(out, function->site);
		g_string_append(out, " @ ");
	}
	size_t start = out->len;
	append_name(out, function->name);
	g_strdelimit(out->str + start, ":@]", '?');
}

static void append_body(GString *out, const struct sample_profile *samples,
			const struct sample_function *function, int depth)
{
	for (size_t i = 0; i < function->lines->len; i++)
		append_line(out, g_ptr_array_index(function->lines, i), depth);
	for (size_t i = 0; !samples->has_contexts && i < function->inlinees->len; i++) {
		const struct sample_function *inlinee = g_ptr_array_index(function->inlinees, i);
		begin_line(out, inlinee->site, depth);
		append_name(out, inlinee->name);
		append_field(out, ':', inlinee->total);
		g_string_append_c(out, '\n');
		append_body(out, samples, inlinee, depth + 1);
	}
	if (samples->is_probe_based)
		g_string_append_printf(out, "%*s!CFGChecksum: %" PRIu64 "\n", depth, "",
				       function->checksum);
}

static void append_entry(GString *out, const struct sample_profile *samples,
			 const struct sample_function *function)
{
	if (samples->has_contexts) {
		g_string_append_c(out, '[');
		append_frames(out, function);
		g_string_append_c(out, ']');
	} else {
		append_name(out, function->name);
	}
	g_string_append_printf(out, ":%" PRIu64 ":%" PRIu64 "\n", function->total, function->head);
	append_body(out, samples, function, 1);
}

bool write_llvm_text(const struct writer_input *input, GString *out, GError **error)
{
	g_autoptr(SampleProfile) samples = llvm_samples_build(input, error);
	if (!samples)
		return false;
	g_autoptr(GPtrArray) entries = llvm_samples_entries(samples);
	for (size_t i = 0; i < entries->len; i++)
		append_entry(out, samples, g_ptr_array_index(entries, i));
	return true;
}
