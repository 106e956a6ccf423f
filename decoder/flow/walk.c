#include "decoder/flow/walk.h"

#include "core/base/array.h"

enum {
	INITIAL_STEPS = 1 << 12,
	MAX_REMEMBERED = (1 << 18) - 1,
	LONGEST_INSTRUCTION = 15
};

struct space_table {
	struct table table;
	uint32_t serial;
};

static void free_table(void *table)
{
	table_clear(table);
	g_free(table);
}

void walk_init(struct walk *walk, const struct machine *machine, struct runs *runs,
	       struct phrases *phrases)
{
	*walk = (struct walk){.machine = machine, .runs = runs, .phrases = phrases};
	table_init(&walk->nothing_followed);
	walk->followed_by_space = g_hash_table_new_full(NULL, NULL, NULL, free_table);
	table_init(&walk->stretches);
	walk->steps = g_new(const struct run *, INITIAL_STEPS);
	walk->steps_end = walk->steps + INITIAL_STEPS;
}

void walk_clear(struct walk *walk)
{
	table_clear(&walk->nothing_followed);
	g_hash_table_unref(walk->followed_by_space);
	table_clear(&walk->stretches);
	g_clear_pointer(&walk->path, path_free);
	g_free(walk->steps);
}

void walk_grow(struct walk *walk)
{
	size_t count = walk->next_step - walk->steps;
	walk->steps = g_renew(const struct run *, walk->steps, 2 * count);
	walk->next_step = walk->steps + count;
	walk->steps_end = walk->steps + 2 * count;
}

static const struct mapping *find_mapping(const struct walk *walk, uint64_t address)
{
	if (walk->in_guest)
		return NULL;
	return space_find(walk->space, address) ?: space_find(walk->kernel, address);
}

const struct region *walk_region(const struct walk *walk, uint64_t address, uint64_t *offset)
{
	const struct mapping *mapping = find_mapping(walk, address);
	*offset = mapping ? address - mapping->extent.start : 0;
	return machine_code(walk->machine, mapping, address);
}

const uint8_t *walk_peek(const struct walk *walk, uint64_t address, size_t *available)
{
	uint64_t offset;
	const struct region *region = walk_region(walk, address, &offset);
	if (!region)
		return NULL;
	*available = region->readable - offset;
	return region->bytes + offset;
}

static const struct run *stretch_run(struct walk *walk, const struct region *region,
				     uint64_t offset, struct stretch stretch)
{
	uint64_t a = location_at(region->index, offset), b = stretch_key(stretch);
	const struct slot *slot = table_find(&walk->stretches, a, b);
	if (slot)
		return slot->pointer;
	if (walk->stretches.used == MAX_REMEMBERED)
		table_empty(&walk->stretches);
	return table_add(&walk->stretches, a, b)->pointer =
		       runs_stretch(walk->runs, region, offset, stretch);
}

location_t walk_locate(const struct walk *walk, uint64_t address)
{
	const struct mapping *mapping = find_mapping(walk, address);
	return mapping && mapping->region
		       ? location_at(mapping->module->index, mapping_offset(mapping, address))
		       : NOWHERE;
}

const struct run *walk_mark(struct walk *walk, uint64_t address)
{
	const struct mapping *mapping = find_mapping(walk, address);
	if (!mapping || !mapping->region)
		return runs_nowhere();
	return stretch_run(walk, mapping->region, address - mapping->extent.start,
			   (struct stretch){0});
}

static void forget_followed(struct walk *walk)
{
	g_hash_table_remove_all(walk->followed_by_space);
	walk->followed_count = 0;
}

static void choose_table(struct walk *walk)
{
	if (walk->followed_count > MAX_REMEMBERED)
		forget_followed(walk);
	struct space_table *own = g_hash_table_lookup(walk->followed_by_space, walk->space);
	if (!own) {
		own = g_new(struct space_table, 1);
		table_init(&own->table);
		own->serial = walk->tables_made++;
		g_hash_table_insert(walk->followed_by_space, (void *)walk->space, own);
		walk->followed_count += own->table.mask / 2;
	}
	walk->followed = &own->table;
	walk->followed_serial = own->serial;
}

