#include "symbolize/locate/locator.h"

#include "core/base/error.h"
#include "core/host/host.h"
#include "symbolize/elf/files.h"
#include "symbolize/elf/relocatable.h"
#include "symbolize/locate/local_files.h"

#define REPLACED_PROBLEM                                                                      \
	"has changed since it ran, or the file at hand is another one; supply a copy of the " \
	"build that ran, from another folder, with --binary or --symfs, or record again"

#define MEMFD_PATH "/memfd:"
#define MEMFD_PROBLEM                                                                      \
	"ran from memory that has no path; supply that program or library with --binary, " \
	"unless it is a JIT compiler's output"

static const char *const *copy_list(const char *const *list)
{
	return (const char *const *)g_strdupv((char **)list);
}

static bool check_vmlinux(const char *path, GError **error)
{
	g_autoptr(GError) cause = NULL;
	g_autoptr(ElfFile) file = path ? elf_file_open(path, &cause) : NULL;
	return !cause ||
	       fail(error, ERROR_INPUT,
		    "%s; give --vmlinux the ELF file from the kernel's build or its debug "
		    "package, not the vmlinuz or Image that boots",
		    cause->message);
}

bool locator_init(struct locator *locator, const struct binary_search *search, GError **error)
{
	*locator = (struct locator){{g_strdup(search->symfs), copy_list(search->given),
				     copy_list(search->debug_dirs), g_strdup(search->vmlinux),
				     g_strdup(search->kallsyms)},
				    g_ptr_array_new_with_free_func((GDestroyNotify)elf_file_unref),
				    g_ptr_array_new_with_free_func((GDestroyNotify)elf_file_unref),
				    local_files_new()};
	for (const char *const *path = search->given; path && *path; path++) {
		g_autoptr(GError) cause = NULL;
		struct elf_file *file = elf_file_open(*path, &cause);
		if (!file)
			return fail(error, cause->code,
				    "%s; give --binary an executable or library that was traced",
				    cause->message);
		g_ptr_array_add(locator->given, file);
	}
	return check_vmlinux(search->vmlinux, error);
}

void locator_clear(struct locator *locator)
{
	g_hash_table_unref(locator->local_files);
	g_ptr_array_unref(locator->opened);
	g_ptr_array_unref(locator->given);
	g_free((char *)locator->search.symfs);
	g_strfreev((char **)locator->search.given);
	g_strfreev((char **)locator->search.debug_dirs);
	g_free((char *)locator->search.vmlinux);
	g_free((char *)locator->search.kallsyms);
}

static bool is_replaced(const struct module *module)
{
	return g_str_has_suffix(module->path, REPLACED_MARK);
}

bool locator_given_is_named_as(const struct locator *locator, size_t index,
			       const struct module *module)
{
	const char *given_path = locator_given(locator, index)->path;
	g_autofree char *path = module_recorded_path(module);
	g_autofree char *given = g_path_get_basename(given_path);
	if (module_kind(module) == MODULE_KERNEL)
		return g_str_has_prefix(given, "vmlinux") ||
		       !g_strcmp0(given_path, locator->search.vmlinux);
	if (module_kind(module) == MODULE_LOADABLE) {
		g_autofree char *given_name = loadable_name(given);
		g_autofree char *name = loadable_name(path);
		return path_names_loadable(given) && g_str_equal(given_name, name);
	}
	size_t prefix = g_str_has_prefix(path, MEMFD_PATH) ? strlen(MEMFD_PATH) : 0;
	g_autofree char *recorded = g_path_get_basename(path + prefix);
	return g_str_equal(given, recorded);
}

/* A memfd's name is whatever its maker liked, and a file of O_TMPFILE has only a number. */
static bool is_nameless(const struct module *module)
{
	return g_str_has_prefix(module->path, MEMFD_PATH) ||
	       (g_str_has_suffix(module->path, DELETED_MARK) && strstr(module->path, "/#"));
}

