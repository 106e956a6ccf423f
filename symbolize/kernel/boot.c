#include "symbolize/kernel/boot.h"

#include "core/base/error.h"
#include "core/host/host.h"
#include "symbolize/elf/files.h"
#include "symbolize/kernel/linker.h"
#include "symbolize/locate/search.h"

#include <unistd.h>

#define RUNNING_KALLSYMS "/proc/kallsyms"

enum {
	PAGE = 4096,
	MIN_REAL_SIZE = 1 << 20,
	MAX_REAL_SIZE = 1 << 28,
};

static const struct kallsyms *kallsyms_at(struct kallsyms_cache *cache, const char *path)
{
	if (!g_hash_table_contains(cache->by_path, path))
		g_hash_table_insert(cache->by_path, g_strdup(path), kallsyms_read(path, NULL));
	return g_hash_table_lookup(cache->by_path, path);
}

struct kernel_boot *boot_new(const struct boot *recorded, bool is_recorded,
			     struct kallsyms_cache *cache)
{
	struct kernel_boot *boot = g_new(struct kernel_boot, 1);
	*boot = (struct kernel_boot){
		{g_strdup(recorded->folder), g_array_copy(recorded->placements)},
		.is_recorded = is_recorded,
		.cache = cache};
	ARRAY_FOREACH(struct placement, placement, boot->recorded.placements) {
		struct module *module = g_memdup2(placement->module, sizeof(*module));
		module->path = g_strdup(module->path);
		module->names = NULL;
		placement->module = module;
		if (placement->code)
			g_bytes_ref(placement->code);
	}
	return boot;
}

void boot_free(void *pointer)
{
	struct kernel_boot *boot = pointer;
	ARRAY_FOREACH(struct placement, placement, boot->recorded.placements) {
		g_free(placement->module->path);
		g_free((void *)placement->module);
		g_bytes_unref(placement->code);
	}
	g_array_unref(boot->recorded.placements);
	g_free((char *)boot->recorded.folder);
	g_free(boot->kcore);
	g_free(boot);
}

const struct placement *boot_placement(const struct kernel_boot *boot, const struct module *module)
{
	ARRAY_FOREACH(struct placement, placement, boot->recorded.placements)
		if (build_id_equal(&placement->module->build_id, &module->build_id) &&
		    (module->build_id.size || g_str_equal(placement->module->path, module->path)))
			return placement;
	return NULL;
}

const struct placement *boot_kernel(const struct kernel_boot *boot)
{
	ARRAY_FOREACH(struct placement, placement, boot->recorded.placements)
		if (module_kind(placement->module) == MODULE_KERNEL)
			return placement;
	return NULL;
}

const char *kernel_origin(const struct module *kernel)
{
	return kernel->path + strlen(KERNEL_PATH);
}

char *ksymbol_name(const struct module *module)
{
	const char *name = module->path + strlen(KSYMBOL_PATH);
	return g_strndup(name, strcspn(name, "@"));
}

/* Older recorders let the kernel reach to the first module, or to the end of memory. */
static bool has_real_size(const struct kernel_boot *boot)
{
	const struct placement *kernel = boot_kernel(boot);
	ARRAY_FOREACH(struct placement, other, boot->recorded.placements)
		if (other->start == kernel->start + kernel->size)
			return false;
	return boot->is_recorded && kernel->size >= MIN_REAL_SIZE && kernel->size < MAX_REAL_SIZE;
}

bool boot_size_differs(const struct kernel_boot *boot, uint64_t text_end, uint64_t data_end)
{
	uint64_t size = boot_kernel(boot)->size;
	return text_end && has_real_size(boot) && size != text_end && size != data_end;
}

static bool is_of_other_size(const struct kernel_boot *boot, const struct kallsyms *list)
{
	uint64_t origin = kallsyms_address(list, kernel_origin(boot_kernel(boot)->module));
	uint64_t text_end = kallsyms_address(list, "_etext");
	return boot_size_differs(boot, text_end ? text_end - origin : 0, list->data_end - origin);
}

