#include "symbolize/locate/finder.h"

#include "core/base/error.h"
#include "core/host/host.h"
#include "symbolize/elf/elf_file.h"
#include "symbolize/elf/files.h"
#include "symbolize/elf/kernel_names.h"
#include "symbolize/elf/linker.h"
#include "symbolize/jit/perf_map.h"
#include "symbolize/locate/binary_cache.h"
#include "symbolize/locate/local_files.h"

#define DELETED " (deleted)"
#define REPLACED_PROBLEM                                                                      \
	"has changed since it ran, or the file at hand is another one; supply a copy of the " \
	"build "                                                                              \
	"that ran, from another folder, with --binary or --symfs, or record again"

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

bool finder_init(struct finder *finder, const struct binary_search *search, GError **error)
{
	*finder = (struct finder){{g_strdup(search->symfs), copy_list(search->given),
				   copy_list(search->debug_dirs), g_strdup(search->vmlinux),
				   g_strdup(search->kallsyms)},
				  g_ptr_array_new_with_free_func((GDestroyNotify)binary_free),
				  g_ptr_array_new_with_free_func((GDestroyNotify)binary_free),
				  local_files_new()};
	for (const char *const *path = search->given; path && *path; path++) {
		g_autoptr(GError) cause = NULL;
		struct binary *binary = binary_open_elf(*path, &cause);
		if (!binary)
			return fail(error, cause->code,
				    "%s; give --binary an executable or library that was traced",
				    cause->message);
		g_ptr_array_add(finder->given, binary);
	}
	return check_vmlinux(search->vmlinux, error);
}

void finder_clear(struct finder *finder)
{
	g_hash_table_unref(finder->local_files);
	g_ptr_array_unref(finder->opened);
	g_ptr_array_unref(finder->given);
	g_free((char *)finder->search.symfs);
	g_strfreev((char **)finder->search.given);
	g_strfreev((char **)finder->search.debug_dirs);
	g_free((char *)finder->search.vmlinux);
	g_free((char *)finder->search.kallsyms);
}

static bool is_replaced(const struct module *module)
{
	return g_str_has_suffix(module->path, REPLACED_MARK);
}

/* The recorded path without our mark, or the kernel's for a file that was unlinked. */
static char *original_path(const struct module *module)
{
	size_t mark = is_replaced(module)			? strlen(REPLACED_MARK)
		      : g_str_has_suffix(module->path, DELETED) ? strlen(DELETED)
								: 0;
	return g_strndup(module->path, strlen(module->path) - mark);
}

bool finder_given_is_named_as(const struct finder *finder, size_t index,
			      const struct module *module)
{
	const char *given_path = binary_path(g_ptr_array_index(finder->given, index));
	g_autofree char *path = original_path(module);
	g_autofree char *given = g_path_get_basename(given_path);
	if (module_kind(module) == MODULE_KERNEL)
		return g_str_has_prefix(given, "vmlinux") ||
		       !g_strcmp0(given_path, finder->search.vmlinux);
	if (module_kind(module) == MODULE_LOADABLE) {
		g_autofree char *given_name = loadable_name(given);
		g_autofree char *name = loadable_name(path);
		return path_names_loadable(given) && g_str_equal(given_name, name);
	}
	g_autofree char *recorded = g_path_get_basename(path);
	return g_str_equal(given, recorded);
}

bool finder_given_matches(const struct finder *finder, size_t index, const struct module *module)
{
	const struct build_id *id = binary_build_id(g_ptr_array_index(finder->given, index));
	if (id->size && module->build_id.size)
		return build_id_equal(id, &module->build_id);
	return finder_given_is_named_as(finder, index, module);
}

/* Takes `problem`. */
static void note_problem(struct finding *finding, char *problem, bool file_exists)
{
	if (finding->problem) {
		g_free(problem);
		return;
	}
	finding->problem = problem;
	finding->was_refused = file_exists;
}

