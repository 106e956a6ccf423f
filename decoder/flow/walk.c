#include "decoder/flow/walk.h"

#include "core/base/array.h"

enum {
	INITIAL_STEPS = 1 << 12,
	MAX_REMEMBERED = (1 << 18) - 1,
	LONGEST_INSTRUCTION = 15
};

static void path_clear(struct path *path)
{
	g_clear_pointer(&path->segments, g_array_unref);
	g_clear_pointer(&path->misses, g_array_unref);
}

void path_free(void *pointer)
{
	struct path *path = pointer;
	path_clear(path);
	g_free(path->steps);
	g_free(path);
}

void walk_init(struct walk *walk, const struct machine *machine, struct runs *runs)
{
	*walk = (struct walk){.machine = machine, .runs = runs};
	table_init(&walk->followed);
	table_init(&walk->stretches);
	walk->steps = g_new(const struct run *, INITIAL_STEPS);
	walk->steps_end = walk->steps + INITIAL_STEPS;
}

void walk_clear(struct walk *walk)
{
	table_clear(&walk->followed);
	table_clear(&walk->stretches);
	path_clear(&walk->path);
	g_free(walk->steps);
}

void walk_grow(struct walk *walk)
{
	size_t count = walk->next_step - walk->steps;
	walk->steps = g_renew(const struct run *, walk->steps, 2 * count);
	walk->next_step = walk->steps + count;
	walk->steps_end = walk->steps + 2 * count;
}

static struct slot *remember(struct table *table, uint64_t a, uint64_t b, const struct run *run)
{
	if (table->used == MAX_REMEMBERED)
		table_empty(table);
	struct slot *slot = table_add(table, a, b);
	slot->pointer = run;
	return slot;
}

static const struct mapping *find_mapping(const struct walk *walk, uint64_t address)
{
	if (walk->in_guest)
		return NULL;
	return space_find(walk->space, address) ?: space_find(walk->kernel, address);
}

const uint8_t *walk_peek(const struct walk *walk, uint64_t address, size_t *available)
{
	const struct mapping *mapping = find_mapping(walk, address);
	const struct region *region = machine_code(walk->machine, mapping, address);
	if (!region)
		return NULL;
	uint64_t offset = address - mapping->extent.start;
	*available = region->readable - offset;
	return region->bytes + offset;
}

static const struct run *stretch_run(struct walk *walk, const struct region *region,
				     uint64_t offset, struct stretch stretch)
{
	uint64_t a = location_at(region->index, offset), b = stretch_key(stretch);
	const struct slot *slot = table_find(&walk->stretches, a, b);
	if (!slot)
		slot = remember(&walk->stretches, a, b,
				runs_stretch(walk->runs, region, offset, stretch));
	return slot->pointer;
}

static const struct run *empty_run(struct walk *walk)
{
	const struct mapping *mapping = find_mapping(walk, walk->address);
	if (!mapping || !mapping->region)
		return runs_nowhere();
	return stretch_run(walk, mapping->region, walk->address - mapping->extent.start,
			   (struct stretch){0});
}

static void open_segment(struct walk *walk)
{
	walk->segment = (struct segment){
		.task = walk->task,
		.first_step = walk->next_step - walk->steps,
		.order = walk->order,
		.start_address = walk->address,
		.enters_handler = walk->after_exception,
	};
}

static void close_segment(struct walk *walk, enum stop stop)
{
	struct segment *segment = &walk->segment;
	if (segment->task) {
		if (walk->position == POSITION_KNOWN) {
			segment->stop_address = walk->address;
			walk_append(walk, empty_run(walk));
		}
		segment->step_count = walk->next_step - walk->steps - segment->first_step;
		segment->stop = stop;
		if (segment->step_count)
			g_array_append_val(walk->path.segments, *segment);
	}
	segment->task = NULL;
	walk->window.size = 0;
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
	walk->path.stats.loss[loss]++;
	walk_stop(walk, STOP_LOSS);
}

void walk_restart(struct walk *walk, uint64_t address)
{
	if (walk->position == POSITION_KNOWN && walk->address != address)
		close_segment(walk, STOP_SILENCE);
}

static void choose_space(struct walk *walk, int32_t tid, kernel_time_t time, bool in_guest)
{
	const struct task *task = machine_task(walk->machine, tid, time);
	const struct space *space = task_space(task, time);
	const struct space *kernel = task_space(machine_task(walk->machine, -1, time), time);
	if (task != walk->task || space != walk->space || kernel != walk->kernel ||
	    in_guest != walk->in_guest) {
		close_segment(walk, STOP_SILENCE);
		memset(walk->recent, 0, sizeof(walk->recent));
	}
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
	walk->order = MAX(walk->order, order);
	/* The stamp from before a stop may be older than all that the thread did elsewhere. */
	if (!walk->order_is_fresh)
		walk->segment.order = walk->order;
	walk->order_is_fresh = true;
}

