/* Supplies what a text of ranges leaves out, so that every format can be written from it. */
#include "library/inputs/ranges.h"

#include "core/base/error.h"
#include "core/base/table.h"

enum {
	MAX_RANGE_BYTES = 1 << 20, /* no real code runs on for longer without a taken branch */
};

/* What is at hand of one module. */
struct code_image {
	const uint8_t *bytes; /* or NULL */
	size_t size;
	enum isa isa;
};

static GArray *find_images(const struct modules *modules, const struct code_provider *code)
{
	GArray *images = g_array_set_size(ARRAY_OF(struct code_image), modules->list->len);
	for (uint32_t i = 1; i < images->len; i++) {
		struct code_image *image = &g_array_index(images, struct code_image, i);
		if (code->instruction_set(code->self, modules_at(modules, i), &image->isa))
			image->bytes =
				code->bytes(code->self, modules_at(modules, i), &image->size);
	}
	return images;
}

/* Returns 0 unless the instructions from the range's first lead to its last. */
static uint64_t count_instructions(const struct code_image *image, const struct range_count *range)
{
	uint64_t at = location_offset(range->first), last = location_offset(range->last);
	if (!isa_is_x86(range->isa) && at % (range->isa == ISA_T32 ? 2 : 4))
		return 0;
	for (uint64_t count = 1; at <= last && at < image->size; count++) {
		unsigned length =
			isa_decode(range->isa, image->bytes + at, image->size - at).length;
		if (!length || at == last)
			return length ? count : 0;
		at += length;
	}
	return 0;
}

/* Gives the range its instruction set, and returns whether it can be true. */
static bool fit_range(const struct code_image *image, struct range_count *range,
		      uint64_t *instructions)
{
	*instructions = 0;
	if (range->first > range->last || range->last - range->first > MAX_RANGE_BYTES)
		return false;
	if (!image->bytes)
		return true;
	range->isa = image->isa;
	*instructions = count_instructions(image, range);
	/* One 32-bit Arm file can hold code of both sets. */
	if (!*instructions && (image->isa == ISA_A32 || image->isa == ISA_T32)) {
		range->isa = image->isa == ISA_A32 ? ISA_T32 : ISA_A32;
		*instructions = count_instructions(image, range);
	}
	return *instructions;
}

static bool fit_ranges(struct profile *profile, const struct code_provider *code)
{
	g_autoptr(GArray) images = find_images(&profile->modules, code);
	struct stats *stats = &profile->stats;
	size_t kept = 0;
	ARRAY_FOREACH(struct range_count, range, profile->ranges) {
		uint64_t each, all;
		uint32_t module = location_module(range->first);
		if (!fit_range(&g_array_index(images, struct code_image, module), range, &each)) {
			stats->loss[LOSS_BAD_PACKET]++;
			continue;
		}
		g_array_index(profile->ranges, struct range_count, kept++) = *range;
		if (!g_uint64_checked_mul(&all, each, range->count) ||
		    !g_uint64_checked_add(&stats->instructions, stats->instructions, all))
			return false;
	}
	g_array_set_size(profile->ranges, kept);
	return true;
}

/* Beside ranges, simpleperf lists the address of each sample, which adds nothing to them. */
static bool count_samples(struct profile *profile, bool has_ranges)
{
	if (has_ranges)
		g_array_set_size(profile->samples, 0);
	if (profile->samples->len)
		profile->event = g_strdup("events");
	uint64_t *total = &profile->stats.samples;
	ARRAY_FOREACH(const struct sample_count, sample, profile->samples)
		if (!g_uint64_checked_add(total, *total, sample->count))
			return false;
	return true;
}

static void add_context_ranges(struct profile *profile, uint32_t context)
{
	struct location_counts taken;
	location_counts_init(&taken);
	ARRAY_FOREACH(const struct branch_count, branch, profile->branches)
		location_counts_get(&taken, branch->from)->count += branch->count;
	g_array_append_vals(profile->context_ranges, profile->ranges->data, profile->ranges->len);
	ARRAY_FOREACH(struct range_count, range, profile->context_ranges) {
		uint64_t *unclaimed = &location_counts_get(&taken, range->last)->count;
		range->context = context;
		range->taken = MIN(range->count, *unclaimed);
		*unclaimed -= range->taken;
	}
	location_counts_clear(&taken);
}

static bool starts_function(const struct profile *profile, const struct code_provider *code,
			    location_t location)
{
	const struct module *module = modules_at(&profile->modules, location_module(location));
	uint64_t start;
	return location != NOWHERE &&
	       code->function_start(code->self, module, location_offset(location), &start, NULL) &&
	       start == location_offset(location);
}

static void add_contexts(struct profile *profile, const struct code_provider *code)
{
	uint32_t root = profile_add_thread(profile, -1, -1, "");
	uint32_t context = profile_add_context(profile, root, CONTEXT_GAP, NOWHERE);
	add_context_ranges(profile, context);
	g_array_append_vals(profile->context_samples, profile->samples->data,
			    profile->samples->len);
	ARRAY_FOREACH(struct sample_count, sample, profile->context_samples)
		sample->context = context;
	ARRAY_FOREACH(const struct branch_count, branch, profile->branches) {
		struct context_call call = {*branch, context, context};
		if (starts_function(profile, code, branch->to))
			g_array_append_val(profile->context_calls, call);
	}
}

bool ranges_profile_complete(struct profile *profile, const struct code_provider *code,
			     GError **error)
{
	bool has_ranges = profile->ranges->len;
	if (!fit_ranges(profile, code) || !count_samples(profile, has_ranges))
		return fail(error, ERROR_INPUT,
			    "its counts add up to over 2^64; check how the file was made");
	if (!profile->ranges->len && !profile->samples->len)
		return fail(error, ERROR_EMPTY, "%s",
			    has_ranges
				    ? "none of its ranges fits the code; supply the binaries that "
				      "ran, with --binary or --symfs"
				    : "it lists no ranges; record for longer");
	add_contexts(profile, code);
	return true;
}
