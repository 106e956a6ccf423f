#include "symbolize/kernel/kernel.h"

#include "core/base/error.h"
#include "symbolize/elf/symbols.h"
#include "symbolize/kernel/boot.h"
#include "symbolize/kernel/layout.h"
#include "symbolize/kernel/linker.h"

enum {
	LAST_FUNCTION_SIZE = 4096 /* kallsyms gives no sizes */
};

struct kernel_part {
	struct located_binary result;
	struct located_file located;
	struct binary *from_file; /* its vmlinux or .ko, laid out; or NULL */
	GArray *listed;		  /* of struct kallsym, or NULL */
	uint64_t stubs;
	GHashTable *exports; /* made on first use */

	struct kernel_boot *loaded_for;
	size_t boots_seen; /* when that was last chosen */
	char *kcore_problem;
};

struct kernel {
	struct locator *locator;
	GPtrArray *binaries; /* which owns those that are made here */
	struct kallsyms_cache cache;
	GPtrArray *boots;   /* of struct sources */
	size_t boots_added; /* by recordings */
	GHashTable *parts;
};

static void part_free(void *pointer)
{
	struct kernel_part *part = pointer;
	g_free(part->result.problem);
	g_free(part->located.problem);
	g_clear_pointer(&part->listed, g_array_unref);
	g_clear_pointer(&part->exports, g_hash_table_unref);
	g_free(part->kcore_problem);
	g_free(part);
}

struct kernel *kernel_new(struct locator *locator, GPtrArray *binaries, GError **error)
{
	GHashTable *by_path = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
						    (GDestroyNotify)kallsyms_free);
	struct kernel *kernel = g_new(struct kernel, 1);
	*kernel = (struct kernel){
		locator,
		binaries,
		{NULL, by_path},
		.boots = g_ptr_array_new_with_free_func(boot_free),
		.parts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, part_free)};
	g_autoptr(GError) cause = NULL;
	const char *path = locator->search.kallsyms;
	kernel->cache.given = path ? kallsyms_read(path, &cause) : NULL;
	if (path)
		g_hash_table_insert(by_path, g_strdup(path), kernel->cache.given);
	if (!cause)
		return kernel;
	(void)fail(
		error, ERROR_INPUT,
		"%s; give --kallsyms what `sudo cat /proc/kallsyms` prints on the recorded system",
		cause->message);
	kernel_free(kernel);
	return NULL;
}

void kernel_free(struct kernel *kernel)
{
	g_hash_table_unref(kernel->parts);
	g_ptr_array_unref(kernel->boots);
	g_hash_table_unref(kernel->cache.by_path);
	g_free(kernel);
}

void kernel_list_unrecorded(struct kernel *kernel, const struct boot *so_far, kernel_part_fn *add,
			    void *self)
{
	struct kernel_boot *boot = boot_new(so_far, true, &kernel->cache);
	boot_list_unrecorded(boot, add, self);
	boot_free(boot);
}

void kernel_add_boot(struct kernel *kernel, const struct boot *boot)
{
	kernel->boots_added++;
	g_ptr_array_add(kernel->boots, boot_new(boot, true, &kernel->cache));
}

bool kernel_is_running(struct kernel *kernel)
{
	return kernel->boots_added &&
	       boot_is_running(g_ptr_array_index(kernel->boots, kernel->boots->len - 1));
}

static struct kernel_boot *latest_boot_with(struct kernel *kernel, const struct module *module)
{
	for (size_t i = kernel->boots->len; i--;)
		if (boot_placement(g_ptr_array_index(kernel->boots, i), module))
			return g_ptr_array_index(kernel->boots, i);
	struct placement stored = {module, module->map_start - module->map_offset,
				   MIN(module->map_offset + module->map_size, MAX_KERNEL_SIZE),
				   NULL};
	g_autoptr(GArray) placements = ARRAY_OF(struct placement);
	g_array_append_val(placements, stored);
	struct kernel_boot *boot =
		boot_new(&(struct boot){NULL, placements}, false, &kernel->cache);
	g_ptr_array_insert(kernel->boots, 0, boot);
	return boot;
}

