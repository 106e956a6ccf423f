/* A perf.data of any kind, up to its counts by location. The file is also every module's code. */
#include "core/base/cursor.h"
#include "decoder/decoder.h"
#include "tests/fuzz/fuzz.h"

static const uint8_t *bytes(void *self, const struct module *module, size_t *size)
{
	const struct cursor *input = self;
	*size = input->left;
	return module->index % 4 ? input->at : NULL;
}

static char *library_in_apk(G_GNUC_UNUSED void *self, const char *apk, uint64_t *offset)
{
	*offset /= 2;
	return g_strconcat(apk, "!/library.so", NULL);
}

static bool is_entry_point(G_GNUC_UNUSED void *self, G_GNUC_UNUSED const struct module *module,
			   uint64_t offset)
{
	return offset % 64 == 0;
}

static bool function_start(G_GNUC_UNUSED void *self, G_GNUC_UNUSED const struct module *module,
			   uint64_t offset, uint64_t *start, G_GNUC_UNUSED uint64_t *until)
{
	*start = offset - offset % 64;
	return true;
}

static bool instruction_set(G_GNUC_UNUSED void *self, const struct module *module, enum isa *isa)
{
	*isa = strlen(module->path) % 2 ? ISA_A64 : ISA_X86_64;
	return true;
}

static enum unwound unwind(G_GNUC_UNUSED void *self, G_GNUC_UNUSED const struct module *module,
			   G_GNUC_UNUSED uint64_t offset,
			   G_GNUC_UNUSED const struct stack_copy *stack,
			   G_GNUC_UNUSED struct registers *registers)
{
	return UNWOUND_NO_RULES;
}

static void list_unrecorded(G_GNUC_UNUSED void *self, G_GNUC_UNUSED const struct boot *so_far,
			    kernel_part_fn *add, void *add_self)
{
	add(add_self, "[late]", 0xffffffffc0000000, 0x1000);
}

static void set_boot(G_GNUC_UNUSED void *self, G_GNUC_UNUSED const struct boot *boot)
{
}

static void check_location(const struct profile *profile, location_t location)
{
	g_assert(location_module(location) < profile->modules.list->len);
}

static void check_profile(const struct profile *profile)
{
	ARRAY_FOREACH(struct range_count, range, profile->ranges) {
		check_location(profile, range->first);
		g_assert(range->first <= range->last &&
			 location_module(range->first) == location_module(range->last));
	}
	ARRAY_FOREACH(struct branch_count, branch, profile->branches) {
		check_location(profile, branch->from);
		check_location(profile, branch->to);
	}
	ARRAY_FOREACH(struct sample_count, sample, profile->context_samples) {
		check_location(profile, sample->at);
		g_assert(sample->context < profile->contexts->len);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor input = cursor_over(data, size);
	struct code_provider code = {.self = &input,
				     .bytes = bytes,
				     .library_in_apk = library_in_apk,
				     .is_entry_point = is_entry_point,
				     .function_start = function_start,
				     .instruction_set = instruction_set,
				     .unwind = unwind,
				     .list_unrecorded = list_unrecorded,
				     .set_boot = set_boot};
	g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
	/* The size picks the options, so that any recording can be a seed as it is. */
	struct decode_options options = {.code = &code,
					 .engine = ENGINE_NATIVE,
					 .stacks = size % 3 != 0,
					 .flat = size % 3 != 2,
					 .event = size % 11 ? NULL : "cycles",
					 .workers = 1,
					 .warnings = warnings};
	g_autoptr(Profile) profile = profile_new();
	struct summary *summary = summary_new();
	g_autoptr(GError) error = NULL;
	if (decode_recording(fuzz_file(data, size), &options, profile, summary, &error))
		check_profile(profile);
	else
		g_assert(error);
	summary_free(summary);
	return 0;
}
