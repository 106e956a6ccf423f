#include "decoder/machine/machine.h"

#include "core/base/array.h"
#include "core/base/table.h"

DEFINE_TABLE2(region_table, location_t, start, uint64_t, size_and_stage, struct region *region);

static void task_free(void *pointer)
{
	struct task *task = pointer;
	g_free(task->name);
	g_ptr_array_unref(task->spaces);
	g_free(task);
}

static GPtrArray *holders_of(const struct machine *machine, int32_t tid)
{
	return g_hash_table_lookup(machine->tasks_by_tid, GINT_TO_POINTER(tid));
}

static struct task *latest_task(const struct machine *machine, int32_t tid)
{
	const GPtrArray *holders = holders_of(machine, tid);
	return holders ? g_ptr_array_index(holders, holders->len - 1) : NULL;
}

static GPtrArray *process_spaces(const struct machine *machine, int32_t pid)
{
	return g_hash_table_lookup(machine->spaces_by_pid, GINT_TO_POINTER(pid));
}

static struct space *latest_space(const GPtrArray *spaces)
{
	return spaces ? g_ptr_array_index(spaces, spaces->len - 1) : NULL;
}

const struct space *machine_latest_space(const struct machine *machine, int32_t pid)
{
	return latest_space(process_spaces(machine, pid));
}

static void start_process(struct machine *machine, struct sample_id who,
			  const struct space *inherited)
{
	GPtrArray *spaces = g_ptr_array_new_with_free_func(space_free);
	g_ptr_array_add(spaces, space_new(who.time, inherited));
	g_hash_table_insert(machine->spaces_by_pid, GINT_TO_POINTER(who.pid), spaces);
}

static struct task *start_task(struct machine *machine, struct sample_id who, const char *name)
{
	if (!process_spaces(machine, who.pid))
		start_process(machine, who, NULL);
	struct task *task = g_new(struct task, 1);
	*task = (struct task){
		.index = machine->tasks->len,
		.pid = who.pid,
		.tid = who.tid,
		.name = g_strdup(name),
		.since = who.time,
		.earlier = latest_task(machine, who.tid),
		.spaces = g_ptr_array_ref(process_spaces(machine, who.pid)),
	};
	g_ptr_array_add(machine->tasks, task);
	if (!task->earlier)
		g_hash_table_insert(machine->tasks_by_tid, GINT_TO_POINTER(who.tid),
				    g_ptr_array_sized_new(1));
	g_ptr_array_add(holders_of(machine, who.tid), task);
	return task;
}

static GHashTable *arrays_by_id(void)
{
	return g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
}

struct machine *machine_new(struct modules *modules, const struct code_provider *code)
{
	struct machine *machine = g_new(struct machine, 1);
	*machine = (struct machine){
		.modules = modules,
		.code = code,
		.tasks = g_ptr_array_new_with_free_func(task_free),
		.tasks_by_tid = arrays_by_id(),
		.spaces_by_pid = arrays_by_id(),
		.regions = g_ptr_array_new_with_free_func(g_free),
		.regions_by_place = g_new(struct region_table, 1),
		.replacements = ARRAY_OF(kernel_time_t),
		.boot.placements = ARRAY_OF(struct placement),
		.pokes = pokes_new(),
	};
	region_table_init(machine->regions_by_place);
	start_task(machine, (struct sample_id){KERNEL_PID, -1, 0}, "");
	return machine;
}

void machine_free(struct machine *machine)
{
	g_ptr_array_unref(machine->tasks);
	g_hash_table_unref(machine->tasks_by_tid);
	g_hash_table_unref(machine->spaces_by_pid);
	g_ptr_array_unref(machine->regions);
	region_table_clear(machine->regions_by_place);
	g_free(machine->regions_by_place);
	g_array_unref(machine->replacements);
	ARRAY_FOREACH(struct placement, placement, machine->boot.placements)
		g_bytes_unref(placement->code);
	g_array_unref(machine->boot.placements);
	pokes_free(machine->pokes);
	g_free(machine);
}

static const char *name_of(const struct machine *machine, int32_t tid)
{
	const struct task *task = latest_task(machine, tid);
	return task ? task->name : "";
}

void machine_see(struct machine *machine, struct sample_id who)
{
	if (!latest_task(machine, who.tid))
		start_task(machine, who, name_of(machine, who.pid));
}

void machine_fork(struct machine *machine, struct sample_id child, struct sample_id parent)
{
	if (latest_task(machine, child.tid))
		g_array_append_val(machine->replacements, child.time);
	if (child.pid == child.tid && child.pid != parent.pid && child.pid != KERNEL_PID)
		start_process(machine, child, latest_space(process_spaces(machine, parent.pid)));
	struct task *task = start_task(machine, child, name_of(machine, parent.tid));
	task->origin = TASK_FORKED;
	task->parent = parent;
}