/* Returns a new table of offsets by name. Static functions can share a name, and are left out. */
static GHashTable *index_listed(const GArray *listed, bool only_global)
{
	GHashTable *offsets = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
	for (size_t i = 0; listed && i < listed->len; i++) {
		const struct kallsym *symbol = &g_array_index(listed, struct kallsym, i);
		if (only_global && !symbol->is_global)
			continue;
		if (g_hash_table_add(seen, (void *)symbol->name))
			g_hash_table_insert(offsets, (void *)symbol->name,
					    GSIZE_TO_POINTER(symbol->address));
		else
			g_hash_table_remove(offsets, symbol->name);
	}
	return offsets;
}

/* Returns a new message on why the file cannot be this part, or NULL. */
static char *lay_out(struct kernel_part *part, const struct module *module,
		     const struct kernel_boot *boot)
{
	struct elf_file *file = part->located.file;
	if (module_kind(module) == MODULE_LOADABLE) {
		g_autoptr(GHashTable) listed = index_listed(part->listed, false);
		part->stubs = layout_module(file, listed);
		return NULL;
	}
	if (!layout_kernel(file, kernel_origin(module)))
		return g_strdup_printf("was placed by the symbol %s, which %s lacks; give the "
				       "unstripped vmlinux with --vmlinux",
				       kernel_origin(module), file->path);
	/* Without build ids, only its size can show that a vmlinux is another build. */
	if ((module->build_id.size && file->build_id.size) ||
	    !boot_size_differs(boot, layout_kernel_offset(file, "_etext"),
			       layout_kernel_offset(file, "_edata")))
		return NULL;
	return g_strdup_printf("was not found: %s differs in size from the recorded kernel; give "
			       "--vmlinux the build that ran",
			       file->path);
}

/* Of several names at one address the last is used, as perf does. */
static struct binary *binary_of_listed(const char *path, const GArray *listed, bool is_cut,
				       const struct module *module)
{
	struct symbols *symbols = symbols_new();
	/* In a truncated list, the last name may be partial, and its end is unknown. */
	for (size_t i = 0; i + is_cut < listed->len; i++) {
		const struct kallsym *symbol = &g_array_index(listed, struct kallsym, i);
		uint64_t end = i + 1 < listed->len ? symbol[1].address
						   : symbol->address + LAST_FUNCTION_SIZE;
		symbols_add(symbols, symbol->name, symbol->address, end);
	}
	g_autofree char *name = module_file_name(module);
	g_autofree char *problem = g_strdup_printf(
		"%s gives the functions of %s, but no source lines; supply that file, built with "
		"CONFIG_DEBUG_INFO, with %s",
		path, name,
		module_kind(module) == MODULE_KERNEL ? "--vmlinux" : "--binary or --symfs");
	return binary_of_symbols(path, symbols, problem);
}

static struct binary *binary_of_ksymbol(const struct module *module)
{
	struct symbols *symbols = symbols_new();
	g_autofree char *name = ksymbol_name(module);
	symbols_add(symbols, name, 0, MAX_KERNEL_SIZE);
	g_autofree char *problem = g_strdup_printf("%s is code that the kernel generated, and has "
						   "no source lines; choose another binary",
						   name);
	return binary_of_symbols(module->path, symbols, problem);
}

static void set_binary(struct kernel *kernel, struct kernel_part *part, struct binary *binary)
{
	g_ptr_array_add(kernel->binaries, binary);
	part->result.binary = binary;
}

static void find_names(struct kernel *kernel, struct kernel_part *part, const struct module *module)
{
	if (module_kind(module) == MODULE_KSYMBOL) {
		set_binary(kernel, part, binary_of_ksymbol(module));
		return;
	}
	struct kernel_boot *boot = latest_boot_with(kernel, module);
	part->listed = boot_symbols(boot, module);
	part->located = locator_find(kernel->locator, module, false);
	char *refusal = part->located.file ? lay_out(part, module, boot) : NULL;
	if (refusal) {
		g_free(part->located.problem);
		part->located = (struct located_file){.problem = refusal, .was_refused = true};
	} else if (part->located.file) {
		part->from_file = binary_of_elf(part->located.file);
		binary_set_search(part->from_file, &kernel->locator->search, module);
		set_binary(kernel, part, part->from_file);
	}
	if (part->listed && (!part->from_file || !binary_symbols(part->from_file)->all->len))
		set_binary(kernel, part,
			   binary_of_listed(boot->kallsyms->path, part->listed,
					    boot->kallsyms->is_cut, module));
}

