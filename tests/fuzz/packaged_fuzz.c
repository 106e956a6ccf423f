/*
 * MiniDebugInfo, or else an ELF file with skeleton units that serves as its own .dwp package. For a
 * seed, add a package's sections to its program with `objcopy --add-section`.
 */
#include "core/base/spans.h"
#include "symbolize/dwarf/debug_info.h"
#include "symbolize/dwarf/split_files.h"
#include "symbolize/elf/mini_debug_info.h"
#include "symbolize/elf/symbols.h"
#include "tests/fuzz/fuzz.h"

enum {
	MAX_FUNCTIONS = 32
};

static GPtrArray *list_of(const char *path)
{
	GPtrArray *list = g_ptr_array_new();
	g_ptr_array_add(list, (void *)path);
	return list;
}

static void read_units(const struct elf_file *file, const GArray *functions)
{
	struct frames *frames = frames_new();
	struct debug_info *info = debug_info_open(&(struct debug_sources){.debug = file}, frames);
	struct split_files *files = split_files_new((struct split_search){
		file->path, functions, NULL, list_of(file->path), list_of("/proc/self/fd")});
	if (info) {
		debug_info_set_split_files(info, files);
		for (size_t i = 0; i < MIN(functions->len, MAX_FUNCTIONS); i++)
			debug_info_locate(info, g_array_index(functions, struct span, i).start,
					  &(struct frame){.file = unknown_file},
					  &(uint64_t){UINT64_MAX});
		g_free(debug_info_problem(info));
		debug_info_free(info);
	}
	split_files_free(files);
	frames_free(frames);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autoptr(ElfFile) file = mini_debug_info_open("mini", cursor_over(data, size))
					  ?: elf_file_open(fuzz_file(data, size), NULL);
	if (!file)
		return 0;
	g_autoptr(GPtrArray) needed = g_ptr_array_new();
	elf_file_list_needed(file, needed);
	struct symbols *symbols = symbols_read(file, file);
	read_units(file, symbols->functions);
	symbols_free(symbols);
	return 0;
}
