#include "exporter/llvm/samples.h"

#include "core/base/cursor.h"
#include "core/base/error.h"
#include "core/base/table.h"

#include <string.h>

#define TOP_LEVEL ((struct sample_site){0})

struct builder {
	const struct profile *profile;
	uint32_t module;
	struct binary *binary;
	const uint8_t *code;
	size_t code_size;

	struct sample_profile *samples;
	struct table functions; /* (struct function, calling frame) to struct sample_function */
	GHashTable *parts;	/* DWARF name to an array of struct code_part */
	GHashTable *entered;	/* the DWARF names in which a range started */
};

/*
 * A discriminator packs a base, a duplication factor and a copy id, from the low bit up. Each takes
 * 1, 7 or 14 bits. Returns the lowest and shifts it out.
 */
static uint32_t take_field(uint32_t *packed)
{
	uint32_t bits = *packed;
	if (bits & 1) {
		*packed >>= 1;
		return 0;
	}
	bool is_long = bit_field(bits, 6, 6);
	*packed >>= is_long ? 14 : 7;
	return bit_field(bits, 5, 1) | (is_long ? bit_field(bits, 13, 7) << 5 : 0);
}

/* How many source iterations one execution stands for, after unrolling and vectorizing. */
static uint32_t duplication_factor(uint32_t discriminator)
{
	take_field(&discriminator);
	return take_field(&discriminator) ?: 1;
}

static struct sample_site site_of(const struct frame *frame)
{
	uint32_t discriminator = frame->discriminator;
	return (struct sample_site){(frame->line - frame->function->line) & 0xffff,
				    take_field(&discriminator)};
}

static void strip_suffix(char *name, const char *suffix)
{
	char *last = g_strrstr(name, suffix);
	if (last && !strchr(last + strlen(suffix), '.'))
		*last = '\0';
}

/* The name under which LLVM looks a function up. */
static const char *canonical_name(struct builder *builder, const char *name)
{
	g_autofree char *copy = g_strdup(name);
	strip_suffix(copy, ".llvm.");
	strip_suffix(copy, ".part.");
	return sample_profile_name(builder->samples, copy);
}

static struct sample_function *function_of(struct builder *builder, const struct frame *frame)
{
	uintptr_t function = (uintptr_t)frame->function, call = (uintptr_t)frame->caller;
	struct slot *slot = table_find(&builder->functions, function, call);
	if (slot)
		return (struct sample_function *)slot->pointer;
	struct sample_function *added = sample_profile_function(
		builder->samples, frame->caller ? function_of(builder, frame->caller) : NULL,
		frame->caller ? site_of(frame->caller) : TOP_LEVEL,
		canonical_name(builder, frame->function->name));
	table_add(&builder->functions, function, call)->pointer = added;
	return added;
}

static const struct frame *dwarf_frame_at(struct builder *builder, uint64_t offset)
{
	const struct frame *frame = binary_frame_at(builder->binary, offset);
	return frame && frame->function->in_dwarf ? frame : NULL;
}

/* 0 if the file holds no instruction there. */
static unsigned length_at(const struct builder *builder, enum isa isa, uint64_t offset)
{
	if (offset >= builder->code_size)
		return 0;
	return isa_decode(isa, builder->code + offset, builder->code_size - offset).length;
}

/* A run of instructions that share one frame. */
struct stretch {
	const struct frame *frame; /* NULL outside DWARF's functions */
	uint64_t size;
};

static void add_stretch(struct builder *builder, struct stretch stretch, uint64_t count)
{
	if (!stretch.frame)
		return;
	struct sample_function *function = function_of(builder, stretch.frame);
	struct sample_line *line =
		sample_profile_line(builder->samples, function, site_of(stretch.frame));
	line->count = MAX(line->count, count * duplication_factor(stretch.frame->discriminator));
	for (; function; function = function->caller)
		function->total += count * stretch.size;
}

/* Adds the instructions from `start` up to `end`, each of which ran `count` times. */
static void add_code(struct builder *builder, uint64_t start, uint64_t end, enum isa isa,
		     uint64_t count)
{
	struct stretch stretch = {0};
	unsigned length;
	for (uint64_t at = start; at < end && (length = length_at(builder, isa, at));
	     at += length) {
		const struct frame *frame = dwarf_frame_at(builder, at);
		if (frame != stretch.frame) {
			add_stretch(builder, stretch, count);
			stretch = (struct stretch){frame, 0};
		}
		stretch.size += length;
	}
	add_stretch(builder, stretch, count);
}

/* A place where the execution count changes. */
struct step {
	uint64_t offset;
	uint64_t change; /* modulo 2^64 */
	enum isa isa;
};

static int compare_steps(const void *left, const void *right)
{
	const struct step *a = left, *b = right;
	return COMPARE(a->offset, b->offset);
}

/* Ranges overlap, and a line's count needs the sum for each of its instructions. */
static void add_executed_code(struct builder *builder)
{
	g_autoptr(GArray) steps = ARRAY_OF(struct step);
	ARRAY_FOREACH(struct range_count, range, builder->profile->ranges) {
		if (location_module(range->first) != builder->module)
			continue;
		uint64_t last = location_offset(range->last);
		struct step pair[] = {
			{location_offset(range->first), range->count, range->isa},
			{last + length_at(builder, range->isa, last), -range->count, range->isa},
		};
		g_array_append_vals(steps, pair, G_N_ELEMENTS(pair));
	}
	g_array_sort(steps, compare_steps);

	uint64_t count = 0;
	ARRAY_FOREACH(struct step, step, steps) {
		if (count)
			add_code(builder, step[-1].offset, step->offset, step->isa, count);
		count += step->change;
	}
}