static struct kernel_part *part_of(struct kernel *kernel, const struct module *module)
{
	g_autofree char *key =
		module->build_id.size ? build_id_text(&module->build_id) : g_strdup(module->path);
	struct kernel_part *part = g_hash_table_lookup(kernel->parts, key);
	if (!part) {
		part = g_new0(struct kernel_part, 1);
		g_hash_table_insert(kernel->parts, g_steal_pointer(&key), part);
		find_names(kernel, part, module);
	}
	return part;
}

static GHashTable *exports_of(struct kernel_part *part)
{
	struct binary *file = part->from_file;
	if (!part->exports)
		part->exports = file && file == part->result.binary
					? layout_exports(binary_elf(file), binary_debug_elf(file))
					: index_listed(part->listed, true);
	return part->exports;
}

struct importer {
	struct kernel *kernel;
	const struct kernel_boot *boot;
};

static uint64_t find_export(const struct importer *importer, enum module_kind kind,
			    const char *name)
{
	uint64_t offset;
	ARRAY_FOREACH(struct placement, placement, importer->boot->recorded.placements)
		if (module_kind(placement->module) == kind &&
		    offset_by_name(exports_of(part_of(importer->kernel, placement->module)), name,
				   &offset))
			return placement->start + offset;
	return 0;
}

static uint64_t find_import(void *self, const char *name)
{
	return find_export(self, MODULE_KERNEL, name) ?: find_export(self, MODULE_LOADABLE, name);
}

static bool gets_patched(const struct elf_file *file)
{
	static const char *const tables[] = {".altinstructions", "__jump_table",
					     "__mcount_loc",	 ".return_sites",
					     ".retpoline_sites", ".static_call_sites"};
	for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
		if (elf_file_section(file, tables[i]).left)
			return true;
	return false;
}

/* Sets *missing to an import that was not found, if there is one. */
static GBytes *code_from_file(struct kernel *kernel, struct kernel_part *part,
			      const struct module *module, const char **missing)
{
	const struct elf_file *file = part->located.file;
	struct code_buffer code = layout_copy_code(file);
	struct linking linking = {boot_placement(part->loaded_for, module)->start, part->stubs,
				  find_import, &(struct importer){kernel, part->loaded_for}};
	if (module_kind(module) == MODULE_LOADABLE)
		*missing = linker_link(file, &linking, &code);
	if (code.is_out_of_memory) {
		g_free(code.bytes);
		return NULL;
	}
	part->result.lacks_patches = part->loaded_for->is_recorded && gets_patched(file);
	return g_bytes_new_take(code.bytes, code.size);
}

static char *missing_code_problem(const struct kernel_part *part, const struct module *module,
				  bool has_code, const char *missing)
{
	if (part->result.lacks_patches)
		return g_strdup_printf(
			"was left out, as the kernel patches its branches and a trace "
			"does not fit those in %s; record with `perf record --kcore`",
			part->located.file->path);
	if (has_code && missing)
		return g_strdup_printf(
			"calls %s, whose address is unknown; supply the kernel with --vmlinux "
			"and other modules with --symfs, or give --kallsyms",
			missing);
	if (has_code)
		return g_strdup(
			"ends before code that ran; record with `perf record --kcore`, once "
			"all modules are loaded");
	if (module_kind(module) == MODULE_KSYMBOL)
		return g_strdup("is code that the kernel generated, such as a BPF program; record "
				"with `perf record --kcore`, once that code is loaded");
	if (part->located.file)
		return g_strdup_printf(
			"has no bytes, as %s %s; supply the file that was loaded, or record "
			"with `perf record --kcore`",
			part->located.file->path,
			part->located.file->defect ?: TOO_LARGE_FOR_MEMORY);
	return g_strdup(part->located.problem);
}

