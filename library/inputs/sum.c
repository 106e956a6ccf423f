#include "library/inputs/sum.h"

#include "core/base/error.h"
#include "core/profile/merge.h"
#include "core/profile/periods.h"
#include "core/profile/stored/stored.h"
#include "decoder/samples/event.h"
#include "library/inputs/builds.h"
#include "library/inputs/generated.h"
#include "library/inputs/kind.h"
#include "library/inputs/narrowing.h"
#include "library/inputs/ranges_profile.h"
#include "library/inputs/ranges_text.h"
#include "library/inputs/whole.h"

struct summing {
	const struct input_options *options;
	const struct decode_options *decoding;
	struct binaries *binaries;
	struct merge merge;
};

/* Leaves what a decoder would have given. */
static void drop_unwanted(struct profile *part, const struct decode_options *decoding)
{
	LISTS_FOREACH(list)
		if (!decoding->both && list->has_stacks != decoding->stacks)
			g_array_set_size(*list_rows(list, part), 0);
	if (!decoding->calls)
		g_array_set_size(part->context_calls, 0);
	if (!decoding->stacks)
		g_array_set_size(part->threads, 0);
}

static bool read_ranges(const struct summing *summing, GBytes *text, struct profile *part,
			GError **error)
{
	const char *const *given = summing->options->search.given;
	const char *only_binary = given && given[0] && !given[1] ? given[0] : NULL;
	return ranges_text_parse(text, only_binary, part, error) &&
	       ranges_profile_complete(part, summing->decoding->code, error);
}

static bool check_options_apply(const struct decode_options *decoding, GError **error)
{
	if (itrace_has_samples(&decoding->itrace))
		return fail(error, ERROR_UNSUPPORTED,
			    "it holds only sums, from which no samples can be cut; name the "
			    "recording of the trace");
	return scope_takes_all(&decoding->scope) ||
	       fail(error, ERROR_UNSUPPORTED,
		    "it is already summed over threads and CPUs; use --pid, --tid, --comm "
		    "and --cpu on the recordings that it is made from");
}

static bool check_event(const char *wanted, const char *counted, GError **error)
{
	return !wanted || (counted && event_names_agree(wanted, counted)) ||
	       fail(error, ERROR_INPUT, "it counts only %s; drop --event, or name the recordings",
		    counted ?: "a trace");
}

static bool read_counted(const struct summing *summing, const char *path, enum input_kind kind,
			 struct profile *part, GError **error)
{
	if (!check_options_apply(summing->decoding, error))
		return false;
	g_autoptr(GBytes) bytes = read_whole(path, error);
	if (!bytes)
		return false;
	struct cursor file = cursor_over(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
	if (kind == INPUT_COUNTS ? !stored_read(file, part, error)
				 : !read_ranges(summing, bytes, part, error))
		return false;
	drop_unwanted(part, summing->decoding);
	return check_event(summing->decoding->event, part->event, error);
}

/* Adds what only this machine, today, knows of the modules. */
static void describe_modules(const struct summing *summing, struct profile *part)
{
	bool is_stored = summing->decoding->both;
	if (is_stored)
		generated_code_name(part, summing->binaries);
	builds_identify(part, summing->binaries, is_stored);
}

static bool name_input(const char *path, GError **error)
{
	g_prefix_error(error, "%s: ", g_str_equal(path, "-") ? "standard input" : path);
	return false;
}

static bool add_input(struct summing *summing, const char *path, uint64_t weight,
		      struct summary *summary, GError **error)
{
	g_autoptr(Profile) part = profile_new();
	enum input_kind kind = summary->kind = input_kind_of(path);
	if (kind == INPUT_UNKNOWN &&
	    !decode_recording(path, summing->decoding, part, summary, error))
		return false;
	if (kind != INPUT_UNKNOWN && !read_counted(summing, path, kind, part, error))
		return name_input(path, error);
	if (kind != INPUT_COUNTS)
		describe_modules(summing, part);
	if (kind == INPUT_UNKNOWN) {
		g_autofree char *narrowing = narrowing_text(summing->decoding);
		profile_add_selection(part, narrowing);
	}
	periods_multiply(part);
	return ((summary->problem ||
		 event_check_summable(summing->merge.sum, part->event, error)) &&
		merge_add(&summing->merge, part, weight, error)) ||
	       name_input(path, error);
}

/* Ranges that were counted without their binary are marked as A64, whatever they are. */
static void correct_instruction_sets(GArray *ranges, const struct modules *modules,
				     const struct code_provider *code)
{
	g_autofree bool *is_asked = g_new0(bool, modules->list->len);
	g_autofree enum isa *sets = g_new0(enum isa, modules->list->len);
	ARRAY_FOREACH(struct range_count, range, ranges) {
		uint32_t module = location_module(range->first);
		if (range->isa != ISA_A64)
			continue;
		if (!is_asked[module] &&
		    !code->instruction_set(code->self, modules_at(modules, module), &sets[module]))
			sets[module] = ISA_A64;
		is_asked[module] = true;
		range->isa = sets[module];
	}
}

bool inputs_sum(const struct input_options *options, const struct decode_options *decoding,
		struct binaries *binaries, struct profile *empty, GPtrArray *summaries,
		GError **error)
{
	struct summing summing = {.options = options, .decoding = decoding, .binaries = binaries};
	merge_init(&summing.merge, empty);
	for (size_t i = 0; options->paths[i]; i++) {
		g_autoptr(Summary) summary = summary_new();
		if (!add_input(&summing, options->paths[i],
			       options->weights ? options->weights[i] : 1, summary, error))
			return false;
		if (summaries)
			g_ptr_array_add(summaries, g_steal_pointer(&summary));
	}
	if (!decoding->both) {
		if (!builds_check(&empty->modules, binaries, error))
			return false;
		correct_instruction_sets(empty->ranges, &empty->modules, decoding->code);
		correct_instruction_sets(empty->context_ranges, &empty->modules, decoding->code);
	}
	merge_finish(&summing.merge);
	periods_divide(empty);
	if (!decoding->both)
		periods_weigh_samples(empty);
	return decoding->stacks || !empty->ranges->len || !empty->samples->len ||
	       fail(error, ERROR_INPUT,
		    "samples with branch stacks and samples without them cannot be summed in this "
		    "format; export each kind on its own");
}
