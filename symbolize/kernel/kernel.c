#include "symbolize/kernel/kernel.h"

#include "core/base/error.h"
#include "symbolize/elf/kernel_names.h"
#include "symbolize/elf/linker.h"
#include "symbolize/elf/symbols.h"
#include "symbolize/kernel/layout.h"
#include "symbolize/kernel/sources.h"

enum {
	LAST_FUNCTION_SIZE = 4096 /* kallsyms gives no sizes */
};

struct part {
	struct finding result;
	struct finding file;  /* its vmlinux or .ko, laid out */
	struct binary *named; /* made of listed symbols, where the file has none */
	GArray *listed;	      /* of struct kallsym, or NULL */
	uint64_t stubs;
	GHashTable *exports; /* made on first use */

	struct sources *loaded_for;
	size_t boots_seen;  /* when that was last chosen */
	bool lacks_patches; /* its bytes are from a file that the recorded boot patched */
	char *kcore_problem;
};

struct kernel {
	struct finder *finder;
	struct lists lists;
	GPtrArray *boots;   /* of struct sources */
	size_t boots_added; /* by recordings */
	GHashTable *parts;
};

static void part_free(void *pointer)
{
	struct part *part = pointer;
	g_free(part->result.problem);
	g_free(part->file.problem);
	g_clear_pointer(&part->named, binary_free);
	g_clear_pointer(&part->listed, g_array_unref);
	g_clear_pointer(&part->exports, g_hash_table_unref);
	g_free(part->kcore_problem);
	g_free(part);
}

struct kernel *kernel_new(struct finder *finder, GError **error)
{
	struct kernel *kernel = g_new(struct kernel, 1);
	*kernel = (struct kernel){
		finder, .boots = g_ptr_array_new_with_free_func(sources_free),
		.parts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, part_free)};
	g_autoptr(GError) cause = NULL;
	if (lists_init(&kernel->lists, finder->search.kallsyms, &cause))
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
	lists_clear(&kernel->lists);
	g_free(kernel);
}

void kernel_list_unrecorded(struct kernel *kernel, const struct boot *so_far, kernel_part_fn *add,
			    void *self)
{
	struct sources *sources = sources_new(so_far, true, &kernel->lists);
	sources_list_unrecorded(sources, add, self);
	sources_free(sources);
}

void kernel_add_boot(struct kernel *kernel, const struct boot *boot)
{
	kernel->boots_added++;
	g_ptr_array_add(kernel->boots, sources_new(boot, true, &kernel->lists));
}

bool kernel_is_running(struct kernel *kernel)
{
	return kernel->boots_added &&
	       sources_are_of_running(g_ptr_array_index(kernel->boots, kernel->boots->len - 1));
}