static void load(struct kernel *kernel, struct kernel_part *part, const struct module *module)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(GBytes) code = boot_code(part->loaded_for, module, &error);
	if (error && !part->kcore_problem)
		part->kcore_problem = g_strdup(error->message);
	const char *missing = NULL;
	part->result.lacks_patches = false;
	if (!code && part->located.file && !part->located.file->defect)
		code = code_from_file(kernel, part, module, &missing);
	if (code && !part->result.binary) {
		g_autoptr(GArray) none = ARRAY_OF(struct kallsym);
		set_binary(kernel, part,
			   binary_of_listed(part->loaded_for->kcore, none, false, module));
	}
	if (part->result.binary)
		binary_set_bytes(part->result.binary, code);
	g_free(part->result.problem);
	part->result.problem = missing_code_problem(part, module, code, missing);
}

const struct located_binary *kernel_find(struct kernel *kernel, const struct module *module)
{
	struct kernel_part *part = part_of(kernel, module);
	bool is_current = part->loaded_for && part->boots_seen == kernel->boots_added;
	struct kernel_boot *boot = is_current ? part->loaded_for : latest_boot_with(kernel, module);
	part->boots_seen = kernel->boots_added;
	if (boot != part->loaded_for) {
		part->loaded_for = boot;
		load(kernel, part, module);
	}
	return &part->result;
}

/* Returns whether it warned. */
static bool warn_of_kallsyms(struct kernel_boot *boot, GPtrArray *warnings)
{
	const struct kallsyms *mismatched =
		boot->has_searched ? boot_mismatched_kallsyms(boot) : NULL;
	bool is_in_use = boot->kallsyms == boot->cut_kallsyms;
	if (mismatched)
		warn(warnings,
		     "%s does not fit the recorded kernel, so it was not used; give --kallsyms a "
		     "copy from the kernel that ran",
		     mismatched->path);
	if (boot->cut_kallsyms)
		warn(warnings, "%s is cut short, so %s %s; copy /proc/kallsyms again, with cat",
		     boot->cut_kallsyms->path, is_in_use ? "names" : "names come from",
		     is_in_use ? "are missing" : boot->kallsyms->path);
	return mismatched || boot->cut_kallsyms;
}

static bool knows_any_kernel(const struct kernel *kernel, const GPtrArray *ran)
{
	for (size_t i = 0; i < ran->len; i++)
		if (module_kind(g_ptr_array_index(ran, i)) == MODULE_KERNEL)
			return true;
	for (size_t i = 0; i < kernel->boots->len; i++)
		if (boot_kernel(g_ptr_array_index(kernel->boots, i)))
			return true;
	return false;
}

void kernel_warn(struct kernel *kernel, const GPtrArray *ran, bool is_trace, GPtrArray *warnings)
{
	const char *kcore_problem = NULL;
	for (size_t i = 0; i < ran->len; i++) {
		const struct module *module = g_ptr_array_index(ran, i);
		if (!module_is_of_kernel(module) || !kernel_find(kernel, module)->binary)
			continue;
		const struct kernel_part *part = part_of(kernel, module);
		if (!part->located.file && part->located.was_refused)
			warn(warnings, "source lines are missing: %s %s", module->path,
			     part->located.problem);
	}
	for (size_t i = 0; i < kernel->boots->len; i++)
		if (warn_of_kallsyms(g_ptr_array_index(kernel->boots, i), warnings))
			break;
	GHashTableIter each;
	g_hash_table_iter_init(&each, kernel->parts);
	for (void *part; !kcore_problem && g_hash_table_iter_next(&each, NULL, &part);)
		kcore_problem = ((struct kernel_part *)part)->kcore_problem;
	if (is_trace && kcore_problem)
		warn(warnings, "%s; copy the recording's whole folder again", kcore_problem);
	if (kernel->locator->search.vmlinux && kernel->boots_added &&
	    !knows_any_kernel(kernel, ran))
		warn(warnings,
		     "--vmlinux was of no use, as the recording does not say where the kernel "
		     "lay; record as root, or give --kallsyms a copy of /proc/kallsyms from that "
		     "boot");
}
