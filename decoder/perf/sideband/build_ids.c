#include "decoder/perf/sideband/build_ids.h"

#include "core/profile/kinds.h"

static const struct build_id none;

/* perf lists the kernel under the path of its vmlinux, if it found one. */
static bool names_kernel(uint16_t misc, const char *path)
{
	return g_str_has_prefix(path, KERNEL_PATH) ||
	       ((misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL &&
		strstr(path, "vmlinu") && !path_names_loadable(path));
}

static void add_entry(struct build_ids *ids, uint16_t misc, struct cursor body)
{
	cursor_u32(&body);
	const uint8_t *bytes = cursor_take(&body, MAX_BUILD_ID_SIZE);
	uint8_t size = cursor_u32(&body);
	const char *path = cursor_string(&body);
	if (body.overrun || perf_is_of_guest(misc))
		return;
	struct build_id id =
		build_id_from(bytes, misc & PERF_BUILD_ID_HAS_SIZE ? size : MAX_BUILD_ID_SIZE);
	if (build_id_equal(&id, &none))
		return;
	g_hash_table_insert(ids->by_path, g_strdup(path), g_memdup2(&id, sizeof(id)));
	if (names_kernel(misc, path))
		ids->kernel = id;
}

static void add_table(struct build_ids *ids, struct cursor table)
{
	while (table.left) {
		cursor_u32(&table);
		uint16_t misc = cursor_u16(&table);
		size_t size = cursor_u16(&table) - sizeof(struct perf_event_header);
		const uint8_t *body = cursor_take(&table, size);
		if (body)
			add_entry(ids, misc, cursor_over(body, size));
	}
}

void build_ids_init(struct build_ids *ids, const struct perf_file *file)
{
	ids->kernel = none;
	ids->by_path = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	ids->first_loadables = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	g_autoptr(GBytes) table = perf_file_feature(file, PERF_FEATURE_BUILD_IDS);
	add_table(ids, cursor_over_bytes(table));
}

void build_ids_clear(struct build_ids *ids)
{
	g_hash_table_unref(ids->by_path);
	g_hash_table_unref(ids->first_loadables);
}

void build_ids_add(struct build_ids *ids, const struct perf_record *record)
{
	struct cursor body = record->body;
	if (record->type == PERF_RECORD_BUILD_ID)
		add_entry(ids, record->misc, body);
	else if (record->type == PERF_RECORD_FEATURE && cursor_u64(&body) == PERF_FEATURE_BUILD_IDS)
		add_table(ids, body);
}

const struct build_id *build_ids_find(const struct build_ids *ids, const char *path, uint64_t start)
{
	if (g_str_has_prefix(path, KERNEL_PATH))
		return &ids->kernel;
	/* All of a kernel's vdsos are mapped under one name. */
	bool may_be_32_bit = g_str_equal(path, "[vdso]") && start <= UINT32_MAX;
	const struct build_id *id =
		may_be_32_bit ? g_hash_table_lookup(ids->by_path, "[vdso32]") : NULL;
	return id ?: g_hash_table_lookup(ids->by_path, path) ?: &none;
}

bool build_ids_is_stale(struct build_ids *ids, const char *path, const struct build_id *id)
{
	g_autofree char *text = build_id_text(id);
	const char *first = g_hash_table_lookup(ids->first_loadables, text);
	if (!first)
		g_hash_table_insert(ids->first_loadables, g_steal_pointer(&text), g_strdup(path));
	return first && !g_str_equal(first, path);
}
