#include "symbolize/kernel/sources.h"

#include "core/host/host.h"
#include "symbolize/elf/kernel_names.h"
#include "symbolize/kernel/kcore.h"

#include <unistd.h>

#define RUNNING_LIST "/proc/kallsyms"

enum {
	PAGE = 4096,
	MIN_REAL_SIZE = 1 << 20,
	MAX_REAL_SIZE = 1 << 28,
};

static void list_free(void *kallsyms)
{
	if (kallsyms)
		kallsyms_free(kallsyms);
}

bool lists_init(struct lists *lists, const char *given, GError **error)
{
	struct kallsyms *kallsyms = given ? kallsyms_read(given, error) : NULL;
	*lists = (struct lists){kallsyms,
				g_hash_table_new_full(g_str_hash, g_str_equal, g_free, list_free)};
	if (kallsyms)
		g_hash_table_insert(lists->by_path, g_strdup(given), kallsyms);
	return !given || kallsyms;
}

void lists_clear(struct lists *lists)
{
	g_hash_table_unref(lists->by_path);
}

static const struct kallsyms *list_at(struct lists *lists, const char *path)
{
	if (!g_hash_table_contains(lists->by_path, path))
		g_hash_table_insert(lists->by_path, g_strdup(path), kallsyms_read(path, NULL));
	return g_hash_table_lookup(lists->by_path, path);
}

struct sources *sources_new(const struct boot *boot, bool is_recorded, struct lists *lists)
{
	struct sources *sources = g_new(struct sources, 1);
	*sources = (struct sources){{g_strdup(boot->folder), g_array_copy(boot->placements)},
				    .is_recorded = is_recorded,
				    .lists = lists};
	ARRAY_FOREACH(struct placement, placement, sources->boot.placements) {
		struct module *module = g_memdup2(placement->module, sizeof(*module));
		module->path = g_strdup(module->path);
		module->names = NULL;
		placement->module = module;
		if (placement->code)
			g_bytes_ref(placement->code);
	}
	return sources;
}

void sources_free(void *pointer)
{
	struct sources *sources = pointer;
	ARRAY_FOREACH(struct placement, placement, sources->boot.placements) {
		g_free(placement->module->path);
		g_free((void *)placement->module);
		g_bytes_unref(placement->code);
	}
	g_array_unref(sources->boot.placements);
	g_free((char *)sources->boot.folder);
	g_free(sources->kcore);
	g_free(sources);
}

const struct placement *sources_place(const struct sources *sources, const struct module *module)
{
	ARRAY_FOREACH(struct placement, placement, sources->boot.placements)
		if (build_id_equal(&placement->module->build_id, &module->build_id) &&
		    (module->build_id.size || g_str_equal(placement->module->path, module->path)))
			return placement;
	return NULL;
}

const struct placement *sources_kernel(const struct sources *sources)
{
	ARRAY_FOREACH(struct placement, placement, sources->boot.placements)
		if (module_kind(placement->module) == MODULE_KERNEL)
			return placement;
	return NULL;
}

const char *kernel_origin(const struct module *kernel)
{
	return kernel->path + strlen(KERNEL_PATH);
}

/* Older recorders let the kernel reach to the first module, or to the end of memory. */
static bool has_telling_size(const struct sources *sources)
{
	const struct placement *kernel = sources_kernel(sources);
	ARRAY_FOREACH(struct placement, other, sources->boot.placements)
		if (other->start == kernel->start + kernel->size)
			return false;
	return sources->is_recorded && kernel->size >= MIN_REAL_SIZE &&
	       kernel->size < MAX_REAL_SIZE;
}

bool sources_size_differs(const struct sources *sources, uint64_t text_end, uint64_t data_end)
{
	uint64_t size = sources_kernel(sources)->size;
	return text_end && has_telling_size(sources) && size != text_end && size != data_end;
}