static char *other_build_problem(const struct binary *binary, const struct module *module)
{
	g_autofree char *recorded = build_id_text(&module->build_id);
	g_autofree char *found = build_id_text(binary_build_id(binary));
	return g_strdup_printf("was recorded with build id %s, but %s has %s; supply the build "
			       "that ran with %s",
			       recorded, binary_path(binary), *found ? found : "none",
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

/* A kernel's bytes can come from its memory, so a file without code will do for the names. */
static const char *defect_as(const struct binary *binary, const struct module *module)
{
	const struct elf_file *file = binary_elf(binary);
	bool is_object = file->header.e_type == ET_REL;
	switch (module_kind(module)) {
	case MODULE_KERNEL:
		return is_object ? "is an object file, not a linked kernel" : NULL;
	case MODULE_LOADABLE:
		return !is_object	       ? "is not a kernel module"
		       : linker_supports(file) ? NULL
					       : "is for neither AArch64 nor x86-64";
	default:
		return is_object ? "has no executable segment" : binary_defect(binary);
	}
}

static void consider(struct finding *finding, struct binary *binary, bool is_same_build,
		     const struct module *module)
{
	if (!is_same_build) {
		note_problem(finding, other_build_problem(binary, module), true);
	} else if (defect_as(binary, module)) {
		g_autofree char *cause =
			g_strjoin(" ", binary_path(binary), defect_as(binary, module), NULL);
		note_problem(finding, unusable_problem(cause, module), true);
	} else if (!finding->binary || !binary_defect(binary)) {
		finding->binary = binary;
	}
}

/* One search. */
struct quest {
	struct finder *finder;
	const struct module *module;
	bool ran_here;
	struct finding finding;
};

static bool is_over(const struct quest *quest)
{
	return quest->finding.binary && !binary_defect(quest->finding.binary);
}

/* Without a build id, whether this is the file that took the place of the module's. */
static bool is_successor(const struct quest *quest, const struct binary *binary, bool is_named)
{
	if (quest->module->build_id.size)
		return false;
	if (is_replaced(quest->module) && quest->module->code_digest)
		return elf_file_code_digest(binary_elf(binary)) != quest->module->code_digest;
	if (is_replaced(quest->module) && !is_named && !quest->finder->search.symfs)
		return true;
	GHashTable *files = quest->finder->local_files;
	const struct stat *status = &binary_elf(binary)->status;
	g_autofree char *path = original_path(quest->module);
	return (is_replaced(quest->module) &&
		is_same_file(&local_file_at(files, path)->status, status)) ||
	       local_file_has_changed(files, binary_path(binary), status);
}

/* Takes `binary`. */
static void try_binary(struct quest *quest, struct binary *binary, bool is_vouched_for)
{
	const struct build_id *id = &quest->module->build_id;
	if (is_successor(quest, binary, false))
		note_problem(&quest->finding, g_strdup(REPLACED_PROBLEM), true);
	else
		consider(&quest->finding, binary,
			 is_vouched_for || !id->size || build_id_equal(id, binary_build_id(binary)),
			 quest->module);
	if (quest->finding.binary == binary)
		g_ptr_array_add(quest->finder->opened, binary);
	else
		binary_free(binary);
}

/* An earlier search may have found this build at a path that leads to another by now. */
static void try_opened(struct quest *quest, const char *path)
{
	const struct module *module = quest->module;
	const GPtrArray *opened = quest->finder->opened;
	for (size_t i = 0; i < opened->len && !is_over(quest); i++) {
		struct binary *binary = g_ptr_array_index(opened, i);
		if (build_id_equal(&module->build_id, binary_build_id(binary)) &&
		    g_str_equal(binary_path(binary), path))
			consider(&quest->finding, binary, true, module);
	}
}

/* A file that the user named is taken even if it has no build id. */
static void try_file(struct quest *quest, const char *path, bool was_named)
{
	if (quest->module->build_id.size && !module_is_of_kernel(quest->module))
		try_opened(quest, path);
	if (is_over(quest))
		return;
	g_autoptr(GError) error = NULL;
	struct binary *binary = binary_open_elf(path, &error);
	if (binary)
		try_binary(quest, binary, was_named && !binary_build_id(binary)->size);
	else
		note_problem(&quest->finding, unusable_problem(error->message, quest->module),
			     g_file_test(path, G_FILE_TEST_EXISTS));
}

static void try_given(struct quest *quest)
{
	const struct finder *finder = quest->finder;
	for (size_t i = 0; i < finder->given->len && !is_over(quest); i++) {
		struct binary *given = g_ptr_array_index(finder->given, i);
		bool is_module = finder_given_matches(finder, i, quest->module);
		if (is_module && module_is_of_kernel(quest->module))
			try_file(quest, binary_path(given), true);
		else if (is_module && is_replaced(quest->module) && !binary_defect(given) &&
			 is_successor(quest, given, true))
			note_problem(&quest->finding, g_strdup(REPLACED_PROBLEM), true);
		else if (is_module || finder_given_is_named_as(finder, i, quest->module))
			consider(&quest->finding, given, is_module, quest->module);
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
	if (*path == '[' || g_str_has_prefix(path, "//") || g_str_has_prefix(path, "/memfd:"))
		return NO_FILE_PROBLEM;
	/* Whatever has the name now is another file, unless a build id proves otherwise. */
	if (g_str_has_suffix(path, DELETED) && !module->build_id.size)
		return "was deleted or replaced while it ran; supply a copy with --binary";
	return NULL;
}

static void try_recorded_path(struct quest *quest)
{
	const char *problem = pseudo_path_problem(quest->module);
	if (problem) {
		note_problem(&quest->finding, g_strdup(problem), false);
		return;
	}
	g_autofree char *original = original_path(quest->module);
	g_autofree char *path = g_build_filename(quest->finder->search.symfs ?: "", original, NULL);
	try_file(quest, path, false);
}

static void try_other_places(struct quest *quest)
{
	const struct binary_search *search = &quest->finder->search;
	const struct module *module = quest->module;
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
	for (size_t i = 0; module->build_id.size && i < quest->finder->opened->len; i++) {
		const struct binary *other = g_ptr_array_index(quest->finder->opened, i);
		if (build_id_equal(binary_build_id(other), &module->build_id))
			g_ptr_array_add(paths, g_strdup(binary_path(other)));
	}
	struct build_id exact = build_id_unpadded(&module->build_id);
	search_add_filed(search, &exact, paths);
	for (size_t i = 0; i < paths->len; i++)
		try_file(quest, g_ptr_array_index(paths, i), false);
}

static void try_own_vdso(struct quest *quest)
{
	g_autoptr(GBytes) image = running_vdso();
	struct binary *binary = image ? binary_open_image(quest->module->path, image, NULL) : NULL;
	if (binary)
		try_binary(quest, binary, false);
}

static void find_elf(struct quest *quest)
{
	const struct module *module = quest->module;
	if (module_kind(module) == MODULE_KERNEL && quest->finder->search.vmlinux)
		try_file(quest, quest->finder->search.vmlinux, true);
	try_given(quest);
	if (!is_over(quest))
		try_recorded_path(quest);
	if (!is_over(quest))
		try_other_places(quest);
	if (!is_over(quest) && module_is_vdso(module) && (module->build_id.size || quest->ran_here))
		try_own_vdso(quest);
	struct build_id exact = build_id_unpadded(&module->build_id);
	g_autofree char *fetched =
		quest->finding.binary ? NULL : search_debuginfod(&exact, "executable");
	if (fetched)
		try_file(quest, fetched, false);
	g_autofree char *path = original_path(module);
	if (quest->finding.binary)
		binary_set_search(quest->finding.binary, &quest->finder->search, path);
}

static struct finding opened_or_missing(struct finder *finder, struct binary *binary,
					const GError *error, const char *remedy)
{
	if (!binary)
		return (struct finding){.problem = g_strdup_printf("was not found: %s; %s",
								   error->message, remedy)};
	g_ptr_array_add(finder->opened, binary);
	return (struct finding){.binary = binary};
}

struct finding finder_search(struct finder *finder, const struct module *module, bool ran_here)
{
	g_autoptr(GError) error = NULL;
	if (module->is_dump) {
		struct binary *dump = binary_open_dump(module->path, &error);
		return opened_or_missing(finder, dump, error, "copy the whole snapshot folder");
	}
	if (module_kind(module) == MODULE_JIT) {
		g_autofree char *path =
			g_build_filename(finder->search.symfs ?: "", module->path, NULL);
		struct binary *map = perf_map_open(path, &error);
		return opened_or_missing(
			finder, map, error,
			"have the JIT compiler write it, as `node --perf-basic-prof` and `java "
			"-XX:+DumpPerfMapAtExit` do, and keep it under --symfs");
	}
	struct quest quest = {.finder = finder, .module = module, .ran_here = ran_here};
	find_elf(&quest);
	return quest.finding;
}