/* The DWARF name of the function, not inlined, that holds `offset`; or NULL. */
static const char *outermost_name(struct builder *builder, uint64_t offset)
{
	const struct frame *frame = dwarf_frame_at(builder, offset);
	while (frame && frame->caller)
		frame = frame->caller;
	return frame ? frame->function->name : NULL;
}

static const GArray *parts_named(struct builder *builder, const char *name)
{
	GArray *parts = g_hash_table_lookup(builder->parts, name);
	if (!parts) {
		parts = binary_parts_named(builder->binary, name);
		g_hash_table_insert(builder->parts, (void *)name, parts);
	}
	return parts;
}

/* To the compiler an absent line is unknown and a zero is cold, so list all of what was entered. */
static void add_cold_code(struct builder *builder)
{
	ARRAY_FOREACH(struct range_count, range, builder->profile->ranges) {
		if (location_module(range->first) != builder->module)
			continue;
		const char *name = outermost_name(builder, location_offset(range->first));
		if (!name || !g_hash_table_add(builder->entered, (void *)name))
			continue;
		const GArray *parts = parts_named(builder, name);
		ARRAY_FOREACH(struct code_part, part, parts)
			add_code(builder, part->start, part->end, range->isa, 0);
	}
}

/* The function whose entry is at `offset`, or NULL. Of several parts, its symbol marks the entry.
 */
static const char *callee_at(struct builder *builder, uint64_t offset)
{
	const char *name = outermost_name(builder, offset);
	if (!name)
		return NULL;
	const GArray *parts = parts_named(builder, name);
	ARRAY_FOREACH(struct code_part, part, parts) {
		if (part->start != offset)
			continue;
		if (parts->len == 1 ||
		    (part->symbol && g_str_equal(canonical_name(builder, part->symbol), name)))
			return canonical_name(builder, name);
	}
	return NULL;
}

static void add_call(struct builder *builder, const struct branch_count *branch, const char *callee)
{
	sample_profile_function(builder->samples, NULL, TOP_LEVEL, callee)->head += branch->count;
	const struct frame *frame = dwarf_frame_at(builder, location_offset(branch->from));
	if (!frame)
		return;
	struct sample_line *line =
		sample_profile_line(builder->samples, function_of(builder, frame), site_of(frame));
	sample_line_target(line, callee)->count += branch->count;
	if (frame->caller)
		return;
	/* A line of a top-level function counts at least as much as all its calls. */
	uint64_t calls = 0;
	ARRAY_FOREACH(struct sample_target, target, line->targets)
		calls += target->count;
	line->count = MAX(line->count, calls);
}

static void add_calls(struct builder *builder)
{
	ARRAY_FOREACH(struct branch_count, branch, builder->profile->branches) {
		if (location_module(branch->from) != builder->module ||
		    location_module(branch->to) != builder->module)
			continue;
		const char *callee = callee_at(builder, location_offset(branch->to));
		if (callee)
			add_call(builder, branch, callee);
	}
}

/* Every unit has its own initializers under these names, so a merged profile would mislead. */
static void drop_initializers(GPtrArray *functions)
{
	for (size_t i = functions->len; i--;) {
		struct sample_function *function = g_ptr_array_index(functions, i);
		if (g_str_has_prefix(function->name, "__cxx_global_var_init") ||
		    g_str_has_prefix(function->name, "__tls_init"))
			g_ptr_array_remove_index_fast(functions, i);
		else
			drop_initializers(function->inlinees);
	}
}

static struct sample_profile *build(const struct profile *profile, uint32_t module,
				    struct binary *binary)
{
	struct builder builder = {
		.profile = profile,
		.module = module,
		.binary = binary,
		.samples = sample_profile_new(),
		.parts = g_hash_table_new_full(g_str_hash, g_str_equal, NULL,
					       (GDestroyNotify)g_array_unref),
		.entered = g_hash_table_new(g_str_hash, g_str_equal),
	};
	builder.code = binary_bytes(binary, &builder.code_size);
	table_init(&builder.functions);

	add_executed_code(&builder);
	add_cold_code(&builder);
	add_calls(&builder);
	drop_initializers(builder.samples->functions);
	sample_profile_sort(builder.samples);

	table_clear(&builder.functions);
	g_hash_table_unref(builder.parts);
	g_hash_table_unref(builder.entered);
	return builder.samples;
}

static bool check_usable(const struct sample_profile *samples, const struct binary *binary,
			 GError **error)
{
	if (!samples->functions->len)
		return fail(error, ERROR_EMPTY,
			    "%s has no debug information for the code that ran; build it with -g "
			    "and do not strip it, or name an unstripped copy with --binary",
			    binary_path(binary));
	if (binary_lost_lines(binary))
		return fail(
			error, ERROR_UNSUPPORTED,
			"%s has a line table that cannot be read; build it without pseudo-probes "
			"and flow-sensitive discriminators",
			binary_path(binary));
	return true;
}

struct sample_profile *llvm_samples_build(const struct writer_input *input, GError **error)
{
	const struct module *module = g_ptr_array_index(input->modules, 0);
	struct binary *binary = binaries_find(input->binaries, module);
	if (!binary) {
		g_set_error(error, ERROR_DOMAIN, ERROR_EMPTY, "%s %s", module->path,
			    binaries_problem(input->binaries, module));
		return NULL;
	}
	struct sample_profile *samples = build(input->profile, module->index, binary);
	if (!check_usable(samples, binary, error))
		g_clear_pointer(&samples, sample_profile_free);
	return samples;
}