static struct sources *latest_boot_with(struct kernel *kernel, const struct module *module)
{
	for (size_t i = kernel->boots->len; i--;)
		if (sources_place(g_ptr_array_index(kernel->boots, i), module))
			return g_ptr_array_index(kernel->boots, i);
	struct placement stored = {module, module->map_start - module->map_offset,
				   MIN(module->map_offset + module->map_size, MAX_KERNEL_SIZE),
				   NULL};
	g_autoptr(GArray) placements = ARRAY_OF(struct placement);
	g_array_append_val(placements, stored);
	struct sources *sources =
		sources_new(&(struct boot){NULL, placements}, false, &kernel->lists);
	g_ptr_array_insert(kernel->boots, 0, sources);
	return sources;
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

static void lay_out(struct part *part, const struct module *module)
{
	struct elf_file *file = binary_elf_to_lay_out(part->file.binary);
	if (module_kind(module) == MODULE_LOADABLE) {
		g_autoptr(GHashTable) listed = index_listed(part->listed, false);
		part->stubs = layout_module(file, listed);
	} else if (!layout_kernel(file, kernel_origin(module))) {
		g_free(part->file.problem);
		part->file = (struct finding){
			.problem =
				g_strdup_printf("was placed by the symbol %s, which %s lacks; give "
						"the unstripped vmlinux with --vmlinux",
						kernel_origin(module), file->path),
			.was_refused = true};
	}
}

/* Without build ids, only its size can show that a vmlinux is another build. */
static void refuse_other_size(struct part *part, const struct module *module,
			      const struct sources *boot)
{
	const struct elf_file *file = binary_elf(part->file.binary);
	if ((module->build_id.size && file->build_id.size) ||
	    !sources_size_differs(boot, layout_kernel_offset(file, "_etext"),
				  layout_kernel_offset(file, "_edata")))
		return;
	g_free(part->file.problem);
	part->file = (struct finding){
		.problem = g_strdup_printf("was not found: %s differs in size from the recorded "
					   "kernel; give --vmlinux the build that ran",
					   file->path),
		.was_refused = true};
}

/* Of several names at one address the last is used, as perf does. */
static struct binary *binary_of_listed(const char *path, const GArray *listed, bool is_cut,
				       const struct module *module)
{
	struct symbols *symbols = symbols_new();
	/* Before a cut, the last name may be partial, and other functions follow it. */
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

static void find_names(struct kernel *kernel, struct part *part, const struct module *module)
{
	if (module_kind(module) == MODULE_KSYMBOL) {
		part->result.binary = part->named = binary_of_ksymbol(module);
		return;
	}
	struct sources *sources = latest_boot_with(kernel, module);
	part->listed = sources_symbols(sources, module);
	part->file = finder_search(kernel->finder, module, false);
	if (part->file.binary)
		lay_out(part, module);
	if (part->file.binary && module_kind(module) == MODULE_KERNEL)
		refuse_other_size(part, module, sources);
	if (part->listed && (!part->file.binary || !binary_symbols(part->file.binary)->all->len))
		part->named = binary_of_listed(sources->names->path, part->listed,
					       sources->names->is_cut, module);
	part->result.binary = part->named ?: part->file.binary;
}

static struct part *part_of(struct kernel *kernel, const struct module *module)
{
	g_autofree char *key =
		module->build_id.size ? build_id_text(&module->build_id) : g_strdup(module->path);
	struct part *part = g_hash_table_lookup(kernel->parts, key);
	if (!part) {
		part = g_new0(struct part, 1);
		g_hash_table_insert(kernel->parts, g_steal_pointer(&key), part);
		find_names(kernel, part, module);
	}
	return part;
}

static GHashTable *exports_of(struct part *part)
{
	struct binary *file = part->file.binary;
	if (!part->exports)
		part->exports = file && !part->named
					? layout_exports(binary_elf(file), binary_debug_elf(file))
					: index_listed(part->listed, true);
	return part->exports;
}

struct importer {
	struct kernel *kernel;
	const struct sources *boot;
};

static uint64_t find_export(const struct importer *importer, enum module_kind kind,
			    const char *name)
{
	uint64_t offset;
	ARRAY_FOREACH(struct placement, place, importer->boot->boot.placements)
		if (module_kind(place->module) == kind &&
		    offset_by_name(exports_of(part_of(importer->kernel, place->module)), name,
				   &offset))
			return place->start + offset;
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
static GBytes *code_from_file(struct kernel *kernel, struct part *part, const struct module *module,
			      const char **missing)
{
	const struct elf_file *file = binary_elf(part->file.binary);
	GByteArray *code = layout_copy_code(file);
	struct linking linking = {sources_place(part->loaded_for, module)->start, part->stubs,
				  find_import, &(struct importer){kernel, part->loaded_for}};
	if (module_kind(module) == MODULE_LOADABLE)
		*missing = linker_link(file, &linking, code);
	part->lacks_patches = part->loaded_for->is_recorded && gets_patched(file);
	return g_byte_array_free_to_bytes(code);
}

static char *explain_lack(const struct part *part, const struct module *module, bool has_code,
			  const char *missing)
{
	if (part->lacks_patches)
		return g_strdup_printf(
			"was left out, as the kernel patches its branches and a trace "
			"does not fit those in %s; record with `perf record --kcore`",
			binary_path(part->file.binary));
	if (missing)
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
	if (part->file.binary)
		return g_strdup_printf(
			"has no bytes, as %s %s; supply the file that was loaded, or record "
			"with `perf record --kcore`",
			binary_path(part->file.binary), binary_defect(part->file.binary));
	return g_strdup(part->file.problem);
}

static void load(struct kernel *kernel, struct part *part, const struct module *module)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(GBytes) code = sources_code(part->loaded_for, module, &error);
	if (error && !part->kcore_problem)
		part->kcore_problem = g_strdup(error->message);
	const char *missing = NULL;
	part->lacks_patches = false;
	if (!code && part->file.binary && !binary_defect(part->file.binary))
		code = code_from_file(kernel, part, module, &missing);
	if (code && !part->result.binary) {
		g_autoptr(GArray) none = ARRAY_OF(struct kallsym);
		part->result.binary = part->named =
			binary_of_listed(part->loaded_for->kcore, none, false, module);
	}
	if (part->result.binary)
		binary_set_bytes(part->result.binary, code);
	g_free(part->result.problem);
	part->result.problem = explain_lack(part, module, code, missing);
}

const struct finding *kernel_find(struct kernel *kernel, const struct module *module)
{
	struct part *part = part_of(kernel, module);
	bool is_current = part->loaded_for && part->boots_seen == kernel->boots_added;
	struct sources *boot = is_current ? part->loaded_for : latest_boot_with(kernel, module);
	part->boots_seen = kernel->boots_added;
	if (boot != part->loaded_for) {
		part->loaded_for = boot;
		load(kernel, part, module);
	}
	return &part->result;
}

bool kernel_lacks_patches(struct kernel *kernel, const struct module *module)
{
	kernel_find(kernel, module);
	return part_of(kernel, module)->lacks_patches;
}

/* Returns whether it had anything to say. */
static bool warn_of_list(struct sources *boot, GPtrArray *warnings)
{
	const struct kallsyms *misfit = boot->sought ? sources_misfit(boot) : NULL;
	bool is_in_use = boot->names == boot->cut_names;
	if (misfit)
		warn(warnings,
		     "%s does not fit the recorded kernel, so it was not used; give --kallsyms a "
		     "copy from the kernel that ran",
		     misfit->path);
	if (boot->cut_names)
		warn(warnings, "%s is cut short, so %s %s; copy /proc/kallsyms again, with cat",
		     boot->cut_names->path, is_in_use ? "names" : "names come from",
		     is_in_use ? "are missing" : boot->names->path);
	return misfit || boot->cut_names;
}

static bool knows_any_kernel(const struct kernel *kernel, const GPtrArray *ran)
{
	for (size_t i = 0; i < ran->len; i++)
		if (module_kind(g_ptr_array_index(ran, i)) == MODULE_KERNEL)
			return true;
	for (size_t i = 0; i < kernel->boots->len; i++)
		if (sources_kernel(g_ptr_array_index(kernel->boots, i)))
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
		const struct part *part = part_of(kernel, module);
		if (!part->file.binary && part->file.was_refused)
			warn(warnings, "source lines are missing: %s %s", module->path,
			     part->file.problem);
	}
	for (size_t i = 0; i < kernel->boots->len; i++)
		if (warn_of_list(g_ptr_array_index(kernel->boots, i), warnings))
			break;
	GHashTableIter each;
	g_hash_table_iter_init(&each, kernel->parts);
	for (void *part; !kcore_problem && g_hash_table_iter_next(&each, NULL, &part);)
		kcore_problem = ((struct part *)part)->kcore_problem;
	if (is_trace && kcore_problem)
		warn(warnings, "%s; copy the recording's whole folder again", kcore_problem);
	if (kernel->finder->search.vmlinux && kernel->boots_added && !knows_any_kernel(kernel, ran))
		warn(warnings,
		     "--vmlinux was of no use, as the recording does not say where the kernel "
		     "lay; record as root, or give --kallsyms a copy of /proc/kallsyms from that "
		     "boot");
}