static bool is_of_other_size(const struct sources *sources, const struct kallsyms *list)
{
	uint64_t origin = kallsyms_address(list, kernel_origin(sources_kernel(sources)->module));
	uint64_t text_end = kallsyms_address(list, "_etext");
	return sources_size_differs(sources, text_end ? text_end - origin : 0,
				    list->data_end - origin);
}

/* With KASLR, the kernel's address stands for the boot. */
static bool is_of_this_boot(const struct sources *sources, const struct kallsyms *list)
{
	const struct placement *kernel = sources_kernel(sources);
	return list && kernel &&
	       kallsyms_address(list, kernel_origin(kernel->module)) == kernel->start &&
	       !is_of_other_size(sources, list);
}

static const struct kallsyms *own_list(const struct sources *sources)
{
	if (!sources->boot.folder)
		return NULL;
	g_autofree char *path = g_build_filename(sources->boot.folder, "kallsyms", NULL);
	return list_at(sources->lists, path);
}

/* `perf buildid-cache --kcore` files a copy for each boot. */
static const struct kallsyms *list_beside_cached_kcore(const struct sources *sources,
						       const char *id)
{
	g_autofree char *folder =
		g_build_filename(g_get_home_dir(), ".debug/[kernel.kcore]", id, NULL);
	g_autoptr(GDir) copies = g_dir_open(folder, 0, NULL);
	for (const char *name; copies && (name = g_dir_read_name(copies));) {
		g_autofree char *path = g_build_filename(folder, name, "kallsyms", NULL);
		if (is_of_this_boot(sources, list_at(sources->lists, path)))
			return list_at(sources->lists, path);
	}
	return NULL;
}

static const struct kallsyms *list_by_build_id(const struct sources *sources,
					       const struct build_id *id)
{
	g_autofree char *hex = build_id_text(id);
	g_autofree char *cached =
		g_build_filename(g_get_home_dir(), ".debug", KERNEL_PATH, hex, "kallsyms", NULL);
	struct build_id running = running_kernel_id();
	return list_beside_cached_kcore(sources, hex) ?:
	       (build_id_equal(id, &running) ? list_at(sources->lists, RUNNING_LIST) : NULL) ?:
	       list_at(sources->lists, cached);
}

bool sources_are_of_running(const struct sources *sources)
{
	return sources_kernel(sources) && has_telling_size(sources) &&
	       is_of_this_boot(sources, list_at(sources->lists, RUNNING_LIST));
}

static const struct kallsyms *find_list(const struct sources *sources)
{
	const struct placement *kernel = sources_kernel(sources);
	if (!kernel)
		return NULL;
	if (kernel->module->build_id.size)
		return list_by_build_id(sources, &kernel->module->build_id);
	/* A pipe has no build ids, nor has a file that perf never finished. */
	return sources_are_of_running(sources) ? list_at(sources->lists, RUNNING_LIST) : NULL;
}

static const struct kallsyms *if_whole(const struct kallsyms *list)
{
	return list && !list->is_cut ? list : NULL;
}

