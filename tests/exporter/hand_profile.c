#include "tests/exporter/hand_profile.h"
#include "tests/support/outputs.h"

const char *const NESTED_PROGRAM = "static inline __attribute__((always_inline)) void inner(void)\n"
				   "{\n"
				   "	asm volatile(\"nop; nop; nop\");\n"
				   "}\n"
				   "void work(void)\n"
				   "{\n"
				   "	asm volatile(\"nop\");\n"
				   "	inner();\n"
				   "	asm volatile(\"nop; nop\");\n"
				   "}\n"
				   "void main(void)\n"
				   "{\n"
				   "	asm volatile(\"bl work\");\n"
				   "	asm volatile(\"bl work\");\n"
				   "}\n"
				   "void relay(void)\n"
				   "{\n"
				   "	asm volatile(\".rept 8; bl relay; .endr\");\n"
				   "}\n";

void compile(const char *file, const char *source, const char *flags)
{
	write_file("program.c", source);
	/* In a shared object this small, addresses are file offsets. */
	SHELL_OK("aarch64-linux-gnu-gcc -O1 -shared -nostdlib -Wl,-Bsymbolic,--build-id %s "
		 "program.c -o %s",
		 flags, file);
}

struct module *add_module(struct profile *profile, const char *file)
{
	const char *digits = build_id_of(file);
	struct build_id id = {.size = strlen(digits) / 2};
	for (size_t i = 0; i < id.size; i++)
		id.bytes[i] = g_ascii_xdigit_value(digits[2 * i]) << 4 |
			      g_ascii_xdigit_value(digits[2 * i + 1]);
	const char *path = until_test_ends(g_canonicalize_filename(file, NULL));
	struct module *module = modules_intern(&profile->modules, path, &id);
	module->map_start = 0x400000;
	module->map_size = 0x1000;
	return module;
}

location_t locate(const struct module *module, const char *symbol)
{
	const char *symbols = SHELL_OK("nm -p %s", module->path);
	return location_at(module->index, hex(lines_with(symbols, text(" \\Q%s\\E$", symbol))));
}

void add_range(struct profile *profile, uint32_t context, location_t first, unsigned instructions,
	       uint64_t runs)
{
	struct range_count range = {first, first + 4 * (instructions - 1), runs, ISA_A64,
				    .context = context};
	g_array_append_val(profile->context_ranges, range);
}

uint64_t add_large_thread(struct profile *profile, const struct module *module, unsigned contexts)
{
	location_t work = locate(module, "work"), relay = locate(module, "relay");
	uint32_t root = profile_add_thread(profile, 1, 1, "large");
	uint32_t top = profile_add_context(profile, root, CONTEXT_CALL, locate(module, "main"));
	uint64_t total = 0;
	for (unsigned i = 0; i < contexts; i++) {
		uint32_t context =
			profile_add_context(profile, top + i / 8, CONTEXT_CALL, relay + i % 8 * 4);
		uint64_t runs = i < 8 ? 100000 : 1;
		add_range(profile, context, work, 6, runs);
		total += runs;
	}
	return total;
}

void write_with(writer_fn *writer, const struct writer_input *input, const char *path)
{
	g_autoptr(GString) out = g_string_new("");
	REQUIRE(writer(input, out, NULL));
	write_bytes(path, out->str, out->len);
}

const char *write_profile(writer_fn *writer, struct profile *profile, const char *path)
{
	profile_normalize(profile);
	g_autoptr(Binaries) binaries = binaries_new(&(struct binary_search){0}, NULL);
	g_autoptr(GPtrArray) warnings = g_ptr_array_new_null_terminated(1, g_free, true);
	struct writer_input input = {.profile = profile,
				     .binaries = binaries,
				     .modules = profile->modules.list,
				     .warnings = warnings,
				     .max_stacks = 100000};
	write_with(writer, &input, path);
	return until_test_ends(g_strjoinv("\n", (char **)warnings->pdata));
}
