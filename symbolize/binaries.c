#include "symbolize/binaries.h"

#include "symbolize/apk.h"
#include "symbolize/binary_cache.h"
#include "symbolize/elf_file.h"

#include <string.h>

#define DELETED " (deleted)"

/* The outcome of the search for one module. */
struct finding {
	struct binary *binary;
	char *problem; /* about the first file that was tried and would not do */
};

struct binaries {
	struct binary_search search; /* owns its strings */
	GPtrArray *given;	     /* of struct binary */

	GMutex lock; /* guards the rest */
	GPtrArray *opened;
	GHashTable *findings; /* by build id and path */
};

static void finding_free(void *pointer)
{
	struct finding *finding = pointer;
	g_free(finding->problem);
	g_free(finding);
}

static const char *const *copy_list(const char *const *list)
{
	return (const char *const *)g_strdupv((char **)list);
}

struct binaries *binaries_new(const struct binary_search *search, GError **error)
{
	struct binaries *binaries = g_new0(struct binaries, 1);
	binaries->search = (struct binary_search){g_strdup(search->symfs), copy_list(search->given),
						  copy_list(search->debug_dirs)};
	binaries->given = g_ptr_array_new_with_free_func((GDestroyNotify)binary_free);
	g_mutex_init(&binaries->lock);
	binaries->opened = g_ptr_array_new_with_free_func((GDestroyNotify)binary_free);
	binaries->findings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, finding_free);

	for (const char *const *path = search->given; path && *path; path++) {
		g_autoptr(GError) cause = NULL;
		struct binary *binary = binary_open_elf(*path, &cause);
		if (!binary) {
			g_set_error(error, cause->domain, cause->code,
				    "%s; give --binary an executable or library that was traced",
				    cause->message);
			binaries_free(binaries);
			return NULL;
		}
		g_ptr_array_add(binaries->given, binary);
	}
	return binaries;
}

void binaries_free(struct binaries *binaries)
{
	g_hash_table_unref(binaries->findings);
	g_ptr_array_unref(binaries->opened);
	g_mutex_clear(&binaries->lock);
	g_ptr_array_unref(binaries->given);
	g_free((char *)binaries->search.symfs);
	g_strfreev((char **)binaries->search.given);
	g_strfreev((char **)binaries->search.debug_dirs);
	g_free(binaries);
}

/* The recorded path without the kernel's mark for a file that was unlinked. */
static char *original_path(const struct module *module)
{
	size_t mark = g_str_has_suffix(module->path, DELETED) ? strlen(DELETED) : 0;
	return g_strndup(module->path, strlen(module->path) - mark);
}

const struct binary *binaries_given(const struct binaries *binaries, size_t index)
{
	return g_ptr_array_index(binaries->given, index);
}

bool binaries_given_is_named_as(const struct binaries *binaries, size_t index,
				const struct module *module)
{
	g_autofree char *path = original_path(module);
	g_autofree char *recorded = g_path_get_basename(path);
	g_autofree char *given = g_path_get_basename(binary_path(binaries_given(binaries, index)));
	return g_str_equal(given, recorded);
}

static bool given_matches(const struct binaries *binaries, size_t index,
			  const struct module *module)
{
	const struct build_id *id = binary_build_id(binaries_given(binaries, index));
	if (id->size && module->build_id.size)
		return build_id_equal(id, &module->build_id);
	return binaries_given_is_named_as(binaries, index, module);
}

/* Takes `problem`. */
static void note_problem(struct finding *finding, char *problem)
{
	if (finding->problem)
		g_free(problem);
	else
		finding->problem = problem;
}

static char *other_build_problem(const struct binary *binary, const struct module *module)
{
	g_autofree char *recorded = build_id_text(&module->build_id);
	g_autofree char *found = build_id_text(binary_build_id(binary));
	return g_strdup_printf("was recorded with build id %s, but %s has %s; supply the build "
			       "that ran with --binary or --symfs",
			       recorded, binary_path(binary), *found ? found : "none");
}

static char *unusable_problem(const char *cause)
{
	return g_strdup_printf("was not found: %s; supply the file that ran with --binary, or the "
			       "root of the traced system with --symfs",
			       cause);
}

static void consider(struct finding *finding, struct binary *binary, bool is_same_build,
		     const struct module *module)
{
	if (!is_same_build) {
		note_problem(finding, other_build_problem(binary, module));
	} else if (binary_defect(binary)) {
		g_autofree char *cause =
			g_strjoin(" ", binary_path(binary), binary_defect(binary), NULL);
		note_problem(finding, unusable_problem(cause));
	} else {
		finding->binary = binary;
	}
}

static void try_given(struct binaries *binaries, const struct module *module,
		      struct finding *finding)
{
	for (size_t i = 0; i < binaries->given->len && !finding->binary; i++) {
		bool is_module = given_matches(binaries, i, module);
		if (is_module || binaries_given_is_named_as(binaries, i, module))
			consider(finding, g_ptr_array_index(binaries->given, i), is_module, module);
	}
}

static void try_file(struct binaries *binaries, const struct module *module, const char *path,
		     struct finding *finding)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(Binary) binary = binary_open_elf(path, &error);
	if (!binary) {
		note_problem(finding, unusable_problem(error->message));
		return;
	}
	const struct build_id *id = &module->build_id;
	consider(finding, binary, !id->size || build_id_equal(id, binary_build_id(binary)), module);
	if (finding->binary)
		g_ptr_array_add(binaries->opened, g_steal_pointer(&binary));
}