/* With KASLR, the kernel's address differs from boot to boot, and so identifies one. */
static bool is_of_this_boot(const struct kernel_boot *boot, const struct kallsyms *list)
{
	const struct placement *kernel = boot_kernel(boot);
	return list && kernel &&
	       kallsyms_address(list, kernel_origin(kernel->module)) == kernel->start &&
	       !is_of_other_size(boot, list);
}

static const struct kallsyms *kallsyms_of_recording(const struct kernel_boot *boot)
{
	if (!boot->recorded.folder)
		return NULL;
	g_autofree char *path = g_build_filename(boot->recorded.folder, "kallsyms", NULL);
	return kallsyms_at(boot->cache, path);
}

/* `perf buildid-cache --kcore` files a copy for each boot. */
static const struct kallsyms *kallsyms_beside_cached_kcore(const struct kernel_boot *boot,
							   const char *id)
{
	g_autofree char *folder =
		g_build_filename(g_get_home_dir(), ".debug/[kernel.kcore]", id, NULL);
	g_autoptr(GDir) copies = g_dir_open(folder, 0, NULL);
	for (const char *name; copies && (name = g_dir_read_name(copies));) {
		g_autofree char *path = g_build_filename(folder, name, "kallsyms", NULL);
		if (is_of_this_boot(boot, kallsyms_at(boot->cache, path)))
			return kallsyms_at(boot->cache, path);
	}
	return NULL;
}

static const struct kallsyms *kallsyms_by_build_id(const struct kernel_boot *boot,
						   const struct build_id *id)
{
	g_autofree char *hex = build_id_text(id);
	g_autofree char *cached =
		g_build_filename(g_get_home_dir(), ".debug", KERNEL_PATH, hex, "kallsyms", NULL);
	struct build_id running = running_kernel_id();
	return kallsyms_beside_cached_kcore(boot, hex) ?:
	       (build_id_equal(id, &running) ? kallsyms_at(boot->cache, RUNNING_KALLSYMS) : NULL) ?:
	       kallsyms_at(boot->cache, cached);
}

bool boot_is_running(const struct kernel_boot *boot)
{
	return boot_kernel(boot) && has_real_size(boot) &&
	       is_of_this_boot(boot, kallsyms_at(boot->cache, RUNNING_KALLSYMS));
}

static const struct kallsyms *find_kallsyms(const struct kernel_boot *boot)
{
	const struct placement *kernel = boot_kernel(boot);
	if (!kernel)
		return NULL;
	if (kernel->module->build_id.size)
		return kallsyms_by_build_id(boot, &kernel->module->build_id);
	/* A pipe has no build ids, nor has a file that perf never finished. */
	return boot_is_running(boot) ? kallsyms_at(boot->cache, RUNNING_KALLSYMS) : NULL;
}

static const struct kallsyms *if_whole(const struct kallsyms *list)
{
	return list && !list->is_cut ? list : NULL;
}

static void find_kallsyms_and_kcore(struct kernel_boot *boot)
{
	if (boot->has_searched)
		return;
	boot->has_searched = true;
	const struct kallsyms *given = boot_mismatched_kallsyms(boot) ? NULL : boot->cache->given;
	boot->kallsyms = given ?: kallsyms_of_recording(boot) ?: find_kallsyms(boot);
	if (boot->kallsyms && boot->kallsyms->is_cut) {
		boot->cut_kallsyms = boot->kallsyms;
		boot->kallsyms = if_whole(kallsyms_of_recording(boot)) ?: if_whole(find_kallsyms(boot)) ?: boot->kallsyms;
	}
	if (boot->recorded.folder) {
		boot->kcore = g_build_filename(boot->recorded.folder, "kcore", NULL);
		boot->kcore_kallsyms = kallsyms_of_recording(boot);
	} else if (is_of_this_boot(boot, boot->kallsyms)) {
		g_autofree char *folder = g_path_get_dirname(boot->kallsyms->path);
		g_autofree char *beside = g_build_filename(folder, "kcore", NULL);
		boot->kcore = access(beside, R_OK) ? NULL : g_steal_pointer(&beside);
		boot->kcore_kallsyms = boot->kallsyms;
	}
}

