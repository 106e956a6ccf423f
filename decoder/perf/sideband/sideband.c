#include "decoder/perf/sideband/sideband.h"

#include <sys/stat.h>

#include "core/base/array.h"
#include "core/base/error.h"
#include "decoder/machine/mappings.h"
#include "decoder/machine/moved_text.h"
#include "decoder/perf/sideband/build_ids.h"
#include "decoder/perf/sideband/jit.h"

enum change_kind {
	CHANGE_SEEN,
	CHANGE_FORK,
	CHANGE_EXIT,
	CHANGE_EXEC,
	CHANGE_RENAME,
	CHANGE_MAP,
	CHANGE_JIT_LOAD,
	CHANGE_MAP_DATA, /* of a file, in a process that was already running */
	CHANGE_KSYMBOL,
	CHANGE_POKE,
};

struct change {
	enum change_kind kind;
	struct sample_id who;
	struct sample_id parent;
	const char *name; /* a thread's or a symbol's name, or a mapping's path */
	struct extent extent;
	struct build_id build_id;
	struct inode inode;
};

struct sideband {
	GArray *changes;
	GArray *pokes; /* a change of that kind has an index into them for an offset */
	const struct perf_file *file;
	GStringChunk *names;
	struct build_ids build_ids;
	GHashTable *seen;		     /* (pid, tid) pairs */
	kernel_time_t first_time, last_time; /* of records; perf's own have none */
	struct perf_env env;
	struct jit_clock *jit_clock;
};

struct sideband *sideband_new(const struct perf_file *file, const struct time_conversion *clock)
{
	struct sideband *sideband = g_new0(struct sideband, 1);
	sideband->file = file;
	sideband->pokes = ARRAY_OF(struct poke);
	sideband->changes = ARRAY_OF(struct change);
	sideband->names = g_string_chunk_new(4096);
	build_ids_init(&sideband->build_ids, file);
	sideband->seen = g_hash_table_new(NULL, NULL);
	sideband->jit_clock = jit_clock_new(file, clock);
	return sideband;
}

void sideband_free(struct sideband *sideband)
{
	g_array_unref(sideband->changes);
	g_array_unref(sideband->pokes);
	g_string_chunk_free(sideband->names);
	build_ids_clear(&sideband->build_ids);
	g_hash_table_unref(sideband->seen);
	jit_clock_free(sideband->jit_clock);
	g_free(sideband);
}

static void read_ids(struct cursor *body, struct sample_id *who)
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

static void parse_identity(uint16_t misc, struct cursor *body, struct change *change)
{
	if (misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
		uint8_t size = cursor_u32(body);
		const uint8_t *id = cursor_take(body, MAX_BUILD_ID_SIZE);
		if (id)
			change->build_id = build_id_from(id, size);
		return;
	}
	change->inode.major = cursor_u32(body);
	change->inode.minor = cursor_u32(body);
	change->inode.number = cursor_u64(body);
	change->inode.generation = cursor_u64(body);
}