void machine_exit(struct machine *machine, struct sample_id who)
{
	struct task *task = latest_task(machine, who.tid);
	if (task)
		task->exit_time = who.time;
}

void machine_exec(struct machine *machine, struct sample_id who, const char *name)
{
	const struct space *before = latest_space(process_spaces(machine, who.pid));
	bool had_code = before && before->root && latest_task(machine, who.tid);
	if (had_code)
		g_array_append_val(machine->replacements, who.time);
	start_process(machine, who, NULL);
	struct task *task = start_task(machine, who, name);
	task->origin = TASK_EXECED;
	task->replaced_program = had_code;
}

void machine_rename(struct machine *machine, struct sample_id who, const char *name)
{
	machine_see(machine, who);
	struct task *task = latest_task(machine, who.tid);
	g_free(task->name);
	task->name = g_strdup(name);
}

/* Mappings of no file can give an address for an offset, which no location can hold. */
static struct extent representable(struct extent extent)
{
	extent.size = MIN(extent.size, MIN(MAX_FILE_OFFSET, UINT64_MAX - extent.start));
	if (extent.offset > MAX_FILE_OFFSET - extent.size)
		extent.offset = 0;
	return extent;
}

static bool maps_a_file(const struct space *space)
{
	SPACE_FOREACH(mapping, space)
		if (module_is_file(mapping->module))
			return true;
	return false;
}

void machine_map(struct machine *machine, struct sample_id who, struct module *module,
		 struct extent extent)
{
	struct mapping mapping = {representable(extent), module, NULL};
	if (who.pid != KERNEL_PID)
		machine_see(machine, who);
	GPtrArray *spaces = process_spaces(machine, who.pid);
	if (!spaces || !mapping.extent.size)
		return;

	module->is_kernel = who.pid == KERNEL_PID;
	/* The kernel maps a program before its interpreter, but after an executable stack. */
	module->is_program |=
		!module->is_kernel && module_is_file(module) && !maps_a_file(latest_space(spaces));
	if (!module->map_size) {
		module->map_start = mapping.extent.start;
		module->map_size = mapping.extent.size;
		module->map_offset = mapping.extent.offset;
	}
	if (who.time > latest_space(spaces)->since &&
	    space_conflicts(latest_space(spaces), &mapping)) {
		g_ptr_array_add(spaces, space_new(who.time, latest_space(spaces)));
		g_array_append_val(machine->replacements, who.time);
	}
	space_map(latest_space(spaces), &mapping);
}

static GPtrArray *kernel_spaces(const struct machine *machine)
{
	return ((struct task *)g_ptr_array_index(machine->tasks, 0))->spaces;
}

void machine_poke(struct machine *machine, struct poke poke)
{
	const struct mapping *mapping =
		space_find(latest_space(kernel_spaces(machine)), poke.address);
	if (mapping)
		pokes_add(machine->pokes, mapping, poke);
}

static int compare_times(const void *left, const void *right)
{
	return COMPARE(*(const kernel_time_t *)left, *(const kernel_time_t *)right);
}

/* Each version shows another stage of a poked module, so it cannot share that mapping. */
static void unshare_poked(const struct pokes *pokes, struct space *space)
{
	struct space *before = space_new(0, space);
	SPACE_FOREACH(mapping, before)
		if (pokes_applied(pokes, mapping->module, UINT64_MAX))
			space_map(space, mapping);
	space_free(before);
}

/* Gives the kernel a version for each stage of its pokes. */
static void stage_pokes(struct machine *machine)
{
	GPtrArray *spaces = kernel_spaces(machine);
	g_autoptr(GArray) times = pokes_schedule(machine->pokes);
	ARRAY_FOREACH(kernel_time_t, time, times) {
		const struct space *before = machine_kernel(machine, *time);
		unsigned index;
		if (before->since == *time || !g_ptr_array_find(spaces, before, &index))
			continue;
		g_ptr_array_insert(spaces, index + 1, space_new(*time, before));
		g_array_append_val(machine->replacements, *time);
	}
	for (size_t i = 0; times->len && i < spaces->len; i++)
		unshare_poked(machine->pokes, g_ptr_array_index(spaces, i));
	g_array_sort(machine->replacements, compare_times);
}

struct sealing {
	struct machine *machine;
	kernel_time_t time;
};