static void open_segment(struct walk *walk)
{
	choose_table(walk);
	walk->segment = (struct segment){
		.task = walk->task,
		.space = walk->space,
		.kernel = walk->kernel,
		.first_step = walk->next_step - walk->steps,
		.order = walk->order,
		.start_address = walk->address,
		.enters_handler = walk->after_exception,
	};
}

static void close_segment(struct walk *walk, enum stop stop)
{
	struct segment *segment = &walk->segment;
	walk->last_is_undated = false;
	if (segment->task) {
		if (walk->position == POSITION_KNOWN) {
			segment->stop_address = walk->address;
			walk_append(walk, walk_mark(walk, walk->address));
		}
		segment->step_count = walk->next_step - walk->steps - segment->first_step;
		segment->stop = stop;
		if (segment->step_count)
			g_array_append_val(walk->path->segments, *segment);
		walk->last_is_undated =
			segment->step_count && stop == STOP_EXCEPTION && !walk->order_is_fresh;
	}
	segment->task = NULL;
	walk->followed = &walk->nothing_followed;
	walk->after_exception = stop == STOP_EXCEPTION;
	walk->order_is_fresh = false;
}

void walk_stop(struct walk *walk, enum stop stop)
{
	close_segment(walk, stop);
	walk->position = POSITION_LOST;
	/* Calls and returns go unseen from here on, except across a traced exception. */
	if (stop != STOP_EXCEPTION)
		walk->returns.depth = 0;
}

void walk_lose(struct walk *walk, enum loss loss)
{
	walk->path->stats.loss[loss]++;
	walk_stop(walk, STOP_LOSS);
}

/* A kernel patches itself, and a dump is from another moment: both often misfit, and by little. */
static bool came_through_exact_code(const struct walk *walk)
{
	if (!walk->segment.task || walk->next_step == walk->steps + walk->segment.first_step)
		return false;
	const struct module *module = modules_at(
		walk->machine->modules, location_module(last_run_of(walk->next_step[-1])->start));
	return !module->is_kernel && !module->is_dump;
}

void walk_doubt(struct walk *walk, enum doubt doubt)
{
	bool is_doubted = came_through_exact_code(walk);
	if (is_doubted)
		walk->segment.doubt = doubt;
	walk->path->has_doubts |= is_doubted || !walk->segment.task;
	walk_lose(walk, LOSS_BAD_PACKET);
}

void walk_restart(struct walk *walk, uint64_t address)
{
	if (walk->segment.task && walk->address != address)
		walk_doubt(walk, DOUBT_MISFIT);
}

void walk_anew(struct walk *walk, uint64_t address)
{
	if (walk->position == POSITION_KNOWN && walk->address != address)
		close_segment(walk, STOP_SILENCE);
	walk_to(walk, address);
}

static void choose_space(struct walk *walk, int32_t tid, kernel_time_t time, bool in_guest)
{
	const struct task *task = machine_task(walk->machine, tid, time);
	const struct space *space = task_space(task, time);
	const struct space *kernel = task_space(machine_task(walk->machine, -1, time), time);
	if (task != walk->task || space != walk->space || kernel != walk->kernel ||
	    in_guest != walk->in_guest)
		close_segment(walk, STOP_SILENCE);
	if (kernel != walk->kernel)
		forget_followed(walk);
	walk->tid = tid;
	walk->time = time;
	walk->in_guest = in_guest;
	walk->task = task;
	walk->space = space;
	walk->kernel = kernel;
}

void walk_set_thread(struct walk *walk, int32_t tid, bool in_guest)
{
	if (tid != walk->tid || in_guest != walk->in_guest)
		choose_space(walk, tid, walk->time, in_guest);
}

void walk_set_time(struct walk *walk, kernel_time_t time)
{
	choose_space(walk, walk->tid, time, walk->in_guest);
}

void walk_set_order(struct walk *walk, uint64_t order)
{
	if (walk->splits_at_times && walk->segment.task && walk->order_is_fresh &&
	    walk->position == POSITION_KNOWN && order > walk->order)
		close_segment(walk, STOP_SILENCE);
	walk->order = MAX(walk->order, order);
	/* The stamp from before a stop may be older than all that the thread did elsewhere. */
	if (!walk->order_is_fresh)
		walk->segment.order = walk->order;
	walk->order_is_fresh = true;
	GArray *closed = walk->path->segments;
	if (walk->last_is_undated)
		g_array_index(closed, struct segment, closed->len - 1).order = walk->order;
	walk->last_is_undated = false;
}

