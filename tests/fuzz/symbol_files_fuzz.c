/* The files that give code its names: ELF with all that we read from it, APKs, and lists. */
#include "symbolize/binary/probes.h"
#include "symbolize/elf/files.h"
#include "symbolize/elf/relocatable.h"
#include "symbolize/elf/symbols.h"
#include "symbolize/jit/perf_map.h"
#include "symbolize/kernel/boot.h"
#include "symbolize/kernel/kallsyms.h"
#include "symbolize/kernel/layout.h"
#include "symbolize/kernel/linker.h"
#include "tests/fuzz/fuzz.h"

#include <unistd.h>

enum {
	MAX_FUNCTIONS = 32,
	MAX_RANGES = 32, /* of each */
};

static void read_function(struct binary *binary, uint64_t offset, GHashTable *names)
{
	g_autoptr(GArray) statements = ARRAY_OF(struct statement);
	binary_add_statements(binary, offset, statements);
	binary_producer_at(binary, offset);
	binary_unwind(binary, offset, &(struct stack_copy){0}, &(struct registers){0});
	for (int i = 0; i < MAX_RANGES; i++) {
		uint64_t size = 256;
		struct frame frame;
		bool is_known = binary_frame_over(binary, offset, &size, &frame);
		g_assert(size && size <= 256);
		if (is_known &&
		    g_hash_table_add(names, (void *)frame_outermost(&frame)->function->name))
			g_array_unref(binary_parts_named(binary, frame.function->name));
		offset += size;
	}
}

static void read_functions(struct binary *binary)
{
	g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
	const GArray *functions = binary_symbols(binary)->functions;
	for (size_t i = 0; i < MIN(functions->len, MAX_FUNCTIONS); i++) {
		uint64_t offset;
		if (elf_file_offset(binary_elf(binary),
				    g_array_index(functions, struct span, i).start, &offset))
			read_function(binary, offset, names);
	}
	g_ptr_array_unref(binary_function_names(binary));
	g_free(binary_debug_problem(binary));
	struct probes *probes = probes_exist(binary) ? probes_read(binary, names, NULL) : NULL;
	g_clear_pointer(&probes, probes_free);
}

static uint64_t find_far_away(G_GNUC_UNUSED void *self, const char *name)
{
	return (uint64_t)strlen(name) << 28;
}

static void load_module(struct elf_file *file)
{
	g_autoptr(GHashTable) listed = g_hash_table_new(g_str_hash, g_str_equal);
	struct linking linking = {.stubs = layout_module(file, listed), .find = find_far_away};
	struct code_buffer code = layout_copy_code(file);
	linker_link(file, &linking, &code);
	g_free(code.bytes);
	g_hash_table_unref(layout_exports(file, file));
}

static void read_elf(const char *path)
{
	g_autoptr(Binary) binary = binary_open_elf(path, NULL);
	if (!binary)
		return;
	struct elf_file *file = binary_elf(binary);
	if (file->header.e_type == ET_REL && relocatable_is_supported(file))
		load_module(file);
	read_functions(binary);
	if (file->header.e_type == ET_EXEC && layout_kernel(file, "_text"))
		g_free(layout_copy_code(file).bytes);
	g_bytes_unref(kcore_read(path, file->header.e_entry, 1 << 16, NULL));
}

static void read_apk(const char *path, size_t size)
{
	uint64_t offset = size / 2;
	g_autofree char *library = apk_library_at(path, &offset);
	g_autofree char *member = g_strconcat(path, library ?: "!/lib.so", NULL);
	int fd;
	if (open_regular_file(member, &fd, NULL))
		close(fd);
}

static void read_lists(const char *path)
{
	struct kallsyms *kallsyms = kallsyms_read(path, NULL);
	if (kallsyms) {
		kallsyms_address(kallsyms, "_text");
		kallsyms_free(kallsyms);
	}
	g_autoptr(Binary) map = perf_map_open(path, NULL);
	for (uint64_t offset = 1; map && offset; offset <<= 4)
		binary_frame_at(map, offset);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const char *path = fuzz_file(data, size);
	if (size >= SELFMAG && !memcmp(data, ELFMAG, SELFMAG))
		read_elf(path);
	else if (size >= 2 && !memcmp(data, "PK", 2))
		read_apk(path, size);
	else
		read_lists(path);
	return 0;
}