/* Why the recorded path is not worth opening, or NULL. */
static const char *pseudo_path_problem(const struct module *module)
{
	const char *path = module->path;
	if (g_str_has_prefix(path, "[vdso"))
		return "is code that the traced kernel supplied; copy ~/.debug, where perf record "
		       "saves it, from the traced system";
	if (g_str_has_prefix(path, "[kernel") || g_str_has_prefix(path, "[guest"))
		return "is the kernel, whose code is not in the recording; trace user space only, "
		       "with the event modifier u, as in -e cs_etm//u";
	if (*path == '[' || g_str_has_prefix(path, "//") || g_str_has_prefix(path, "/memfd:") ||
	    g_str_has_prefix(path, "/anon_hugepage") || g_str_has_prefix(path, "/dev/zero"))
		return "is memory with no file behind it, such as a JIT compiler's output; leave "
		       "it out of the trace with an address filter";
	/* Whatever has the name now is another file, unless a build id proves otherwise. */
	if (g_str_has_suffix(path, DELETED) && !module->build_id.size)
		return "was deleted or replaced while it ran; supply a copy with --binary";
	return NULL;
}

static void try_recorded_path(struct binaries *binaries, const struct module *module,
			      struct finding *finding)
{
	const char *problem = pseudo_path_problem(module);
	if (problem) {
		note_problem(finding, g_strdup(problem));
		return;
	}
	g_autofree char *original = original_path(module);
	g_autofree char *path = g_build_filename(binaries->search.symfs ?: "", original, NULL);
	try_file(binaries, module, path, finding);
}

static void try_by_build_id(struct binaries *binaries, const struct module *module,
			    struct finding *finding)
{
	const struct build_id *id = &module->build_id;
	g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
	g_ptr_array_add(
		paths,
		search_perf_cache(id, g_str_has_prefix(module->path, "[vdso") ? "vdso" : "elf"));
	const char *symfs = binaries->search.symfs;
	char *cached = symfs ? binary_cache_find(symfs, id) : NULL;
	if (cached)
		g_ptr_array_add(paths, cached);
	struct build_id exact = build_id_unpadded(id);
	search_add_filed(&binaries->search, &exact, paths);
	for (size_t i = 0; i < paths->len && !finding->binary; i++)
		try_file(binaries, module, g_ptr_array_index(paths, i), finding);
	g_autofree char *fetched = finding->binary ? NULL : search_debuginfod(&exact, "executable");
	if (fetched)
		try_file(binaries, module, fetched, finding);
}

static void open_dump(struct binaries *binaries, const struct module *module,
		      struct finding *finding)
{
	g_autoptr(GError) error = NULL;
	finding->binary = binary_open_dump(module->path, &error);
	if (finding->binary)
		g_ptr_array_add(binaries->opened, finding->binary);
	else
		finding->problem = g_strdup_printf(
			"was not found: %s; copy the whole snapshot folder", error->message);
}

static struct finding *search(struct binaries *binaries, const struct module *module)
{
	struct finding *finding = g_new0(struct finding, 1);
	if (module->is_dump) {
		open_dump(binaries, module, finding);
		return finding;
	}
	try_given(binaries, module, finding);
	if (!finding->binary)
		try_recorded_path(binaries, module, finding);
	if (!finding->binary && module->build_id.size)
		try_by_build_id(binaries, module, finding);
	g_autofree char *path = original_path(module);
	if (finding->binary)
		binary_set_search(finding->binary, &binaries->search, path);
	return finding;
}

static const struct finding *finding_for(struct binaries *binaries, const struct module *module)
{
	g_autofree char *id = build_id_text(&module->build_id);
	g_autofree char *key = g_strjoin(" ", id, module->path, NULL);
	g_mutex_lock(&binaries->lock);
	struct finding *finding = g_hash_table_lookup(binaries->findings, key);
	if (!finding) {
		finding = search(binaries, module);
		g_hash_table_insert(binaries->findings, g_steal_pointer(&key), finding);
	}
	g_mutex_unlock(&binaries->lock);
	return finding;
}

struct binary *binaries_find(struct binaries *binaries, const struct module *module)
{
	return finding_for(binaries, module)->binary;
}

char *binaries_library_in_apk(const struct binaries *binaries, const char *apk, uint64_t *offset)
{
	g_autofree char *path = g_build_filename(binaries->search.symfs ?: "", apk, NULL);
	g_autofree char *library = apk_library_at(path, offset);
	return library ? g_strconcat(apk, library, NULL) : NULL;
}

const char *binaries_problem(struct binaries *binaries, const struct module *module)
{
	const struct finding *finding = finding_for(binaries, module);
	return finding->binary ? NULL : finding->problem;
}

bool binaries_given_is(struct binaries *binaries, size_t index, const struct module *module)
{
	if (given_matches(binaries, index, module))
		return true;
	struct binary *found = module->build_id.size ? NULL : binaries_find(binaries, module);
	if (!found)
		return false;
	const struct binary *given = binaries_given(binaries, index);
	if (binary_build_id(found)->size)
		return build_id_equal(binary_build_id(found), binary_build_id(given));
	const struct elf_file *debug = binary_debug_elf(found);
	return debug && g_str_equal(debug->path, binary_path(given));
}
