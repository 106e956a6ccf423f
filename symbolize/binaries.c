#include "symbolize/binaries.h"

#include "core/base/cursor.h"
#include "core/base/error.h"
#include "symbolize/elf/files.h"
#include "symbolize/jit/jitdump.h"
#include "symbolize/jit/perf_map.h"
#include "symbolize/kernel/kernel.h"

struct binaries {
	GMutex lock; /* guards what can change */
	struct locator locator;
	struct kernel *kernel;
	GPtrArray *all;	       /* of struct binary; the given ones come first */
	GHashTable *by_module; /* by build id and path; the kernel keeps its own */
	GHashTable *jitdumps;  /* of struct jitdump, by recorded path */
};

struct jitdump {
	struct located_binary located;
	struct jit_code code;
};

static void jitdump_free(void *pointer)
{
	struct jitdump *dump = pointer;
	g_free(dump->located.problem);
	g_clear_pointer(&dump->code.loads, g_array_unref);
	g_free(dump);
}

static void result_free(void *pointer)
{
	struct located_binary *result = pointer;
	g_free(result->problem);
	g_free(result);
}

/* A key of `by_module` is a module with only a path, a build id and a digest. */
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
	binaries->by_module = g_hash_table_new_full(key_hash, key_equal, key_free, result_free);
	binaries->jitdumps = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, jitdump_free);
	binaries->all = g_ptr_array_new_with_free_func((GDestroyNotify)binary_free);
	if (!locator_init(&binaries->locator, search, error))
		return NULL;
	for (size_t i = 0; i < binaries->locator.given->len; i++)
		g_ptr_array_add(binaries->all, binary_of_elf(locator_given(&binaries->locator, i)));
	binaries->kernel = kernel_new(&binaries->locator, binaries->all, error);
	return binaries->kernel ? g_steal_pointer(&binaries) : NULL;
}

void binaries_free(struct binaries *binaries)
{
	g_hash_table_unref(binaries->by_module);
	g_hash_table_unref(binaries->jitdumps);
	g_clear_pointer(&binaries->kernel, kernel_free);
	g_ptr_array_unref(binaries->all);
	locator_clear(&binaries->locator);
	g_mutex_clear(&binaries->lock);
	g_free(binaries);
}

static struct located_binary locate_elf(struct binaries *binaries, const struct module *module)
{
	/* A 32-bit process has another vdso than ours. */
	bool ran_here = module_is_vdso(module) && !module->build_id.size &&
			module->map_start > UINT32_MAX && kernel_is_running(binaries->kernel);
	struct located_file found = locator_find(&binaries->locator, module, ran_here);
	if (!found.file)
		return (struct located_binary){.problem = found.problem};
	size_t i = 0;
	while (i < binaries->all->len && binary_elf(binaries->all->pdata[i]) != found.file)
		i++;
	if (i == binaries->all->len)
		g_ptr_array_add(binaries->all, binary_of_elf(found.file));
	binary_set_search(binaries->all->pdata[i], &binaries->locator.search, module);
	return (struct located_binary){binaries->all->pdata[i], .problem = found.problem};
}

#define KEEP_JITDUMP "keep the file of the recorded run at that path, or under --symfs"

static const struct jitdump *open_jitdump(struct binaries *binaries, const char *recorded)
{
	struct jitdump *dump = g_hash_table_lookup(binaries->jitdumps, recorded);
	if (dump)
		return dump;
	dump = g_new0(struct jitdump, 1);
	g_hash_table_insert(binaries->jitdumps, g_strdup(recorded), dump);
	g_autoptr(GError) error = NULL;
	g_autofree char *path =
		g_build_filename(binaries->locator.search.symfs ?: "", recorded, NULL);
	dump->located.binary = jitdump_open(path, &dump->code, &error);
	if (dump->located.binary)
		g_ptr_array_add(binaries->all, dump->located.binary);
	else
		dump->located.problem =
			g_strdup_printf("was not read: %s; " KEEP_JITDUMP, error->message);
	return dump;
}

const struct jit_code *binaries_read_jitdump(struct binaries *binaries, const char *path,
					     const char **problem)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&binaries->lock);
	const struct jitdump *dump = open_jitdump(binaries, path);
	*problem = dump->located.problem;
	return dump->located.binary ? &dump->code : NULL;
}

