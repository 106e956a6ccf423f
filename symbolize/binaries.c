#include "symbolize/binaries.h"

#include "core/base/cursor.h"
#include "core/base/error.h"
#include "symbolize/elf/apk.h"
#include "symbolize/elf/elf_file.h"
#include "symbolize/kernel/kernel.h"
#include "symbolize/locate/evidence.h"

struct binaries {
	GMutex lock; /* guards what can change */
	struct finder finder;
	struct kernel *kernel;
	GHashTable *findings; /* by build id and path; the kernel keeps its own */
};

static void finding_free(void *pointer)
{
	struct finding *finding = pointer;
	g_free(finding->problem);
	g_free(finding);
}

/* A finding's key is a module with only a path, a build id and a digest. */
static unsigned key_hash(const void *pointer)
{
	const struct module *key = pointer;
	return key->build_id.size ? load_u32(key->build_id.bytes) : g_str_hash(key->path);
}

static int key_equal(const void *left, const void *right)
{
	const struct module *a = left, *b = right;
	return !memcmp(&a->build_id, &b->build_id, sizeof(a->build_id)) &&
	       g_str_equal(a->path, b->path) &&
	       (a->code_digest == b->code_digest || !g_str_has_suffix(a->path, REPLACED_MARK));
}

static void key_free(void *key)
{
	g_free(((struct module *)key)->path);
	g_free(key);
}

struct binaries *binaries_new(const struct binary_search *search, GError **error)
{
	g_autoptr(Binaries) binaries = g_new0(struct binaries, 1);
	g_mutex_init(&binaries->lock);
	binaries->findings = g_hash_table_new_full(key_hash, key_equal, key_free, finding_free);
	if (finder_init(&binaries->finder, search, error))
		binaries->kernel = kernel_new(&binaries->finder, error);
	return binaries->kernel ? g_steal_pointer(&binaries) : NULL;
}

void binaries_free(struct binaries *binaries)
{
	g_hash_table_unref(binaries->findings);
	g_clear_pointer(&binaries->kernel, kernel_free);
	finder_clear(&binaries->finder);
	g_mutex_clear(&binaries->lock);
	g_free(binaries);
}

static struct finding finding_for(struct binaries *binaries, const struct module *module)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&binaries->lock);
	if (module_is_of_kernel(module))
		return *kernel_find(binaries->kernel, module);
	struct finding *finding = g_hash_table_lookup(binaries->findings, module);
	if (!finding) {
		finding = g_new(struct finding, 1);
		/* A 32-bit process has another vdso than ours. */
		bool may_be_our_vdso = module_is_vdso(module) && !module->build_id.size &&
				       module->map_start > UINT32_MAX;
		*finding = finder_search(&binaries->finder, module,
					 may_be_our_vdso && kernel_is_running(binaries->kernel));
		struct module key = {.path = g_strdup(module->path),
				     .build_id = module->build_id,
				     .code_digest = module->code_digest};
		g_hash_table_insert(binaries->findings, g_memdup2(&key, sizeof(key)), finding);
	}
	return *finding;
}

struct binary *binaries_find(struct binaries *binaries, const struct module *module)
{
	return finding_for(binaries, module).binary;
}

char *binaries_library_in_apk(const struct binaries *binaries, const char *apk, uint64_t *offset)
{
	g_autofree char *path = g_build_filename(binaries->finder.search.symfs ?: "", apk, NULL);
	g_autofree char *library = apk_library_at(path, offset);
	return library ? g_strconcat(apk, library, NULL) : NULL;
}

const char *binaries_problem(struct binaries *binaries, const struct module *module)
{
	struct finding finding = finding_for(binaries, module);
	return finding.binary ? NULL : finding.problem;
}

bool binaries_lack_patches(struct binaries *binaries, const struct module *module)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&binaries->lock);
	return module_is_of_kernel(module) && kernel_lacks_patches(binaries->kernel, module);
}

const char *binaries_code_problem(struct binaries *binaries, const struct module *module)
{
	if (module_kind(module) == MODULE_JIT)
		return "stands for //anon, which " NO_FILE_PROBLEM ", or take samples";
	struct finding finding = finding_for(binaries, module);
	return finding.binary && !module_is_of_kernel(module)
		       ? "ends before code that ran, or was absent when counts were made; "
			 "supply the file that was traced"
		       : finding.problem;
}

const struct binary *binaries_given(const struct binaries *binaries, size_t index)
{
	return g_ptr_array_index(binaries->finder.given, index);
}

bool binaries_given_is_named_as(const struct binaries *binaries, size_t index,
				const struct module *module)
{
	return finder_given_is_named_as(&binaries->finder, index, module);
}

bool binaries_given_is(struct binaries *binaries, size_t index, const struct module *module)
{
	if (finder_given_matches(&binaries->finder, index, module))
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

struct file_identity binaries_identify(struct binaries *binaries, const struct mapped_file *mapped)
{
	return evidence_judge(&binaries->finder, mapped);
}

void binaries_list_unrecorded(struct binaries *binaries, const struct boot *so_far,
			      kernel_part_fn *add, void *self)
{
	kernel_list_unrecorded(binaries->kernel, so_far, add, self);
}

void binaries_set_boot(struct binaries *binaries, const struct boot *boot)
{
	kernel_add_boot(binaries->kernel, boot);
}

static bool check_unchanged(const GPtrArray *list, GError **error)
{
	for (size_t i = 0; i < list->len; i++) {
		const char *path = binary_overwritten_path(g_ptr_array_index(list, i));
		if (!path)
			continue;
		g_clear_error(error);
		return fail(error, ERROR_INPUT, "%s " CHANGED_WHILE_READ, path);
	}
	return true;
}

bool binaries_check_unchanged(const struct binaries *binaries, GError **error)
{
	return check_unchanged(binaries->finder.given, error) &&
	       check_unchanged(binaries->finder.opened, error);
}

void binaries_warn(struct binaries *binaries, const GPtrArray *ran, bool is_trace,
		   GPtrArray *warnings)
{
	search_warn_of_folders(&binaries->finder.search, warnings);
	kernel_warn(binaries->kernel, ran, is_trace, warnings);
}