void walk_add_cycles(struct walk *walk, uint64_t cycles)
{
	struct tick tick = {walk->next_step - walk->steps, cycles};
	if (walk->notes_cycles && cycles)
		g_array_append_val(walk->path->ticks, tick);
}

void walk_begin(struct walk *walk, int32_t tid, kernel_time_t time, uint64_t order)
{
	g_clear_pointer(&walk->path, path_free);
	walk->path = path_new();
	walk->next_step = walk->steps;
	walk->segment.task = NULL;
	walk->order = order;
	walk_stop(walk, STOP_SILENCE);
	choose_space(walk, tid, time, false);
}

struct path *walk_end(struct walk *walk)
{
	walk_stop(walk, STOP_SILENCE);
	path_assign_ticks(walk->path);
	return g_steal_pointer(&walk->path);
}

void walk_hand_over_steps(struct walk *walk, struct path *path)
{
	size_t capacity = walk->steps_end - walk->steps;
	size_t count = walk->next_step - walk->steps;
	path->steps = g_renew(const struct run *, walk->steps, count);
	walk->next_step = walk->steps = g_new(const struct run *, capacity);
	walk->steps_end = walk->steps + capacity;
}

static void stop_at_unreadable(struct walk *walk, const struct mapping *mapping)
{
	walk->path->stats.loss[mapping ? LOSS_MISSING_CODE : LOSS_UNMAPPED]++;
	if (mapping)
		path_misses_in(walk->path, mapping->module->index)->count++;
	else if (came_through_exact_code(walk))
		walk->segment.doubt = DOUBT_UNMAPPED;
	walk_stop(walk, STOP_SILENCE);
}

bool walk_resolve(struct walk *walk)
{
	if (walk->position == POSITION_AWAITED) {
		uint64_t target = walk_pop_return(walk);
		if (target)
			walk_to(walk, target);
		else if (walk->returns.enabled)
			walk_stop(walk, STOP_SILENCE);
		else
			walk_doubt(walk, DOUBT_MISFIT);
	}
	return walk->position == POSITION_KNOWN;
}

const struct mapping *walk_enter(struct walk *walk)
{
	if (!walk_resolve(walk))
		return NULL;
	const struct mapping *mapping = find_mapping(walk, walk->address);
	if (!machine_code(walk->machine, mapping, walk->address)) {
		stop_at_unreadable(walk, mapping);
		return NULL;
	}
	if (!walk->segment.task)
		open_segment(walk);
	return mapping;
}

const struct slot *walk_learn(struct walk *walk, uint64_t packed)
{
	const struct mapping *mapping = walk_enter(walk);
	if (!mapping)
		return NULL;
	struct slot *slot = table_find(walk->followed, walk->address, packed);
	if (slot)
		return slot;
	const struct region *region = mapping->region;
	uint64_t offset = walk->address - mapping->extent.start, rest;
	const struct run *run =
		runs_follow(walk->runs, region, offset, walk->dialect, packed, &rest);
	if (!run) {
		if (region->readable - offset < LONGEST_INSTRUCTION)
			stop_at_unreadable(walk, mapping);
		else
			walk_doubt(walk, DOUBT_MISFIT);
		return NULL;
	}
	if (++walk->followed_count > MAX_REMEMBERED)
		choose_table(walk);
	slot = table_add(walk->followed, walk->address, packed);
	slot->pointer = run;
	slot->extra = rest;
	return slot;
}

void walk_stretch(struct walk *walk, struct stretch stretch)
{
	for (const struct mapping *mapping; stretch.size && (mapping = walk_enter(walk));) {
		uint64_t offset = walk->address - mapping->extent.start;
		uint64_t room = mapping->region->readable - offset;
		struct stretch part = stretch;
		if (part.size > room)
			part = (struct stretch){.size = room, .isa = stretch.isa};
		uint64_t end = walk->address + part.size;
		walk_take(walk, stretch_run(walk, mapping->region, offset, part));
		stretch.size -= part.size;
		if (stretch.size)
			walk_to(walk, end);
	}
}