static struct located_binary locate_jitdump(struct binaries *binaries, const struct module *module)
{
	const struct jitdump *dump = open_jitdump(binaries, module->path);
	if (dump->located.binary &&
	    (!module->build_id.size || build_id_equal(&dump->code.id, &module->build_id)))
		return dump->located;
	return (struct located_binary){
		.problem = g_strdup(dump->located.problem ?: "is from another run; " KEEP_JITDUMP)};
}

static struct located_binary locate(struct binaries *binaries, const struct module *module)
{
	if (!module->is_dump && path_names_jitdump(module->path))
		return locate_jitdump(binaries, module);
	if (!module->is_dump && module_kind(module) != MODULE_JIT)
		return locate_elf(binaries, module);
	g_autoptr(GError) error = NULL;
	g_autofree char *map =
		g_build_filename(binaries->locator.search.symfs ?: "", module->path, NULL);
	struct binary *binary = module->is_dump ? binary_open_dump(module->path, &error)
						: perf_map_open(map, &error);
	if (binary) {
		g_ptr_array_add(binaries->all, binary);
		return (struct located_binary){.binary = binary};
	}
	const char *remedy =
		module->is_dump
			? "copy the whole snapshot folder"
			: "have the JIT compiler write it, as `node --perf-basic-prof` and `java "
			  "-XX:+DumpPerfMapAtExit` do, and keep it under --symfs";
	return (struct located_binary){
		.problem = g_strdup_printf("was not found: %s; %s", error->message, remedy)};
}

static struct located_binary find_cached(struct binaries *binaries, const struct module *module)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&binaries->lock);
	if (module_is_of_kernel(module))
		return *kernel_find(binaries->kernel, module);
	struct located_binary *result = g_hash_table_lookup(binaries->by_module, module);
	if (!result) {
		result = g_new(struct located_binary, 1);
		*result = locate(binaries, module);
		struct module key = {.path = g_strdup(module->path),
				     .build_id = module->build_id,
				     .code_digest = module->code_digest};
		g_hash_table_insert(binaries->by_module, g_memdup2(&key, sizeof(key)), result);
	}
	return *result;
}

struct binary *binaries_find(struct binaries *binaries, const struct module *module)
{
	return find_cached(binaries, module).binary;
}

char *binaries_library_in_apk(const struct binaries *binaries, const char *apk, uint64_t *offset)
{
	g_autofree char *path = g_build_filename(binaries->locator.search.symfs ?: "", apk, NULL);
	g_autofree char *library = apk_library_at(path, offset);
	return library ? g_strconcat(apk, library, NULL) : NULL;
}

const char *binaries_problem(struct binaries *binaries, const struct module *module)
{
	struct located_binary result = find_cached(binaries, module);
	return result.binary ? NULL : result.problem;
}

bool binaries_lack_patches(struct binaries *binaries, const struct module *module)
{
	return module_is_of_kernel(module) && find_cached(binaries, module).lacks_patches;
}

const char *binaries_code_problem(struct binaries *binaries, const struct module *module)
{
	if (module_kind(module) == MODULE_JIT && !path_names_jitdump(module->path))
		return "stands for //anon, which " NO_FILE_PROBLEM
		       ", or have the compiler write a jitdump, as `node --perf-prof` does";
	struct located_binary result = find_cached(binaries, module);
	return result.binary && !module_is_of_kernel(module)
		       ? "ends before code that ran, or was absent when counts were made; "
			 "supply the file that was traced"
		       : result.problem;
}

const struct binary *binaries_given(struct binaries *binaries, size_t index)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&binaries->lock);
	return g_ptr_array_index(binaries->all, index);
}

bool binaries_given_is_named_as(const struct binaries *binaries, size_t index,
				const struct module *module)
{
	return locator_given_is_named_as(&binaries->locator, index, module);
}

bool binaries_given_is(struct binaries *binaries, size_t index, const struct module *module)
{
	if (locator_given_matches(&binaries->locator, index, module))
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
	return locator_identify(&binaries->locator, mapped);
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

bool binaries_check_unchanged(const struct binaries *binaries, GError **error)
{
	for (size_t i = 0; i < binaries->all->len; i++) {
		const char *path = binary_overwritten_path(g_ptr_array_index(binaries->all, i));
		if (!path)
			continue;
		g_clear_error(error);
		return fail(error, ERROR_INPUT, "%s " CHANGED_WHILE_READ, path);
	}
	return true;
}

void binaries_warn(struct binaries *binaries, const GPtrArray *ran, bool is_trace,
		   GPtrArray *warnings)
{
	search_warn_of_folders(&binaries->locator.search, warnings);
	kernel_warn(binaries->kernel, ran, is_trace, warnings);
}