static void seek(struct sources *sources)
{
	if (sources->sought)
		return;
	sources->sought = true;
	const struct kallsyms *given = sources_misfit(sources) ? NULL : sources->lists->given;
	sources->names = given ?: own_list(sources) ?: find_list(sources);
	if (sources->names && sources->names->is_cut) {
		sources->cut_names = sources->names;
		sources->names = if_whole(own_list(sources)) ?: if_whole(find_list(sources)) ?: sources->names;
	}
	if (sources->boot.folder) {
		sources->kcore = g_build_filename(sources->boot.folder, "kcore", NULL);
		sources->kcore_names = own_list(sources);
	} else if (is_of_this_boot(sources, sources->names)) {
		g_autofree char *folder = g_path_get_dirname(sources->names->path);
		g_autofree char *beside = g_build_filename(folder, "kcore", NULL);
		sources->kcore = access(beside, R_OK) ? NULL : g_steal_pointer(&beside);
		sources->kcore_names = sources->names;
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

static bool begins_within(const GArray *symbols, const struct placement *place)
{
	return symbols && first_page(symbols) - place->start < place->size;
}

GArray *sources_symbols(struct sources *sources, const struct module *module)
{
	seek(sources);
	const GArray *listed = listed_for(sources->names, module);
	if (!listed)
		return NULL;
	const struct placement *place = sources_place(sources, module);
	uint64_t origin = first_page(listed);
	if (module_kind(module) == MODULE_KERNEL)
		origin = kallsyms_address(sources->names, kernel_origin(module));
	else if (is_of_this_boot(sources, sources->names) && begins_within(listed, place))
		origin = place->start;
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

static bool lists_generated(const struct kallsyms *list, const struct placement *place)
{
	g_autofree char *name = ksymbol_name(place->module);
	GHashTableIter each;
	g_hash_table_iter_init(&each, list->by_owner);
	for (void *owner, *symbols; g_hash_table_iter_next(&each, &owner, &symbols);) {
		if (!kallsyms_owner_is_generated(owner))
			continue;
		ARRAY_FOREACH(struct kallsym, symbol, (GArray *)symbols)
			if (symbol->address == place->start && g_str_equal(symbol->name, name))
				return true;
	}
	return false;
}

/* What was loaded after the copy was made is not in it, whatever it has at that address. */
static bool was_in_memory(const struct kallsyms *list, const struct placement *place)
{
	if (module_kind(place->module) == MODULE_KSYMBOL)
		return list && lists_generated(list, place);
	return !list || module_kind(place->module) == MODULE_KERNEL ||
	       begins_within(listed_for(list, place->module), place);
}

GBytes *sources_code(struct sources *sources, const struct module *module, GError **error)
{
	seek(sources);
	const struct placement *place = sources_place(sources, module);
	if (!sources->kcore || !was_in_memory(sources->kcore_names, place))
		return place->code ? g_bytes_ref(place->code) : NULL;
	/* This machine's memory is only worth a try: few may open it. */
	return kcore_read(sources->kcore, place->start, place->size,
			  g_str_has_prefix(sources->kcore, "/proc/") ? NULL : error);
}

const struct kallsyms *sources_misfit(struct sources *sources)
{
	const struct placement *kernel = sources_kernel(sources);
	const struct kallsyms *given = sources->lists->given;
	return kernel && given &&
			       (!kallsyms_address(given, kernel_origin(kernel->module)) ||
				is_of_other_size(sources, given))
		       ? given
		       : NULL;
}

static bool is_placed(const struct sources *sources, const char *owner)
{
	ARRAY_FOREACH(struct placement, placement, sources->boot.placements) {
		g_autofree char *name = loadable_name(placement->module->path);
		if (g_str_equal(name, owner))
			return true;
	}
	return false;
}

/* A list gives no sizes, so the last function is taken to be a page long. */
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

void sources_list_unrecorded(struct sources *sources, kernel_part_fn *add, void *self)
{
	const struct kallsyms *list = sources->lists->given;
	if (!list || (sources_kernel(sources) && !is_of_this_boot(sources, list)))
		list = own_list(sources);
	if (!list)
		return;
	/* On AArch64, older lists begin at _stext. */
	const char *origin = kallsyms_address(list, "_text") ? "_text" : "_stext";
	g_autofree char *path = g_strconcat(KERNEL_PATH, origin, NULL);
	if (!sources_kernel(sources))
		add(self, path, kallsyms_address(list, origin), MAX_KERNEL_SIZE);
	g_autoptr(GList) owners =
		g_list_sort(g_hash_table_get_keys(list->by_owner), (GCompareFunc)strcmp);
	for (const GList *owner = owners; owner; owner = owner->next)
		if (!g_str_equal(owner->data, KERNEL_OWNER) && !is_placed(sources, owner->data))
			report_owner(owner->data, kallsyms_of(list, owner->data), add, self);
}
