#include "library/branches/stream.h"

#include "core/base/array.h"
#include "core/base/error.h"
#include "core/base/table.h"
#include "core/profile/kinds.h"
#include "symbolize/elf/elf_file.h"

DEFINE_TABLE(searched_spaces, const struct space *, space, bool is_known, maps_given);

/* Stands before the caller's listener, to select and count its samples. */
struct relay {
	struct sample_listener listener, *next;
	struct stats *stats;
	GError *refusal; /* the listener's own error, which is not about the input */
	struct binaries *binaries;
	const char *const *given;
	struct searched_spaces spaces;
	bool has_unselected;
};

static bool begin(struct sample_listener *listener, const struct trace_facts *facts, GError **error)
{
	struct relay *relay = (struct relay *)listener;
	if (relay->next->begin(relay->next, facts, &relay->refusal)) {
		searched_spaces_init(&relay->spaces);
		return true;
	}
	g_propagate_error(error, g_error_copy(relay->refusal));
	return false;
}

static bool search_given(const struct relay *relay, const struct space *space)
{
	SPACE_FOREACH(mapping, space)
		for (size_t i = 0; relay->given[i]; i++)
			if (binaries_given_is(relay->binaries, i, mapping->module))
				return true;
	return false;
}

static bool maps_given(struct relay *relay, const struct space *space)
{
	struct searched_spaces_entry *slot = searched_spaces_get(&relay->spaces, space);
	if (!slot->is_known)
		slot->maps_given = search_given(relay, space);
	slot->is_known = true;
	return slot->maps_given;
}

static bool take(struct sample_listener *listener, enum sample_kind kind,
		 const struct raw_sample *sample)
{
	struct relay *relay = (struct relay *)listener;
	if (relay->given && !maps_given(relay, sample->space) &&
	    !maps_given(relay, sample->kernel)) {
		relay->has_unselected = true;
		return true;
	}
	relay->stats->samples++;
	return relay->next->take(relay->next, kind, sample);
}

static void end(struct sample_listener *listener)
{
	struct relay *relay = (struct relay *)listener;
	relay->next->end(relay->next);
	searched_spaces_clear(&relay->spaces);
}

static bool check_selection(const struct relay *relay, GError **error)
{
	return relay->stats->samples || !relay->has_unselected ||
	       fail(error, ERROR_EMPTY,
		    "no process that has samples maps %s; give --binary the very build that was "
		    "traced, or drop it",
		    relay->given[0]);
}

bool stream_samples(const struct input_options *options, struct binaries *binaries,
		    struct sample_listener *listener, GPtrArray *warnings, GError **error)
{
	if (options->paths[1])
		return fail(error, ERROR_USAGE,
			    "samples come from one recording at a time; name only one");
	g_autoptr(Profile) profile = profile_new();
	struct relay relay = {.listener = {begin, take, end},
			      .next = listener,
			      .stats = &profile->stats,
			      .binaries = binaries,
			      .given = options->search.given};
	struct input_options input = *options;
	input.decoding.listener = &relay.listener;
	if (input_decode(&input, binaries, profile, NULL, warnings, error))
		return check_selection(&relay, error) &&
		       input_check_not_empty(&input, profile, error);
	if (relay.refusal) {
		g_clear_error(error);
		g_propagate_error(error, relay.refusal);
	}
	return false;
}

enum {
	PROFGEN_PAGE_SIZE = 4096
};

/*
 * llvm-profgen 19 refuses a mapping that starts before the code's own page, as one does under QEMU
 * or with larger pages.
 */
static void start_at_code(struct perf_mapping *mapping, const struct binary *binary)
{
	const struct elf_file *file = binary ? binary_elf(binary) : NULL;
	if (!file || !file->code_segments->len)
		return;
	uint64_t code = g_array_index(file->code_segments, GElf_Phdr, 0).p_offset;
	uint64_t lead = code - code % PROFGEN_PAGE_SIZE - mapping->offset;
	if (lead >= mapping->size)
		return;
	mapping->start += lead;
	mapping->size -= lead;
	mapping->offset += lead;
}

struct perf_mapping mapping_for_readers(struct binaries *binaries, const struct mapping *mapping)
{
	const struct extent *extent = &mapping->extent;
	const struct module *module = mapping->module;
	struct perf_mapping result = {extent->start,
				      extent->size,
				      extent->offset,
				      module->path,
				      module->build_id,
				      module->is_kernel,
				      .code_digest = module->code_digest};
	enum module_kind kind = module_kind(module);
	if (kind == MODULE_FILE)
		start_at_code(&result, binaries_find(binaries, module));
	else if (kind == MODULE_JIT && !path_names_jitdump(module->path))
		result.path = "//anon";
	else if (kind == MODULE_KERNEL) /* the address of the symbol that ends its path */
		result.offset = extent->start - extent->offset;
	return result;
}

static int program_first(const void *left, const void *right)
{
	const struct mapping *a = left, *b = right;
	return COMPARE(b->module->is_program, a->module->is_program);
}

GArray *mappings_in_reading_order(const struct space *space)
{
	GArray *mappings = ARRAY_OF(struct mapping);
	SPACE_FOREACH(mapping, space)
		g_array_append_vals(mappings, mapping, 1);
	g_array_sort(mappings, program_first);
	return mappings;
}