/* False for a mapping that says nothing of code. */
static bool parse_map(const struct perf_record *record, struct cursor *body, struct change *change)
{
	change->kind = CHANGE_MAP;
	read_ids(body, &change->who);
	change->extent.start = cursor_u64(body);
	change->extent.size = cursor_u64(body);
	change->extent.offset = cursor_u64(body);
	if (record->type == PERF_RECORD_MMAP2) {
		parse_identity(record->misc, body, change);
		cursor_u64(body);
	}
	change->name = cursor_string(body);
	if (!(record->misc & PERF_RECORD_MISC_MMAP_DATA))
		return true;
	change->kind = CHANGE_MAP_DATA;
	return !record->time && change->name[0] == '/' && change->name[1] != '/';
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

static bool is_new_thread(struct sideband *sideband, const struct sample_id *who)
{
	uint64_t pair = (uint64_t)(uint32_t)who->pid << 32 | (uint32_t)who->tid;
	return who->tid != -1 && g_hash_table_add(sideband->seen, GSIZE_TO_POINTER(pair));
}

/* False for a record that changes nothing. */
static bool parse_change(struct sideband *sideband, const struct perf_record *record,
			 struct cursor *body, struct change *change)
{
	switch (record->type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		/* A guest's pids and addresses would pass for the host's. */
		return !perf_is_of_guest(record->misc) && parse_map(record, body, change);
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

uint64_t sideband_cost(const struct sideband *sideband)
{
	const uint64_t per_change = 640; /* a fork makes a task, a space and their arrays */
	return sideband->changes->len * per_change;
}

void sideband_add(struct sideband *sideband, const struct perf_record *record)
{
	struct cursor body = record->body;
	struct change change = {.who = {record->pid, record->tid, record->time}, .name = ""};
	sideband->first_time = sideband->first_time ?: record->time;
	sideband->last_time = MAX(sideband->last_time, record->time);
	build_ids_add(&sideband->build_ids, record);
	jit_clock_add(sideband->jit_clock, record);
	if (parse_change(sideband, record, &body, &change) && !body.overrun) {
		change.name = g_string_chunk_insert_const(sideband->names, change.name);
		g_array_append_val(sideband->changes, change);
	}
}

enum {
	/* Seconds since 1970. Archives and build systems give their files earlier times. */
	EARLIEST_RECORDING = 1000000000,
	TICK = 10000, /* in microseconds; a file's time may lag by that much */
};

static const char *read_text(const struct perf_file *file, enum perf_feature feature,
			     GStringChunk *names)
{
	g_autoptr(GBytes) bytes = perf_file_feature(file, feature);
	struct cursor text = cursor_over_bytes(bytes);
	cursor_u32(&text);
	return g_string_chunk_insert(names, cursor_string(&text));
}

/*
 * A time by which the recording had ended, even if the file is a copy. Some ways of copying drop
 * the fraction of a second, and FAT rounds to two seconds.
 */
static int64_t last_write(const struct perf_file *file)
{
	struct stat status;
	if (fstat(fileno(file->stream), &status) || status.st_mtime < EARLIEST_RECORDING ||
	    status.st_mtime > UINT32_MAX)
		return g_get_real_time();
	int64_t fraction =
		status.st_mtim.tv_nsec ? status.st_mtim.tv_nsec / 1000 : 2L * G_USEC_PER_SEC;
	return status.st_mtime * G_USEC_PER_SEC + fraction;
}

/*
 * A time by which a record had been written, if the last one came `span` after it. NTP does not
 * adjust perf's clock, so 1% is allowed for drift.
 */
static int64_t time_before_end(const struct perf_env *env, kernel_time_t span)
{
	int64_t at_least = (int64_t)(span / 1010) - TICK;
	return env->ended_by - MAX(at_least, 0);
}

static struct perf_env read_env(const struct perf_file *file, kernel_time_t span,
				GStringChunk *names)
{
	struct perf_env env = {.host = read_text(file, PERF_FEATURE_HOSTNAME, names),
			       .release = read_text(file, PERF_FEATURE_OS_RELEASE, names),
			       .ended_by = last_write(file)};
	env.began_by = time_before_end(&env, span);
	return env;
}

/* For a process's mapping that has no build id of its own. */
static struct file_identity identify(const struct sideband *sideband, const struct change *change,
				     const struct build_id *listed,
				     const struct code_provider *code)
{
	/* A 32-bit process has another vdso than the one that we can see. */
	bool is_small_vdso =
		g_str_equal(change->name, "[vdso]") && change->extent.start <= UINT32_MAX;
	if (!code->identify || is_small_vdso)
		return (struct file_identity){.id = *listed};
	kernel_time_t span = sideband->last_time - MAX(change->who.time, sideband->first_time);
	/* `perf inject --jit` writes these files after the run, and makes up their generation. */
	if (strstr(change->name, "/jitted-") && change->inode.generation == 1)
		return (struct file_identity){.id = *listed};
	struct mapped_file mapped = {
		change->name, *listed, change->inode,
		time_before_end(&sideband->env, change->inode.number ? span : 0), &sideband->env};
	return code->identify(code->self, &mapped);
}

/* Returns a new path for the mapping's module. */
static char *name_module(struct sideband *sideband, const struct change *change,
			 const struct code_provider *code, struct file_identity *identity)
{
	const struct build_id *id = &change->build_id;
	bool is_kernel = change->who.pid == KERNEL_PID;
	bool is_loadable = is_kernel && path_names_loadable(change->name);
	if (!id->size ||
	    (is_loadable && build_ids_is_stale(&sideband->build_ids, change->name, id)))
		id = build_ids_find(&sideband->build_ids, change->name, change->extent.start);
	if (id->size && g_str_has_prefix(change->name, KERNEL_PATH))
		sideband->env.kernel = *id;
	*identity = is_kernel || change->build_id.size ? (struct file_identity){.id = *id}
						       : identify(sideband, change, id, code);
	return g_strconcat(change->name, identity->is_replaced ? REPLACED_MARK : "", NULL);
}

/* The nearest mapping of another name in one direction, as perf lists them by address; or NULL. */
static const struct change *neighbour_of(const struct sideband *sideband,
					 const struct change *change, int direction)
{
	const size_t farthest = 1024; /* huge pages may be listed one by one */
	const struct change *all = (const struct change *)sideband->changes->data;
	size_t at = change - all + direction;
	for (size_t step = 0; at < sideband->changes->len && step < farthest;
	     step++, at += direction) {
		const struct change *other = &all[at];
		if ((other->kind != CHANGE_MAP && other->kind != CHANGE_MAP_DATA) ||
		    other->who.pid != change->who.pid || other->who.time)
			break;
		if (other->name != change->name)
			return other;
	}
	return NULL;
}

static bool is_code_of(struct sideband *sideband, const struct change *other,
		       const struct code_provider *code, struct extent *memory)
{
	struct file_identity identity;
	g_autofree char *path = name_module(sideband, other, code, &identity);
	if (!identity.id.size && g_str_has_prefix(path, "/memfd:"))
		return false; /* only its own module will tell which file that is */
	const struct module module = {.path = path,
				      .build_id = identity.id,
				      .code_digest = identity.code_digest,
				      .map_size = other->extent.size};
	struct neighbour neighbour = {&module, other->extent, other->kind == CHANGE_MAP};
	return module_is_file(&module) && moved_text_is_beside(code, &neighbour, memory);
}

/*
 * If a process moved its code before the recording began, only the mappings around it show the
 * file. Returns the one that does, and narrows `extent` to the code; else returns `change`.
 */
static const struct change *find_origin(struct sideband *sideband, const struct change *change,
					const struct machine *machine, struct extent *extent)
{
	const struct space *space = machine_latest_space(machine, change->who.pid);
	if (change->who.time || change->who.pid == KERNEL_PID ||
	    !mappings_may_be_copy(change->name, &change->build_id) ||
	    (space && space_find(space, extent->start)))
		return change;
	const struct change *below = neighbour_of(sideband, change, -1);
	const struct change *above = neighbour_of(sideband, change, 1);
	/* A file's data follows its code, so data that lies only below is the end of another file.
	 */
	if (below && below->kind == CHANGE_MAP_DATA && !(above && above->name == below->name))
		below = NULL;
	if (below && is_code_of(sideband, below, machine->code, extent))
		return below;
	if (above && is_code_of(sideband, above, machine->code, extent))
		return above;
	return change;
}

static void apply_map(struct sideband *sideband, const struct change *change,
		      struct machine *machine)
{
	struct extent extent = change->extent;
	const struct change *origin = find_origin(sideband, change, machine, &extent);
	struct file_identity identity;
	g_autofree char *path = name_module(sideband, origin, machine->code, &identity);
	struct module *module = mappings_add(machine, change->who, path, &identity.id, extent);
	if (module && module->index)
		module->code_digest = identity.code_digest;
}

static void apply(struct sideband *sideband, const struct change *change, struct machine *machine)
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
		apply_map(sideband, change, machine);
		break;
	case CHANGE_JIT_LOAD:
		mappings_add_jit(machine, change->who, change->name, &change->build_id,
				 change->extent);
		break;
	case CHANGE_MAP_DATA:
		break;
	case CHANGE_KSYMBOL: {
		g_autofree char *path = ksymbol_path(change->name, change->extent.start);
		mappings_add(machine, change->who, path, &change->build_id, change->extent);
		break;
	}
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

static void add_jit_loads(struct sideband *sideband, struct change marker,
			  const struct code_provider *provider, GPtrArray *warnings)
{
	if (jit_clock_is_running(sideband->jit_clock, marker.who.pid)) {
		warn(warnings,
		     "JIT code stays unknown, as %s was not finished when the trace was decoded; "
		     "record to a perf.data file, and export that",
		     marker.name);
		return;
	}
	const char *problem;
	const struct jit_code *code = provider->read_jitdump(provider->self, marker.name, &problem);
	if (!code) {
		warn(warnings, "JIT code stays unknown, as %s %s", marker.name, problem);
		return;
	}
	g_autoptr(GArray) loads =
		jit_clock_place(sideband->jit_clock, marker.name, code, marker.who, warnings);
	ARRAY_FOREACH(struct jit_load, load, loads) {
		struct change change = {CHANGE_JIT_LOAD,
					{marker.who.pid, marker.who.tid, load->time},
					.name = marker.name,
					.extent = {load->address, load->size, load->offset},
					.build_id = code->id};
		g_array_append_val(sideband->changes, change);
	}
}

/* Each process that maps a jitdump rewrites it, so the file is that of the last to do so. */
static void expand_jitdumps(struct sideband *sideband, const struct code_provider *provider,
			    GPtrArray *warnings)
{
	g_autoptr(GArray) markers = ARRAY_OF(struct change);
	ARRAY_FOREACH(struct change, change, sideband->changes) {
		if (change->kind != CHANGE_MAP || change->extent.offset ||
		    change->who.pid == KERNEL_PID || !path_names_jitdump(change->name))
			continue;
		g_array_append_val(markers, *change);
		change->kind = CHANGE_SEEN;
	}
	g_array_sort(markers, compare_times);
	g_autoptr(GHashTable) paths = g_hash_table_new(g_str_hash, g_str_equal);
	for (size_t i = markers->len; provider->read_jitdump && i--;) {
		struct change marker = g_array_index(markers, struct change, i);
		if (g_hash_table_add(paths, (char *)marker.name))
			add_jit_loads(sideband, marker, provider, warnings);
	}
}

void sideband_apply(struct sideband *sideband, struct machine *machine, GPtrArray *warnings)
{
	expand_jitdumps(sideband, machine->code, warnings);
	/* The sort is stable, so what perf makes up, all at time 0, keeps its order. */
	g_array_sort(sideband->changes, compare_times);
	const struct change *changes = (const struct change *)sideband->changes->data;
	size_t next = 0, count = sideband->changes->len;
	machine->boot.folder = sideband->file->kcore_dir;
	sideband->env = read_env(sideband->file, sideband->last_time - sideband->first_time,
				 sideband->names);
	sideband->env.kernel = sideband->build_ids.kernel;
	/* The kernel as it was at the start has to be whole before anything changes it. */
	while (next < count && changes[next].kind != CHANGE_KSYMBOL &&
	       changes[next].kind != CHANGE_POKE)
		apply(sideband, &changes[next++], machine);
	mappings_complete_kernel(machine, &sideband->build_ids.kernel);
	while (next < count)
		apply(sideband, &changes[next++], machine);
	machine_seal(machine);
	machine->code->set_boot(machine->code->self, &machine->boot);
}