static const GArray *listed_for(const struct kallsyms *list, const struct module *module)
{
	g_autofree char *owner = module_kind(module) == MODULE_KERNEL ? g_strdup(KERNEL_OWNER)
								      : loadable_name(module->path);
	return list ? kallsyms_of(list, owner) : NULL;
}

static uint64_t first_page(const GArray *symbols)
{
	return g_array_index(symbols, struct kallsym, 0).address / PAGE * PAGE;
}

static bool begins_within(const GArray *symbols, const struct placement *placement)
{
	return symbols && first_page(symbols) - placement->start < placement->size;
}

GArray *boot_symbols(struct kernel_boot *boot, const struct module *module)
{
	find_kallsyms_and_kcore(boot);
	const GArray *listed = listed_for(boot->kallsyms, module);
	if (!listed)
		return NULL;
	const struct placement *placement = boot_placement(boot, module);
	uint64_t origin = first_page(listed);
	if (module_kind(module) == MODULE_KERNEL)
		origin = kallsyms_address(boot->kallsyms, kernel_origin(module));
	else if (is_of_this_boot(boot, boot->kallsyms) && begins_within(listed, placement))
		origin = placement->start;
	if (!origin)
		return NULL;
	GArray *symbols = ARRAY_OF(struct kallsym);
	ARRAY_FOREACH(struct kallsym, symbol, listed) {
		struct kallsym moved = {symbol->address - origin, symbol->name, symbol->is_global};
		if (moved.address < MAX_KERNEL_SIZE)
			g_array_append_val(symbols, moved);
	}
	return symbols;
}

static bool lists_generated(const struct kallsyms *list, const struct placement *placement)
{
	g_autofree char *name = ksymbol_name(placement->module);
	GHashTableIter each;
	g_hash_table_iter_init(&each, list->by_owner);
	for (void *owner, *symbols; g_hash_table_iter_next(&each, &owner, &symbols);) {
		if (!kallsyms_owner_is_generated(owner))
			continue;
		ARRAY_FOREACH(struct kallsym, symbol, (GArray *)symbols)
			if (symbol->address == placement->start && g_str_equal(symbol->name, name))
				return true;
	}
	return false;
}

/* A copy of kcore lacks code that was loaded later, even if it has bytes at that address. */
static bool was_in_memory(const struct kallsyms *list, const struct placement *placement)
{
	if (module_kind(placement->module) == MODULE_KSYMBOL)
		return list && lists_generated(list, placement);
	return !list || module_kind(placement->module) == MODULE_KERNEL ||
	       begins_within(listed_for(list, placement->module), placement);
}

/* perf's copy starts at _stext, which on AArch64 lies some way in, so `out` may keep a gap. */
static bool copy_segment(int fd, const GElf_Phdr *segment, uint64_t start, uint64_t size,
			 struct code_buffer *out)
{
	uint64_t first = MAX(start, segment->p_vaddr);
	uint64_t skipped = first - segment->p_vaddr, at = first - start;
	if (segment->p_type != PT_LOAD || skipped >= segment->p_filesz || at >= size)
		return true;
	uint64_t count = MIN(segment->p_filesz - skipped, size - at);
	uint64_t offset = segment->p_offset + skipped;
	struct stat status;
	if (fstat(fd, &status) || offset > (uint64_t)status.st_size ||
	    count > status.st_size - offset)
		return false;
	uint8_t *bytes = code_buffer_at(out, at, count);
	return bytes && pread(fd, bytes, count, offset) == (ssize_t)count;
}

