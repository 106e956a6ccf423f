#include "decoder/perf/sideband.h"

#include "core/base/array.h"
#include "decoder/machine/mappings.h"

enum change_kind {
	CHANGE_SEEN,
	CHANGE_FORK,
	CHANGE_EXIT,
	CHANGE_EXEC,
	CHANGE_RENAME,
	CHANGE_MAP,
	CHANGE_KSYMBOL,
	CHANGE_POKE,
};

struct change {
	enum change_kind kind;
	struct who who;
	struct who parent;
	const char *name; /* a thread's or a symbol's name, or a mapping's path */
	struct extent extent;
	struct build_id build_id;
};

struct sideband {
	GArray *changes;
	GArray *pokes; /* a change of that kind has an index into them for an offset */
	const char *kcore_dir;
	struct build_id kernel_id;
	GStringChunk *names;
	GHashTable *build_ids; /* by path */
	GHashTable *seen;      /* (pid, tid) pairs */
};

static bool is_of_guest(uint16_t misc)
{
	uint16_t mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
	return mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER;
}

/* perf lists the kernel under the path of its vmlinux, if it found one. */
static bool names_kernel(uint16_t misc, const char *path)
{
	return g_str_has_prefix(path, KERNEL_PATH) ||
	       ((misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL &&
		strstr(path, "vmlinu") && !path_names_loadable(path));
}

static void add_build_id(struct sideband *sideband, uint16_t misc, struct cursor body)
{
	cursor_u32(&body);
	const uint8_t *bytes = cursor_take(&body, MAX_BUILD_ID_SIZE);
	uint8_t size = cursor_u32(&body);
	const char *path = cursor_string(&body);
	if (body.overrun || is_of_guest(misc))
		return;
	struct build_id id =
		build_id_from(bytes, misc & PERF_BUILD_ID_HAS_SIZE ? size : MAX_BUILD_ID_SIZE);
	if (build_id_equal(&id, &(struct build_id){0}))
		return;
	g_hash_table_insert(sideband->build_ids, g_strdup(path), g_memdup2(&id, sizeof(id)));
	if (names_kernel(misc, path))
		sideband->kernel_id = id;
}

static void add_build_id_table(struct sideband *sideband, struct cursor table)
{
	while (table.left) {
		cursor_u32(&table);
		uint16_t misc = cursor_u16(&table);
		size_t size = cursor_u16(&table) - sizeof(struct perf_event_header);
		const uint8_t *body = cursor_take(&table, size);
		if (body)
			add_build_id(sideband, misc, cursor_over(body, size));
	}
}

struct sideband *sideband_new(const struct perf_file *file)
{
	struct sideband *sideband = g_new0(struct sideband, 1);
	sideband->kcore_dir = file->kcore_dir;
	sideband->pokes = ARRAY_OF(struct poke);
	sideband->changes = ARRAY_OF(struct change);
	sideband->names = g_string_chunk_new(4096);
	sideband->build_ids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	sideband->seen = g_hash_table_new(NULL, NULL);
	g_autoptr(GBytes) table = perf_file_read(file, file->features[PERF_FEATURE_BUILD_IDS]);
	add_build_id_table(sideband, cursor_over_bytes(table));
	return sideband;
}

void sideband_free(struct sideband *sideband)
{
	g_array_unref(sideband->changes);
	g_array_unref(sideband->pokes);
	g_string_chunk_free(sideband->names);
	g_hash_table_unref(sideband->build_ids);
	g_hash_table_unref(sideband->seen);
	g_free(sideband);
}

static void read_ids(struct cursor *body, struct who *who)
{
	who->pid = cursor_u32(body);
	who->tid = cursor_u32(body);
}

static void parse_fork(uint16_t misc, struct cursor *body, struct change *change)
{
	/* perf marks the forks that it makes up for threads which were already running. */
	change->kind = misc & PERF_RECORD_MISC_FORK_EXEC ? CHANGE_SEEN : CHANGE_FORK;
	change->who.pid = cursor_u32(body);
	change->parent.pid = cursor_u32(body);
	change->who.tid = cursor_u32(body);
	change->parent.tid = cursor_u32(body);
}

/* False for a mapping that holds no code. */
static bool parse_map(const struct perf_record *record, struct cursor *body, struct change *change)
{
	change->kind = CHANGE_MAP;
	read_ids(body, &change->who);
	change->extent.start = cursor_u64(body);
	change->extent.size = cursor_u64(body);
	change->extent.offset = cursor_u64(body);
	if (record->type == PERF_RECORD_MMAP2) {
		uint8_t size = cursor_u32(body);
		const uint8_t *id = cursor_take(body, MAX_BUILD_ID_SIZE);
		if (id && record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID)
			change->build_id = build_id_from(id, size);
		cursor_u64(body);
	}
	change->name = cursor_string(body);
	return !(record->misc & PERF_RECORD_MISC_MMAP_DATA);
}

/* Code that has gone needs no change: nothing runs there until other code comes. */
static bool parse_ksymbol(struct cursor *body, struct change *change)
{
	change->kind = CHANGE_KSYMBOL;
	change->who.pid = KERNEL_PID;
	change->extent.start = cursor_u64(body);
	change->extent.size = cursor_u32(body);
	cursor_u16(body); /* BPF, or out of line */
	uint16_t flags = cursor_u16(body);
	change->name = cursor_string(body);
	return !(flags & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER);
}

static bool parse_poke(struct sideband *sideband, struct cursor *body, struct change *change)
{
	struct poke poke = {.time = change->who.time, .address = cursor_u64(body)};
	poke.old_size = cursor_u16(body);
	poke.new_size = cursor_u16(body);
	size_t size = poke.old_size + poke.new_size;
	const char *bytes = (const char *)cursor_take(body, size);
	if (!bytes || !poke.new_size)
		return false;
	poke.bytes = (const uint8_t *)g_string_chunk_insert_len(sideband->names, bytes, size);
	change->kind = CHANGE_POKE;
	change->extent.offset = sideband->pokes->len;
	g_array_append_val(sideband->pokes, poke);
	return true;
}

static bool is_new_thread(struct sideband *sideband, const struct who *who)
{
	uint64_t pair = (uint64_t)(uint32_t)who->pid << 32 | (uint32_t)who->tid;
	return who->tid != -1 && g_hash_table_add(sideband->seen, GSIZE_TO_POINTER(pair));
}

static bool parse_change(struct sideband *sideband, const struct perf_record *record,
			 struct cursor *body, struct change *change)
{
	switch (record->type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		/* A guest's pids and addresses would pass for the host's. */
		return !is_of_guest(record->misc) && parse_map(record, body, change);
	case PERF_RECORD_KSYMBOL:
		return parse_ksymbol(body, change);
	case PERF_RECORD_TEXT_POKE:
		return parse_poke(sideband, body, change);
	case PERF_RECORD_COMM:
		change->kind =
			record->misc & PERF_RECORD_MISC_COMM_EXEC ? CHANGE_EXEC : CHANGE_RENAME;
		read_ids(body, &change->who);
		change->name = cursor_string(body);
		return true;
	case PERF_RECORD_FORK:
		parse_fork(record->misc, body, change);
		return true;
	case PERF_RECORD_EXIT:
		parse_fork(0, body, change);
		change->kind = CHANGE_EXIT;
		return true;
	case PERF_RECORD_ITRACE_START:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		read_ids(body, &change->who);
		return is_new_thread(sideband, &change->who);
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_AUX:
		return is_new_thread(sideband, &change->who);
	default:
		return false;
	}
}

void sideband_add(struct sideband *sideband, const struct perf_record *record)
{
	struct cursor body = record->body;
	struct change change = {.who = {record->pid, record->tid, record->time}, .name = ""};
	if (record->type == PERF_RECORD_BUILD_ID) {
		add_build_id(sideband, record->misc, body);
	} else if (record->type == PERF_RECORD_FEATURE) {
		if (cursor_u64(&body) == PERF_FEATURE_BUILD_IDS)
			add_build_id_table(sideband, body);
	} else if (parse_change(sideband, record, &body, &change) && !body.overrun) {
		change.name = g_string_chunk_insert_const(sideband->names, change.name);
		g_array_append_val(sideband->changes, change);
	}
}

static const struct build_id *build_id_of(const struct sideband *sideband,
					  const struct change *change)
{
	if (change->build_id.size)
		return &change->build_id;
	if (g_str_has_prefix(change->name, KERNEL_PATH))
		return &sideband->kernel_id;
	/* All of a kernel's vdsos are mapped under one name. */
	bool may_be_32_bit =
		g_str_equal(change->name, "[vdso]") && change->extent.start <= UINT32_MAX;
	const struct build_id *id =
		may_be_32_bit ? g_hash_table_lookup(sideband->build_ids, "[vdso32]") : NULL;
	return id ?: g_hash_table_lookup(sideband->build_ids, change->name) ?: &change->build_id;
}

static void apply_ksymbol(const struct change *change, struct machine *machine)
{
	g_autofree char *path = ksymbol_path(change->name, change->extent.start);
	mappings_add(machine, change->who, path, &change->build_id, change->extent);
}

static void apply(const struct sideband *sideband, const struct change *change,
		  struct machine *machine)
{
	switch (change->kind) {
	case CHANGE_SEEN:
		machine_see(machine, change->who);
		break;
	case CHANGE_FORK:
		machine_fork(machine, change->who, change->parent);
		break;
	case CHANGE_EXIT:
		machine_exit(machine, change->who);
		break;
	case CHANGE_EXEC:
		machine_exec(machine, change->who, change->name);
		break;
	case CHANGE_RENAME:
		machine_rename(machine, change->who, change->name);
		break;
	case CHANGE_MAP:
		mappings_add(machine, change->who, change->name, build_id_of(sideband, change),
			     change->extent);
		break;
	case CHANGE_KSYMBOL:
		apply_ksymbol(change, machine);
		break;
	case CHANGE_POKE:
		machine_poke(machine,
			     g_array_index(sideband->pokes, struct poke, change->extent.offset));
		break;
	}
}

static int compare_times(const void *left, const void *right)
{
	const struct change *a = left, *b = right;
	return COMPARE(a->who.time, b->who.time);
}

void sideband_apply(struct sideband *sideband, struct machine *machine)
{
	/* The sort is stable, so the records that perf makes up, all at time 0, keep their order.
	 */
	g_array_sort(sideband->changes, compare_times);
	const struct change *changes = (const struct change *)sideband->changes->data;
	size_t next = 0, count = sideband->changes->len;
	machine->boot.folder = sideband->kcore_dir;
	/* The kernel as it was at the start has to be whole before anything changes it. */
	while (next < count && changes[next].kind != CHANGE_KSYMBOL &&
	       changes[next].kind != CHANGE_POKE)
		apply(sideband, &changes[next++], machine);
	mappings_complete_kernel(machine, &sideband->kernel_id);
	while (next < count)
		apply(sideband, &changes[next++], machine);
	machine_seal(machine);
	machine->code->set_boot(machine->code->self, &machine->boot);
}