/* Whether the kernel would map this file as it did the module, with pages of any usual size. */
static bool is_mapped_as(const struct elf_file *file, const struct module *module)
{
	if (!file->header.e_entry || !file->code_segments->len)
		return false;
	const GElf_Phdr *code = &g_array_index(file->code_segments, GElf_Phdr, 0);
	/* The first mapping reserves room for all segments. */
	uint64_t all_end = 0;
	GElf_Phdr segment;
	for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD)
			all_end = segment.p_vaddr + segment.p_memsz;
	for (uint64_t page = 4 << 10; page <= 64 << 10; page *= 4) {
		uint64_t size = module->map_size - code->p_offset % page;
		if (module->map_offset == code->p_offset - code->p_offset % page &&
		    (size - code->p_filesz < page ||
		     (!module->map_offset && size - (all_end - code->p_vaddr) < page)))
			return true;
	}
	return false;
}

/* Whether the digest of a module without a build id vouches for the file. */
static bool has_code_of(const struct locator *locator, const char *path,
			const struct module *module)
{
	return !module->build_id.size && module->code_digest &&
	       local_file_code_digest(locator->local_files, path) == module->code_digest;
}

bool locator_given_matches(const struct locator *locator, size_t index, const struct module *module)
{
	const struct elf_file *given = locator_given(locator, index);
	if (given->build_id.size && module->build_id.size)
		return build_id_equal(&given->build_id, &module->build_id);
	if (locator_given_is_named_as(locator, index, module) ||
	    has_code_of(locator, given->path, module))
		return true;
	return is_nameless(module) && !module->build_id.size && !module->code_digest &&
	       module->is_program && is_mapped_as(given, module);
}

/* Takes `problem`. */
static void note_problem(struct located_file *result, char *problem, bool file_exists)
{
	if (result->problem) {
		g_free(problem);
		return;
	}
	result->problem = problem;
	result->was_refused = file_exists;
}

static char *other_build_problem(const struct elf_file *file, const struct module *module)
{
	g_autofree char *recorded = build_id_text(&module->build_id);
	g_autofree char *found = build_id_text(&file->build_id);
	return g_strdup_printf("was recorded with build id %s, but %s has %s; supply the build "
			       "that ran with %s",
			       recorded, file->path, *found ? found : "none",
			       module_kind(module) == MODULE_KERNEL ? "--vmlinux"
								    : "--binary or --symfs");
}

static char *unusable_problem(const char *cause, const struct module *module)
{
	if (module_kind(module) == MODULE_KERNEL)
		return g_strdup_printf(
			"was not found: %s; supply the vmlinux that ran with --vmlinux", cause);
	return g_strdup_printf(
		"was not found: %s; supply the file that ran with --binary, or the "
		"root of the traced system with --symfs%s",
		cause, module_is_of_kernel(module) ? ", or record with `perf record --kcore`" : "");
}

/* A kernel's code can come from kcore, so a file without code still serves for its symbols. */
static const char *defect_for(const struct elf_file *file, const struct module *module)
{
	bool is_object = file->header.e_type == ET_REL;
	switch (module_kind(module)) {
	case MODULE_KERNEL:
		return is_object ? "is an object file, not a linked kernel" : NULL;
	case MODULE_LOADABLE:
		return !is_object			? "is not a kernel module"
		       : relocatable_is_supported(file) ? NULL
							: "is for neither AArch64 nor x86-64";
	default:
		return is_object ? "has no executable segment" : file->defect;
	}
}

static void consider(struct located_file *result, struct elf_file *file, bool is_same_build,
		     const struct module *module)
{
	if (!is_same_build) {
		note_problem(result, other_build_problem(file, module), true);
	} else if (defect_for(file, module)) {
		g_autofree char *cause = g_strjoin(" ", file->path, defect_for(file, module), NULL);
		note_problem(result, unusable_problem(cause, module), true);
	} else if (!result->file || !file->defect) {
		result->file = file;
	}
}

/* The search for one module. */
struct module_lookup {
	struct locator *locator;
	const struct module *module;
	struct located_file result;
};

static bool has_found_code(const struct module_lookup *lookup)
{
	return lookup->result.file && !lookup->result.file->defect;
}