void walk_begin(struct walk *walk, int32_t tid, kernel_time_t time, uint64_t order)
{
	path_clear(&walk->path);
	walk->path = (struct path){.segments = ARRAY_OF(struct segment),
				   .misses = ARRAY_OF(struct miss)};
	walk->next_step = walk->steps;
	walk->segment.task = NULL;
	walk->order = order;
	walk_stop(walk, STOP_SILENCE);
	choose_space(walk, tid, time, false);
}

struct path *walk_end(struct walk *walk)
{
	walk_stop(walk, STOP_SILENCE);
	walk->path.steps = walk->steps;
	walk->path.step_count = walk->next_step - walk->steps;
	struct path *path = g_memdup2(&walk->path, sizeof(*path));
	walk->path = (struct path){0};
	return path;
}

static void count_miss(struct path *path, const struct module *module)
{
	path->stats.loss[LOSS_MISSING_CODE]++;
	ARRAY_FOREACH(struct miss, miss, path->misses) {
		if (miss->module == module->index) {
			miss->count++;
			return;
		}
	}
	g_array_append_vals(path->misses, &(struct miss){module->index, 1}, 1);
}

static void stop_at_unreadable(struct walk *walk, const struct mapping *mapping)
{
	if (mapping)
		count_miss(&walk->path, mapping->module);
	else
		walk->path.stats.loss[LOSS_UNMAPPED]++;
	walk_stop(walk, STOP_SILENCE);
}

bool walk_resolve(struct walk *walk)
{
	if (walk->position == POSITION_AWAITED) {
		uint64_t target = walk_pop_return(walk);
		if (target)
			walk_to(walk, target);
		else
			walk_stop(walk, STOP_SILENCE);
	}
	return walk->position == POSITION_KNOWN;
}

/* Without a branch, since which of them comes next is hard to predict. */
static const struct window *find_recent_window(const struct walk *walk)
{
	unsigned holders = 0;
	for (unsigned i = 0; i < RECENT_WINDOWS; i++)
		holders |= (walk->address - walk->recent[i].start < walk->recent[i].size) << i;
	return holders ? &walk->recent[__builtin_ctz(holders)] : NULL;
}

static const struct window *open_window(struct walk *walk)
{
	const struct mapping *mapping = find_mapping(walk, walk->address);
	const struct region *region = machine_code(walk->machine, mapping, walk->address);
	if (!region) {
		stop_at_unreadable(walk, mapping);
		return NULL;
	}
	uint64_t start = mapping->extent.start;
	struct window *window = &walk->recent[walk->recent_count++ % RECENT_WINDOWS];
	*window = (struct window){start, region->readable, location_at(region->index, 0) - start,
				  region};
	return window;
}

bool walk_enter(struct walk *walk)
{
	if (!walk_resolve(walk))
		return false;
	if (walk_is_ready(walk))
		return true;
	const struct window *window = find_recent_window(walk) ?: open_window(walk);
	if (!window)
		return false;
	walk->window = *window;
	if (!walk->segment.task)
		open_segment(walk);
	return true;
}

const struct slot *walk_learn(struct walk *walk, uint64_t packed)
{
	const struct window *window = &walk->window;
	uint64_t offset = walk->address - window->start, rest;
	const struct run *run =
		runs_follow(walk->runs, window->region, offset, walk->dialect, packed, &rest);
	if (run) {
		struct slot *slot =
			remember(&walk->followed, walk->address + window->bias, packed, run);
		slot->extra = rest;
		return slot;
	}
	if (window->size - offset < LONGEST_INSTRUCTION)
		stop_at_unreadable(walk, find_mapping(walk, walk->address));
	else
		walk_lose(walk, LOSS_BAD_PACKET);
	return NULL;
}

void walk_stretch(struct walk *walk, struct stretch stretch)
{
	while (stretch.size && walk_enter(walk)) {
		uint64_t offset = walk->address - walk->window.start;
		uint64_t room = walk->window.size - offset;
		struct stretch part = stretch;
		if (part.size > room)
			part = (struct stretch){.size = room, .isa = stretch.isa};
		uint64_t end = walk->address + part.size;
		walk_take(walk, stretch_run(walk, walk->window.region, offset, part));
		stretch.size -= part.size;
		if (stretch.size)
			walk_to(walk, end);
	}
}
