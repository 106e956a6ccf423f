#include "library/inputs/code.h"

#include "symbolize/elf/elf_file.h"

static const uint8_t *provide_bytes(void *binaries, const struct module *module, size_t *size)
{
	const struct binary *binary = binaries_find(binaries, module);
	return binary ? binary_bytes(binary, size) : NULL;
}

static bool lacks_patches(void *binaries, const struct module *module)
{
	return binaries_lack_patches(binaries, module);
}

static char *provide_library_in_apk(void *binaries, const char *apk, uint64_t *offset)
{
	return binaries_library_in_apk(binaries, apk, offset);
}

static bool provide_entry_point(void *binaries, const struct module *module, uint64_t offset)
{
	const struct binary *binary = binaries_find(binaries, module);
	return binary && binary_is_entry_point(binary, offset);
}

static bool provide_function_start(void *binaries, const struct module *module, uint64_t offset,
				   uint64_t *start, uint64_t *until)
{
	struct binary *binary = binaries_find(binaries, module);
	return binary && binary_function_start(binary, offset, start, until);
}

static enum function_role role_of(const char *symbol)
{
	/* Go's runtime leaves a goroutine through the first two, and comes back by a jump. */
	static const struct {
		const char *name;
		enum function_role role;
	} roles[] = {
		{"runtime.mcall", ROLE_LEAVES_STACK},
		{"runtime.morestack", ROLE_LEAVES_STACK},
		{"runtime.asyncPreempt", ROLE_INJECTED},
		{"Builtins_BaselineOnStackReplacement", ROLE_REPLACES_CALLER},
		{"Builtins_MaglevOnStackReplacement", ROLE_REPLACES_CALLER},
		{"Builtins_InterpreterOnStackReplacement_ToBaseline", ROLE_REPLACES_CALLER},
		{"Builtins_InterpreterOnStackReplacement", ROLE_REPLACES_INTERPRETER},
	};
	for (size_t i = 0; symbol && i < G_N_ELEMENTS(roles); i++) {
		const char *rest = g_str_has_prefix(symbol, roles[i].name)
					   ? symbol + strlen(roles[i].name)
					   : NULL;
		if (rest && (!*rest || g_str_equal(rest, ".abi0")))
			return roles[i].role;
	}
	return ROLE_PLAIN;
}

static struct code_function describe_function(void *binaries, const struct module *module,
					      uint64_t start)
{
	struct binary *binary = binaries_find(binaries, module);
	struct code_part part;
	if (!binary || !binary_symbol_at(binary, start, &part))
		return (struct code_function){0};
	return (struct code_function){binary_function_of_part(binary, &part), role_of(part.symbol)};
}

static bool provide_landing_pad(void *binaries, const struct module *module, uint64_t call,
				uint64_t *pad)
{
	struct binary *binary = binaries_find(binaries, module);
	return binary && binary_landing_pad(binary, call, pad);
}

static bool provide_instruction_set(void *binaries, const struct module *module, enum isa *isa)
{
	const struct binary *binary = binaries_find(binaries, module);
	if (binary && path_names_jitdump(module->path)) {
		const struct jit_code *code =
			binaries_read_jitdump(binaries, module->path, &(const char *){NULL});
		*isa = code->isa;
		return code->has_isa;
	}
	return binary && binary_elf(binary) && elf_file_isa(binary_elf(binary), isa);
}

static enum unwound provide_unwinding(void *binaries, const struct module *module, uint64_t offset,
				      const struct stack_copy *stack, struct registers *registers)
{
	struct binary *binary = binaries_find(binaries, module);
	return binary ? binary_unwind(binary, offset, stack, registers) : UNWOUND_NO_RULES;
}

static struct file_identity identify(void *binaries, const struct mapped_file *mapped)
{
	return binaries_identify(binaries, mapped);
}

static const struct jit_code *provide_jitdump(void *binaries, const char *path,
					      const char **problem)
{
	return binaries_read_jitdump(binaries, path, problem);
}

static const struct elf_file *elf_of(void *binaries, const struct module *module)
{
	const struct binary *binary = binaries_find(binaries, module);
	return binary ? binary_elf(binary) : NULL;
}

static size_t provide_segments(void *binaries, const struct module *module,
			       struct load_segment *segments, size_t room)
{
	const struct elf_file *file = elf_of(binaries, module);
	size_t count = 0;
	GElf_Phdr header;
	for (int i = 0; file && count < room && gelf_getphdr(file->elf, i, &header); i++)
		if (header.p_type == PT_LOAD)
			segments[count++] =
				(struct load_segment){header.p_vaddr, header.p_offset,
						      header.p_filesz, header.p_flags & PF_X};
	return count;
}

static const char *provide_needed(void *binaries, const struct module *module, GPtrArray *needed)
{
	const struct elf_file *file = elf_of(binaries, module);
	return file ? elf_file_list_needed(file, needed) : NULL;
}

static void provide_unrecorded(void *binaries, const struct boot *so_far, kernel_part_fn *add,
			       void *add_self)
{
	binaries_list_unrecorded(binaries, so_far, add, add_self);
}

static void accept_boot(void *binaries, const struct boot *boot)
{
	binaries_set_boot(binaries, boot);
}

struct code_provider code_from_binaries(struct binaries *binaries)
{
	return (struct code_provider){
		.self = binaries,
		.bytes = provide_bytes,
		.lacks_patches = lacks_patches,
		.library_in_apk = provide_library_in_apk,
		.is_entry_point = provide_entry_point,
		.function_start = provide_function_start,
		.describe_function = describe_function,
		.landing_pad = provide_landing_pad,
		.instruction_set = provide_instruction_set,
		.unwind = provide_unwinding,
		.identify = identify,
		.read_jitdump = provide_jitdump,
		.segments = provide_segments,
		.list_needed = provide_needed,
		.list_unrecorded = provide_unrecorded,
		.set_boot = accept_boot,
	};
}