/* For a module without a build id: whether this file replaced the one that ran. */
static bool is_replacement(const struct module_lookup *lookup, const struct elf_file *file,
			   bool is_named)
{
	if (lookup->module->build_id.size)
		return false;
	if (is_replaced(lookup->module) && lookup->module->code_digest)
		return elf_file_code_digest(file) != lookup->module->code_digest;
	if (is_replaced(lookup->module) && !is_named && !lookup->locator->search.symfs)
		return true;
	GHashTable *files = lookup->locator->local_files;
	const struct stat *status = &file->status;
	g_autofree char *path = module_recorded_path(lookup->module);
	return (is_replaced(lookup->module) &&
		is_same_file(&local_file_at(files, path)->status, status)) ||
	       local_file_has_changed(files, file->path, status);
}

/* Takes `file`. */
static void try_elf(struct module_lookup *lookup, struct elf_file *file, bool is_trusted)
{
	const struct build_id *id = &lookup->module->build_id;
	if (is_replacement(lookup, file, false))
		note_problem(&lookup->result, g_strdup(REPLACED_PROBLEM), true);
	else
		consider(&lookup->result, file,
			 is_trusted || !id->size || build_id_equal(id, &file->build_id),
			 lookup->module);
	if (lookup->result.file == file)
		g_ptr_array_add(lookup->locator->opened, file);
	else
		elf_file_unref(file);
}

/* An earlier search may have opened this build at a path that now holds another. */
static void try_opened(struct module_lookup *lookup, const char *path)
{
	const struct module *module = lookup->module;
	const GPtrArray *opened = lookup->locator->opened;
	for (size_t i = 0; i < opened->len && !has_found_code(lookup); i++) {
		struct elf_file *file = g_ptr_array_index(opened, i);
		if (build_id_equal(&module->build_id, &file->build_id) &&
		    g_str_equal(file->path, path))
			consider(&lookup->result, file, true, module);
	}
}

/* A file that the user named is taken even if it has no build id. */
static void try_file(struct module_lookup *lookup, const char *path, bool was_named)
{
	if (lookup->module->build_id.size && !module_is_of_kernel(lookup->module))
		try_opened(lookup, path);
	if (has_found_code(lookup))
		return;
	g_autoptr(GError) error = NULL;
	struct elf_file *file = elf_file_open(path, &error);
	if (file)
		try_elf(lookup, file, was_named && !file->build_id.size);
	else
		note_problem(&lookup->result, unusable_problem(error->message, lookup->module),
			     g_file_test(path, G_FILE_TEST_EXISTS));
}

static void try_given(struct module_lookup *lookup)
{
	const struct locator *locator = lookup->locator;
	/* Two builds without an id can have one name, so the code decides first. */
	for (size_t i = 0; i < locator->given->len && !has_found_code(lookup); i++)
		if (has_code_of(locator, locator_given(locator, i)->path, lookup->module))
			consider(&lookup->result, locator_given(locator, i), true, lookup->module);
	for (size_t i = 0; i < locator->given->len && !has_found_code(lookup); i++) {
		struct elf_file *given = locator_given(locator, i);
		bool is_module = locator_given_matches(locator, i, lookup->module);
		if (is_module && module_is_of_kernel(lookup->module))
			try_file(lookup, given->path, true);
		else if (is_module && is_replaced(lookup->module) && !given->defect &&
			 is_replacement(lookup, given, true))
			note_problem(&lookup->result, g_strdup(REPLACED_PROBLEM), true);
		else if (is_module || locator_given_is_named_as(locator, i, lookup->module))
			consider(&lookup->result, given, is_module, lookup->module);
	}
}

/* Why the recorded path is not worth opening, or NULL. */
static const char *pseudo_path_problem(const struct module *module)
{
	const char *path = module->path;
	if (module_is_vdso(module))
		return "is code that the traced kernel supplied; copy ~/.debug, where perf record "
		       "saves it, from the traced system";
	if (module_kind(module) == MODULE_KERNEL)
		return "is the kernel, whose code is not in the recording; give its vmlinux with "
		       "--vmlinux (for samples, --kallsyms will do), record with `perf record "
		       "--kcore`, or record user space only, with the event modifier u";
	if (g_str_equal(path, UNPLACED_PATH))
		return "is the kernel, whose address the recording hides; record as root, or give "
		       "--kallsyms a copy of /proc/kallsyms from that boot";
	if (module_kind(module) == MODULE_LOADABLE && *path == '[')
		return "is a kernel module whose file the recording does not name; supply its .ko "
		       "with --binary, or record with `perf record --kcore`";
	if (*path == '[' || g_str_has_prefix(path, "//"))
		return NO_FILE_PROBLEM;
	if (g_str_has_prefix(path, MEMFD_PATH))
		return MEMFD_PROBLEM;
	/* Whatever has the name now is another file, unless a build id proves otherwise. */
	if (g_str_has_suffix(path, DELETED_MARK) && !module->build_id.size)
		return "was deleted or replaced while it ran; supply a copy with --binary";
	return NULL;
}

