/* The text of ranges. Most binaries get the text itself for code, in some instruction set. */
#include "library/inputs/ranges.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/summed.h"

static const uint8_t *provide_bytes(void *self, G_GNUC_UNUSED const struct module *module,
				    size_t *size)
{
	const struct cursor *text = self;
	*size = text->left;
	return text->at;
}

static bool provide_instruction_set(G_GNUC_UNUSED void *self, const struct module *module,
				    enum isa *isa)
{
	static const enum isa sets[] = {ISA_A64, ISA_A32, ISA_T32, ISA_X86_64, ISA_X86_32};
	size_t choice = strlen(module->path) % 8;
	if (choice < G_N_ELEMENTS(sets))
		*isa = sets[choice];
	return choice < G_N_ELEMENTS(sets);
}

static bool provide_function_start(G_GNUC_UNUSED void *self,
				   G_GNUC_UNUSED const struct module *module, uint64_t offset,
				   uint64_t *start, G_GNUC_UNUSED uint64_t *until)
{
	*start = offset / 16 * 16;
	return true;
}

static bool read_text(struct cursor text, struct profile *empty)
{
	struct code_provider code = {.self = &text,
				     .bytes = provide_bytes,
				     .instruction_set = provide_instruction_set,
				     .function_start = provide_function_start};
	g_autoptr(GBytes) bytes = g_bytes_new_static(text.at, text.left);
	return ranges_text_parse(bytes, text.left % 2 ? "given" : NULL, empty, NULL) &&
	       ranges_profile_complete(empty, &code, NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor text = cursor_over(data, size);
	g_autoptr(Profile) first = profile_new(), second = profile_new();
	if (read_text(text, first) && read_text(text, second))
		check_summed(first, second, size % 3);
	return 0;
}
