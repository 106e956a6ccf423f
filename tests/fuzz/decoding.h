/*
 * Decodes a fuzzer's input as a recording of trace. Its first byte holds the options, and the rest
 * is a perf.data file that also serves as the code of every module. In a good seed, the last
 * payload claims all that follows it, so that packets can come and go without breaking a record.
 */
#pragma once

#include "decoder/perf/recording.h"
#include "decoder/stacks/replay.h"
#include "decoder/workers/workers.h"
#include "tests/fuzz/fuzz.h"

enum {
	OPTION_REFERENCE = 1,
	OPTION_STACKS = 2,
	OPTION_TIMELESS = 4,
	OPTION_SMALL_READS = 8, /* so that a small trace is cut into chunks too */
	OPTION_FEW_STACKS = 16,
	SMALL_READ = 96,
	FUNCTION_SIZE = 64,
};

typedef struct source *source_opener(const struct recording *recording,
				     const struct machine *machine,
				     const struct decode_options *options, GError **error);

static inline const uint8_t *input_as_code(void *self, G_GNUC_UNUSED const struct module *module,
					   size_t *size)
{
	const struct cursor *input = self;
	*size = input->left;
	return input->at;
}

static inline bool is_entry_point(G_GNUC_UNUSED void *self, const struct module *module,
				  uint64_t offset)
{
	return offset == module->map_offset;
}

static inline bool function_start(G_GNUC_UNUSED void *self,
				  G_GNUC_UNUSED const struct module *module, uint64_t offset,
				  uint64_t *start, uint64_t *until)
{
	*start = offset - offset % FUNCTION_SIZE;
	*until = *start + FUNCTION_SIZE;
	return true;
}

/* Functions come in pairs of parts, and some have a role. */
static inline struct code_function
describe_function(void *self, G_GNUC_UNUSED const struct module *module, uint64_t start)
{
	const struct cursor *input = self;
	uint64_t number = start / FUNCTION_SIZE;
	return (struct code_function){input->at + MIN(number / 2, input->left),
				      number % 7 < 5 ? ROLE_PLAIN : number % 7 - 4};
}

static inline bool landing_pad(G_GNUC_UNUSED void *self, G_GNUC_UNUSED const struct module *module,
			       uint64_t call, uint64_t *pad)
{
	*pad = call - call % FUNCTION_SIZE + FUNCTION_SIZE / 2;
	return call % 8 < 4;
}

static inline char *no_library(G_GNUC_UNUSED void *self, G_GNUC_UNUSED const char *apk,
			       G_GNUC_UNUSED uint64_t *offset)
{
	return NULL;
}

static inline void list_nothing(G_GNUC_UNUSED void *self, G_GNUC_UNUSED const struct boot *boot,
				G_GNUC_UNUSED kernel_part_fn *add, G_GNUC_UNUSED void *add_self)
{
}

static inline void ignore_boot(G_GNUC_UNUSED void *self, G_GNUC_UNUSED const struct boot *boot)
{
}

static inline struct code_provider code_from(struct cursor *input)
{
	return (struct code_provider){.self = input,
				      .bytes = input_as_code,
				      .library_in_apk = no_library,
				      .is_entry_point = is_entry_point,
				      .function_start = function_start,
				      .describe_function = describe_function,
				      .landing_pad = landing_pad,
				      .list_unrecorded = list_nothing,
				      .set_boot = ignore_boot};
}

static bool (*read_as_asked)(struct source *source, size_t buffer, size_t size, GPtrArray *chunks);

static inline bool read_little(struct source *source, size_t buffer, G_GNUC_UNUSED size_t size,
			       GPtrArray *chunks)
{
	return read_as_asked(source, buffer, SMALL_READ, chunks);
}

static inline struct decode_options options_from(uint8_t choice, const struct code_provider *code)
{
	return (struct decode_options){.code = code,
				       .engine = choice & OPTION_REFERENCE ? ENGINE_REFERENCE
									   : ENGINE_AUTO,
				       .timeless = choice & OPTION_TIMELESS,
				       .flat = !(choice & OPTION_STACKS),
				       .stacks = choice & OPTION_STACKS,
				       .calls = choice & OPTION_STACKS,
				       .threads = true,
				       .max_stacks = choice & OPTION_FEW_STACKS ? 2 : 1000,
				       .workers = 1};
}

/* Counts that were taken back twice would wrap around. */
static inline void check_counts(struct profile *profile)
{
	profile_normalize(profile);
	ARRAY_FOREACH(struct range_count, range, profile->ranges)
		g_assert(range->first <= range->last && range->count < UINT32_MAX);
	ARRAY_FOREACH(struct branch_count, branch, profile->branches)
		g_assert(branch->count < UINT32_MAX);
}

static inline void decode_source(struct source *source, const struct machine *machine,
				 const struct decode_options *options, struct profile *profile)
{
	g_autoptr(Summary) summary = summary_new();
	g_autoptr(GError) error = NULL;
	struct sink *sink = options->stacks ? replay_new(machine, options, 0, NULL, profile) : NULL;
	if (workers_decode(source, sink, machine, options, profile, summary, &error))
		check_counts(profile);
}

static inline void decode_input(const uint8_t *data, size_t size, enum trace_kind kind,
				source_opener *open_source)
{
	struct cursor input = cursor_over(data, size);
	const struct code_provider code = code_from(&input);
	uint8_t choice = cursor_u8(&input);
	const struct decode_options options = options_from(choice, &code);
	g_autoptr(Profile) profile = profile_new();
	g_autoptr(Machine) machine = machine_new(&profile->modules, &code);
	g_autoptr(GError) error = NULL;
	g_autoptr(Recording) recording =
		recording_read(fuzz_file(input.at, input.left), machine, &profile->stats, &error);
	if (!recording || recording->trace_kind != kind)
		return;
	g_autoptr(Source) source = open_source(recording, machine, &options, &error);
	if (!source)
		return;
	read_as_asked = source->read;
	if (choice & OPTION_SMALL_READS)
		source->read = read_little;
	decode_source(source, machine, &options, profile);
}