/* Returns the path of what `record` kept of a module without a build id, or NULL. */
static char *copy_with_code_of(const struct locator *locator, const struct module *module)
{
	if (module->build_id.size || !module->code_digest)
		return NULL;
	const struct build_id key = perf_cache_key(&module->build_id, module->code_digest);
	g_autofree char *path = perf_cache_path(&key, "elf");
	return has_code_of(locator, path, module) ? g_steal_pointer(&path) : NULL;
}

static void try_recorded_path(struct module_lookup *lookup)
{
	const char *problem = pseudo_path_problem(lookup->module);
	if (problem) {
		note_problem(&lookup->result, g_strdup(problem), false);
		return;
	}
	g_autofree char *original = module_recorded_path(lookup->module);
	g_autofree char *path =
		g_build_filename(lookup->locator->search.symfs ?: "", original, NULL);
	g_autofree char *copy = has_code_of(lookup->locator, path, lookup->module)
					? NULL
					: copy_with_code_of(lookup->locator, lookup->module);
	try_file(lookup, copy ?: path, false);
}

static void try_other_paths(struct module_lookup *lookup)
{
	const struct binary_search *search = &lookup->locator->search;
	const struct module *module = lookup->module;
	g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
	if (module_kind(module) == MODULE_KERNEL)
		search_add_kernels(search, module->build_id.size, paths);
	if (module_kind(module) == MODULE_LOADABLE)
		search_add_loadables(search, module->path, paths);
	if (module->build_id.size && module_is_vdso(module))
		g_ptr_array_add(paths, perf_cache_path(&module->build_id, "vdso"));
	if (module->build_id.size)
		g_ptr_array_add(paths, perf_cache_path(&module->build_id, "elf"));
	char *cached = search->symfs && module->build_id.size
			       ? binary_cache_find(search->symfs, &module->build_id)
			       : NULL;
	if (cached)
		g_ptr_array_add(paths, cached);
	/* Another input may have had this build at another path. */
	for (size_t i = 0; module->build_id.size && i < lookup->locator->opened->len; i++) {
		const struct elf_file *other = g_ptr_array_index(lookup->locator->opened, i);
		if (build_id_equal(&other->build_id, &module->build_id))
			g_ptr_array_add(paths, g_strdup(other->path));
	}
	struct build_id exact = build_id_unpadded(&module->build_id);
	search_add_build_id_paths(search, &exact, paths);
	for (size_t i = 0; i < paths->len; i++)
		try_file(lookup, g_ptr_array_index(paths, i), false);
}

static void try_own_vdso(struct module_lookup *lookup)
{
	g_autoptr(GBytes) image = running_vdso();
	struct elf_file *file = image ? elf_file_of_image(lookup->module->path, image, NULL) : NULL;
	if (file)
		try_elf(lookup, file, false);
}

struct located_file locator_find(struct locator *locator, const struct module *module,
				 bool ran_here)
{
	struct module_lookup *lookup =
		&(struct module_lookup){.locator = locator, .module = module};
	if (module_kind(module) == MODULE_KERNEL && locator->search.vmlinux)
		try_file(lookup, locator->search.vmlinux, true);
	try_given(lookup);
	if (!has_found_code(lookup))
		try_recorded_path(lookup);
	if (!has_found_code(lookup))
		try_other_paths(lookup);
	if (!has_found_code(lookup) && module_is_vdso(module) &&
	    (module->build_id.size || ran_here))
		try_own_vdso(lookup);
	struct build_id exact = build_id_unpadded(&module->build_id);
	g_autofree char *fetched =
		lookup->result.file ? NULL : search_debuginfod(&exact, "executable");
	if (fetched)
		try_file(lookup, fetched, false);
	return lookup->result;
}
