#include "decoder/perf/sideband/device_files.h"

#include "core/base/array.h"

struct device_files {
	GHashTable *by_path;
};

struct device_files *device_files_read(const struct perf_file *file)
{
	struct device_files *files = g_new(struct device_files, 1);
	files->by_path = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, device_file_free);
	bool is_protobuf = file->features[SIMPLEPERF_FEATURE_FILE2].size;
	g_autoptr(GBytes) bytes = perf_file_feature(file, is_protobuf ? SIMPLEPERF_FEATURE_FILE2
								      : SIMPLEPERF_FEATURE_FILE);
	for (struct cursor table = cursor_over_bytes(bytes); table.left;) {
		struct cursor entry = cursor_part(&table, cursor_u32(&table));
		struct device_file *listed =
			is_protobuf ? device_file_parse_protobuf(entry) : device_file_parse(entry);
		if (listed)
			g_hash_table_replace(files->by_path, listed->path, listed);
	}
	return files;
}

void device_files_free(struct device_files *files)
{
	g_hash_table_unref(files->by_path);
	g_free(files);
}

struct device_file *device_files_find(const struct device_files *files, const char *path)
{
	return g_hash_table_lookup(files->by_path, path);
}

static void add_name(const struct machine *machine, const struct module *module, uint64_t offset,
		     const struct device_symbol *symbol)
{
	names_add(modules_at(machine->modules, module->index), offset & MAX_FILE_OFFSET,
		  symbol->size, symbol->name);
}

/* `shift` leads from a symbol to its address in the running kernel. */
static void name_kernel_code(const struct machine *machine, const struct space *kernel,
			     const struct device_file *file, uint64_t shift)
{
	ARRAY_FOREACH(struct device_symbol, symbol, file->symbols) {
		uint64_t address = symbol->address + shift;
		const struct mapping *mapping = space_find(kernel, address);
		if (mapping)
			add_name(machine, mapping->module, mapping_offset(mapping, address),
				 symbol);
	}
}

static void name_kernel(const struct device_files *files, const struct machine *machine)
{
	const struct space *kernel = machine_kernel(machine, UINT64_MAX);
	const struct device_file *file = device_files_find(files, "[kernel.kallsyms]");
	if (file)
		name_kernel_code(machine, kernel, file, 0);
	g_autoptr(GHashTable) named = g_hash_table_new(NULL, NULL);
	SPACE_FOREACH(mapping, kernel) {
		file = device_files_find(files, mapping->module->path);
		if (file && file->kind == DEVICE_KERNEL_MODULE &&
		    file->code_offset != UNKNOWN_OFFSET && g_hash_table_add(named, (void *)file))
			name_kernel_code(machine, kernel, file,
					 mapping->extent.start + file->code_offset -
						 file->code_address);
	}
}

static void name_user_code(const struct machine *machine, const struct region *region,
			   const struct device_file *file)
{
	/* Early versions take the code to begin where its mapping does. */
	uint64_t code_offset =
		file->code_offset == UNKNOWN_OFFSET ? region->offset : file->code_offset;
	uint64_t shift =
		file->kind == DEVICE_ELF && !file->is_jit ? code_offset - file->code_address : 0;
	ARRAY_FOREACH(struct device_symbol, symbol, file->symbols)
		add_name(machine, region->module, symbol->address + shift, symbol);
}

void device_files_name_modules(const struct device_files *files, const struct machine *machine)
{
	if (!g_hash_table_size(files->by_path))
		return;
	name_kernel(files, machine);
	g_autoptr(GHashTable) named = g_hash_table_new(NULL, NULL);
	for (size_t i = 0; i < machine->regions->len; i++) {
		const struct region *region = g_ptr_array_index(machine->regions, i);
		const struct device_file *file = device_files_find(files, region->module->path);
		if (file && !region->module->is_kernel &&
		    g_hash_table_add(named, (void *)region->module))
			name_user_code(machine, region, file);
	}
	for (size_t i = 0; i < machine->modules->list->len; i++)
		names_sort(modules_at(machine->modules, i));
}