GBytes *kcore_read(const char *path, uint64_t start, uint64_t size, GError **error)
{
	int fd;
	if (!open_regular_file(path, &fd, error))
		return NULL;
	elf_version(EV_CURRENT);
	Elf *elf = elf_begin(fd, ELF_C_READ, NULL); /* /proc/kcore cannot be mapped */
	struct code_buffer code = {0};
	GElf_Phdr segment;
	bool is_whole = gelf_getphdr(elf, 0, &segment);
	for (int i = 0; is_whole && gelf_getphdr(elf, i, &segment); i++)
		is_whole = copy_segment(fd, &segment, start, size, &code);
	elf_end(elf);
	close(fd);
	if (is_whole)
		return code.size ? g_bytes_new_take(code.bytes, code.size) : NULL;
	g_free(code.bytes);
	(void)fail(error, ERROR_INPUT, "%s %s", path,
		   code.is_out_of_memory ? TOO_LARGE_FOR_MEMORY : "is damaged or cut short");
	return NULL;
}

GBytes *boot_code(struct kernel_boot *boot, const struct module *module, GError **error)
{
	find_kallsyms_and_kcore(boot);
	const struct placement *placement = boot_placement(boot, module);
	if (!boot->kcore || !was_in_memory(boot->kcore_kallsyms, placement))
		return placement->code ? g_bytes_ref(placement->code) : NULL;
	/* Few users may open this machine's own kcore, so failing to is no error. */
	return kcore_read(boot->kcore, placement->start, placement->size,
			  g_str_has_prefix(boot->kcore, "/proc/") ? NULL : error);
}

const struct kallsyms *boot_mismatched_kallsyms(struct kernel_boot *boot)
{
	const struct placement *kernel = boot_kernel(boot);
	const struct kallsyms *given = boot->cache->given;
	return kernel && given &&
			       (!kallsyms_address(given, kernel_origin(kernel->module)) ||
				is_of_other_size(boot, given))
		       ? given
		       : NULL;
}

static bool is_placed(const struct kernel_boot *boot, const char *owner)
{
	ARRAY_FOREACH(struct placement, placement, boot->recorded.placements) {
		g_autofree char *name = loadable_name(placement->module->path);
		if (g_str_equal(name, owner))
			return true;
	}
	return false;
}

/* kallsyms gives no sizes, so the last function is taken to be a page long. */
static void report_owner(const char *owner, const GArray *symbols, kernel_part_fn *add, void *self)
{
	const struct kallsym *last = &g_array_index(symbols, struct kallsym, symbols->len - 1);
	if (!kallsyms_owner_is_generated(owner)) {
		g_autofree char *path = g_strdup_printf("[%s]", owner);
		add(self, path, first_page(symbols), last->address + PAGE - first_page(symbols));
		return;
	}
	ARRAY_FOREACH(struct kallsym, symbol, symbols) {
		g_autofree char *path = ksymbol_path(symbol->name, symbol->address);
		add(self, path, symbol->address, PAGE);
	}
}

void boot_list_unrecorded(struct kernel_boot *boot, kernel_part_fn *add, void *self)
{
	const struct kallsyms *list = boot->cache->given;
	if (!list || (boot_kernel(boot) && !is_of_this_boot(boot, list)))
		list = kallsyms_of_recording(boot);
	if (!list)
		return;
	/* On AArch64, older lists begin at _stext. */
	const char *origin = kallsyms_address(list, "_text") ? "_text" : "_stext";
	g_autofree char *path = g_strconcat(KERNEL_PATH, origin, NULL);
	if (!boot_kernel(boot))
		add(self, path, kallsyms_address(list, origin), MAX_KERNEL_SIZE);
	g_autoptr(GList) owners =
		g_list_sort(g_hash_table_get_keys(list->by_owner), (GCompareFunc)strcmp);
	for (const GList *owner = owners; owner; owner = owner->next)
		if (!g_str_equal(owner->data, KERNEL_OWNER) && !is_placed(boot, owner->data))
			report_owner(owner->data, kallsyms_of(list, owner->data), add, self);
}