static struct region *intern_region(void *self, const struct mapping *mapping)
{
	struct sealing *sealing = self;
	GPtrArray *regions = sealing->machine->regions;
	const struct extent *extent = &mapping->extent;
	uint32_t applied = pokes_applied(sealing->machine->pokes, mapping->module, sealing->time);
	struct region_table_entry *slot =
		region_table_get(sealing->machine->regions_by_place,
				 location_at(mapping->module->index, extent->offset),
				 extent->size + (uint64_t)applied * MAX_KERNEL_SIZE * 2);
	if (!slot->region && regions->len + 1 < MAX_MODULES) {
		struct region region = {.index = regions->len + 1,
					.module = mapping->module,
					.offset = extent->offset,
					.size = extent->size,
					.pokes_applied = applied};
		slot->region = g_memdup2(&region, sizeof(region));
		g_ptr_array_add(regions, slot->region);
	}
	return slot->region;
}

static void assign_regions(struct machine *machine)
{
	g_autoptr(GHashTable) done = g_hash_table_new(NULL, NULL);
	struct sealing sealing = {.machine = machine};
	for (size_t i = 0; i < machine->tasks->len; i++) {
		GPtrArray *spaces = ((struct task *)g_ptr_array_index(machine->tasks, i))->spaces;
		if (!g_hash_table_add(done, spaces))
			continue;
		for (size_t version = 0; version < spaces->len; version++) {
			struct space *space = g_ptr_array_index(spaces, version);
			sealing.time = space->since;
			space_seal(space, intern_region, &sealing);
		}
	}
}

void machine_seal(struct machine *machine)
{
	stage_pokes(machine);
	ARRAY_FOREACH(struct placement, placement, machine->boot.placements)
		if (module_kind(placement->module) == MODULE_KSYMBOL)
			placement->code = pokes_new_code(machine->pokes, placement->module);
	assign_regions(machine);
}

const struct task *machine_task(const struct machine *machine, int32_t tid, kernel_time_t time)
{
	const GPtrArray *holders = holders_of(machine, tid);
	if (!holders)
		return g_ptr_array_index(machine->tasks, 0);
	struct task *const *tasks = (struct task *const *)holders->pdata;
	return tasks[ARRAY_PARTITION(i, holders->len - 1, tasks[i + 1]->since <= time)];
}

const struct space *task_space(const struct task *task, kernel_time_t time)
{
	struct space *const *spaces = (struct space *const *)task->spaces->pdata;
	return spaces[ARRAY_PARTITION(i, task->spaces->len - 1, spaces[i + 1]->since <= time)];
}

const struct space *machine_kernel(const struct machine *machine, kernel_time_t time)
{
	return task_space(g_ptr_array_index(machine->tasks, 0), time);
}

kernel_time_t machine_code_since(const struct machine *machine, int32_t tid, kernel_time_t time)
{
	const struct task *task = machine_task(machine, tid, time);
	const struct space *space = task_space(task, time);
	kernel_time_t own = MAX(task->earlier ? task->since : 0,
				space != g_ptr_array_index(task->spaces, 0) ? space->since : 0);
	return MAX(own, machine_kernel(machine, time)->since);
}

kernel_time_t machine_stable_until(const struct machine *machine, kernel_time_t time)
{
	const kernel_time_t *times = (const kernel_time_t *)machine->replacements->data;
	size_t count = machine->replacements->len,
	       next = ARRAY_PARTITION(i, count, times[i] <= time);
	return next < count ? times[next] - 1 : UINT64_MAX;
}

bool machine_is_entry_point(const struct machine *machine, const struct space *space,
			    uint64_t address)
{
	const struct mapping *mapping = space_find(space, address);
	return mapping && machine->code->is_entry_point(machine->code->self, mapping->module,
							mapping_offset(mapping, address));
}

/* Bytes that lack run-time patches would lead the decoder into code that never ran. */
static const uint8_t *traceable_bytes(const struct code_provider *code, const struct module *module,
				      size_t *size)
{
	if (code->lacks_patches && code->lacks_patches(code->self, module))
		return NULL;
	return code->bytes(code->self, module, size);
}

const struct region *machine_code(const struct machine *machine, const struct mapping *mapping,
				  uint64_t address)
{
	struct region *region = mapping ? mapping->region : NULL;
	if (!region)
		return NULL;
	if (g_once_init_enter(&region->loaded)) {
		size_t size = 0;
		const uint8_t *file = traceable_bytes(machine->code, region->module, &size);
		if (file && region->offset < size) {
			region->bytes = file + region->offset;
			region->readable = MIN(region->size, size - region->offset);
		}
		pokes_patch(machine->pokes, region);
		g_once_init_leave(&region->loaded, 1);
	}
	return address - mapping->extent.start < region->readable ? region : NULL;
}
