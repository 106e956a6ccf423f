#include "decoder/graph/walk.h"

#include "core/base/array.h"

enum {
	INITIAL_STEPS = 1 << 12,
	LONGEST_INSTRUCTION = 15
};

void walk_init(struct walk *walk, const struct machine *machine, struct blocks *blocks)
{
	*walk = (struct walk){.machine = machine, .steps = g_new(struct run *, INITIAL_STEPS)};
	walk->steps_end = walk->steps + INITIAL_STEPS;
	runs_init(&walk->runs, blocks);
	space_numbers_init(&walk->spaces);
}

void walk_clear(struct walk *walk)
{
	runs_clear(&walk->runs);
	g_aligned_free(walk->windows);
	space_numbers_clear(&walk->spaces);
	g_clear_pointer(&walk->path, path_free);
	g_free(walk->steps);
}

void walk_forget(struct walk *walk)
{
	runs_clear(&walk->runs);
	runs_init(&walk->runs, walk->runs.blocks);
	g_clear_pointer(&walk->windows, g_aligned_free);
}

void walk_grow(struct walk *walk)
{
	size_t count = walk->next_step - walk->steps, room = 2 * (walk->steps_end - walk->steps);
	walk->steps = g_renew(struct run *, walk->steps, room);
	walk->next_step = walk->steps + count;
	walk->steps_end = walk->steps + room;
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
	*available = region->readable - (address - mapping->extent.start);
	return region->bytes + (address - mapping->extent.start);
}

/* NOWHERE if no mapping holds it. */
static location_t locate(const void *walk, uint64_t address)
{
	const struct mapping *mapping = find_mapping(walk, address);
	return mapping && mapping->region
		       ? location_at(mapping->module->index, mapping_offset(mapping, address))
		       : NOWHERE;
}

/* The mapping that has readable code at `address`, or NULL. */
static const struct mapping *find_code(struct walk *walk, uint64_t address)
{
	const struct mapping *mapping = walk->mapping;
	if (mapping && address - mapping->extent.start < mapping->region->readable)
		return mapping;
	mapping = find_mapping(walk, address);
	return machine_code(walk->machine, mapping, address) ? walk->mapping = mapping : NULL;
}

static struct run_site site_at(const struct walk *walk, const struct mapping *mapping,
			       uint64_t address)
{
	const struct return_stack *returns = &walk->returns;
	uint64_t top = returns->addresses[(returns->depth - 1) % RETURN_STACK_SIZE];
	return (struct run_site){mapping->region, address - mapping->extent.start,
				 returns->depth ? top : 0, locate, walk};
}

struct run *walk_learn(struct walk *walk, uint64_t address, uint64_t outcomes, uint64_t target)
{
	struct run_key key = {walk->space_number, address, outcomes, target};
	struct run *run = runs_find(&walk->runs, key);
	const struct mapping *mapping = run ? NULL : find_code(walk, address);
	if (!mapping)
		return run;
	struct run_site site = site_at(walk, mapping, address);
	return runs_learn(&walk->runs, key, &walk->format, &site);
}

struct run *walk_lead_to(struct walk *walk, struct run *run, uint64_t target)
{
	if (run->next == target)
		return run;
	return runs_find(&walk->runs, run_twin_key(run, target))
		       ?: runs_learn_twin(&walk->runs, run, target, locate(walk, target));
}

static bool has_steps(const struct walk *walk)
{
	return walk->segment.task && walk->next_step > walk->steps + walk->segment.first_step;
}

/* Gives the last step the target that it awaits, or with 0, none. */
static void settle_target(struct walk *walk, uint64_t target)
{
	if (walk->position == POSITION_AWAITED && has_steps(walk))
		walk->next_step[-1] = walk_lead_to(walk, walk->next_step[-1], target);
}

/* Even, so that the number above it can stand for the code ranges of the same space. */
static uint32_t number_space(struct walk *walk)
{
	const struct outcome_format *format = &walk->format;
	uint64_t variant = format->has_return_stack << 1 | format->waits_have_outcomes;
	struct space_numbers_entry *slot =
		space_numbers_get(&walk->spaces, walk->space, variant + (uintptr_t)walk->kernel);
	return slot->number ?: (slot->number = 2 * walk->spaces.used);
}

/* The time that passes without a step belongs to the steps that follow. */
static void add_stamp(struct walk *walk, struct segment *segment)
{
	GArray *stamps = walk->path->stamps;
	struct stamp stamp = {walk->latest.step - segment->first_step, walk->latest.time};
	struct stamp *last =
		segment->stamp_count ? &g_array_index(stamps, struct stamp, stamps->len - 1) : NULL;
	if (last && !stamp.step) {
		*last = stamp;
	} else if (!last || (last->step < stamp.step && last->time < stamp.time)) {
		g_array_append_val(stamps, stamp);
		segment->stamp_count++;
	}
}

static void open_segment(struct walk *walk)
{
	walk->is_skipping = false;
	walk->space_number = number_space(walk);
	walk->segment = (struct segment){
		.task = walk->task,
		.space = walk->space,
		.kernel = walk->kernel,
		.first_step = walk->next_step - walk->steps,
		.order = walk->order,
		.start_address = walk->address,
		.start = locate(walk, walk->address),
		.enters_handler = walk->after_exception,
	};
	walk->awaits_end_time = false;
	if (walk->latest.time && walk->latest.step == walk->segment.first_step)
		add_stamp(walk, &walk->segment);
}

static void close_segment(struct walk *walk, enum stop stop)
{
	struct segment *segment = &walk->segment;
	settle_target(walk, 0);
	bool is_kept = has_steps(walk) || (segment->task && walk->position == POSITION_KNOWN);
	if (is_kept) {
		segment->stop_address = walk->position == POSITION_KNOWN ? walk->address : 0;
		segment->end = segment->stop_address ? locate(walk, walk->address) : NOWHERE;
		segment->step_count = walk->next_step - walk->steps - segment->first_step;
		segment->stop = stop;
		g_array_append_val(walk->path->segments, *segment);
	} else if (segment->task) {
		g_array_set_size(walk->path->stamps,
				 walk->path->stamps->len - segment->stamp_count);
	}
	if (segment->task)
		walk->awaits_end_time = is_kept && stop == STOP_EXCEPTION;
	walk->last_is_undated = is_kept && stop == STOP_EXCEPTION && !walk->order_is_fresh;
	segment->task = NULL;
	walk->mapping = NULL;
	walk->after_exception = stop == STOP_EXCEPTION;
	walk->order_is_fresh = false;
}

void walk_stop(struct walk *walk, enum stop stop)
{
	close_segment(walk, stop);
	walk->position = POSITION_LOST;
	walk->latest.time = 0;
	walk->awaits_end_time &= stop == STOP_EXCEPTION;
	/* Calls and returns go unseen from here on, except across a traced exception. */
	if (stop != STOP_EXCEPTION)
		walk->returns.depth = 0;
}

void walk_count_loss(struct walk *walk, enum skip skip)
{
	walk->path->stats.loss[skip_cause(skip)]++;
	walk->skip = skip;
	walk->is_skipping = true;
	walk->lacks_calls = skip == SKIP_MISSING_CODE || skip == SKIP_UNMAPPED;
}

void walk_overflow(struct walk *walk)
{
	walk_count_loss(walk, SKIP_OVERFLOW);
	walk_stop(walk, STOP_LOSS);
}

void walk_miss_return(struct walk *walk)
{
	walk->is_skipping = walk->lacks_calls;
	walk_stop(walk, STOP_SILENCE);
}

bool walk_still_lacks(const struct walk *walk, uint64_t address)
{
	const struct mapping *mapping = find_mapping(walk, address);
	return mapping == walk->lacked && !machine_code(walk->machine, mapping, address);
}

/* A kernel patches itself, and a dump may be stale, so a mismatch in either is no sign of damage.
 */
static bool came_through_exact_code(const struct walk *walk)
{
	if (!has_steps(walk))
		return false;
	const struct module *module = modules_at(
		walk->machine->modules, location_module(walk->next_step[-1]->details->start));
	return !module->is_kernel && !module->is_dump;
}

void walk_error(struct walk *walk, enum decode_error error)
{
	bool is_suspect = came_through_exact_code(walk);
	if (is_suspect)
		walk->segment.error = error;
	walk->path->has_errors |= is_suspect || !walk->segment.task;
	walk_count_loss(walk, SKIP_BAD_PACKET);
	walk_stop(walk, STOP_LOSS);
}

void walk_to(struct walk *walk, uint64_t address)
{
	settle_target(walk, address);
	if (walk->position != POSITION_AWAITED && walk->segment.task && walk->address != address)
		walk_error(walk, DECODE_MISMATCH);
	walk->address = address;
	walk->position = POSITION_KNOWN;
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

void walk_note_time(struct walk *walk, trace_time_t time)
{
	if (!walk->notes_times)
		return;
	GArray *closed = walk->path->segments;
	walk->latest = (struct stamp){walk->next_step - walk->steps, time};
	if (time && walk->segment.task)
		add_stamp(walk, &walk->segment);
	else if (time && walk->awaits_end_time)
		add_stamp(walk, &g_array_index(closed, struct segment, closed->len - 1));
	walk->awaits_end_time = false;
}

void walk_set_order(struct walk *walk, uint64_t order)
{
	walk_note_time(walk, order);
	if (walk->splits_at_times && walk->segment.task && walk->order_is_fresh &&
	    walk->position == POSITION_KNOWN && order > walk->order)
		close_segment(walk, STOP_SILENCE);
	walk->order = MAX(walk->order, order);
	/* The timestamp from before a stop may be older than what the thread has done on other CPUs
	 * since. */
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
	walk->is_skipping = walk->lacks_calls = false;
	walk_stop(walk, STOP_SILENCE);
	choose_space(walk, tid, time, false);
}

struct path *walk_end(struct walk *walk)
{
	walk_stop(walk, STOP_SILENCE);
	path_assign_ticks(walk->path);
	path_assign_stamps(walk->path);
	return g_steal_pointer(&walk->path);
}

void walk_hand_over_steps(struct walk *walk, struct path *path)
{
	size_t count = walk->next_step - walk->steps;
	path->steps = g_new(struct run *, count + PATH_PADDING);
	memcpy(path->steps, walk->steps, count * sizeof(*path->steps));
	for (size_t i = 0; count && i < PATH_PADDING; i++)
		path->steps[count + i] = path->steps[count - 1];
	path->store = run_store_ref(walk->runs.store);
}

static void stop_at_unreadable(struct walk *walk, const struct mapping *mapping)
{
	walk_count_loss(walk, mapping ? SKIP_MISSING_CODE : SKIP_UNMAPPED);
	walk->lacked = mapping;
	if (mapping)
		path_misses_in(walk->path, mapping->module->index)->count++;
	else if (came_through_exact_code(walk))
		walk->segment.error = DECODE_UNMAPPED;
	walk_stop(walk, STOP_SILENCE);
}

bool walk_resolve(struct walk *walk)
{
	if (walk->position == POSITION_AWAITED) {
		uint64_t target = walk_pop_return(walk);
		if (target)
			walk_to(walk, target);
		else if (walk->format.has_return_stack)
			walk_miss_return(walk);
		else
			walk_error(walk, DECODE_MISMATCH);
	}
	return walk->position == POSITION_KNOWN;
}

const struct mapping *walk_enter(struct walk *walk)
{
	if (!walk_resolve(walk))
		return NULL;
	const struct mapping *mapping = find_code(walk, walk->address);
	if (!mapping)
		stop_at_unreadable(walk, find_mapping(walk, walk->address));
	else if (!walk->segment.task)
		open_segment(walk);
	return mapping;
}

/* Damaged trace can lead into the middle of an instruction, which its function's code then shows.
 */
static bool lies_within_instruction(const struct walk *walk, const struct region *region,
				    uint64_t offset, enum isa isa)
{
	const struct code_provider *code = walk->machine->code;
	uint64_t start;
	if (!code->function_start(code->self, region->module, region->offset + offset, &start,
				  NULL) ||
	    start < region->offset)
		return false;
	uint64_t at = start - region->offset;
	for (unsigned length = 1; length && at < offset; at += length)
		length = isa_decode(isa, region->bytes + at, region->readable - at).length;
	return at > offset;
}

void walk_stop_at_code(struct walk *walk, const struct mapping *mapping, enum isa isa)
{
	const struct region *region = mapping->region;
	uint64_t offset = walk->address - mapping->extent.start, left = region->readable - offset;
	struct miss *miss = path_misses_in(walk->path, region->module->index);
	bool is_same = miss->unknown_address == walk->address;
	if (left < LONGEST_INSTRUCTION) {
		stop_at_unreadable(walk, mapping);
	} else if (isa_decode(isa, region->bytes + offset, left).length ||
		   (!is_same && lies_within_instruction(walk, region, offset, isa))) {
		walk_error(walk, DECODE_MISMATCH);
	} else {
		miss->unknown_address = walk->address;
		miss->unknown_offset = region->offset + offset;
		if (came_through_exact_code(walk))
			walk->segment.error = DECODE_UNMAPPED;
		walk_count_loss(walk, SKIP_MISSING_CODE);
		walk->lacked = mapping;
		walk_stop(walk, STOP_SILENCE);
	}
}

struct run *walk_look(struct walk *walk, uint64_t outcomes)
{
	const struct mapping *mapping = walk_enter(walk);
	struct run *run = mapping ? walk_learn(walk, walk->address, outcomes, 0) : NULL;
	if (run || !mapping)
		return run;
	walk_stop_at_code(walk, mapping, walk->format.isa);
	return NULL;
}

void walk_take(struct walk *walk, struct run *run)
{
	struct return_stack *returns = &walk->returns;
	if (walk->format.has_return_stack)
		returns->depth = push_returns(returns->addresses, returns->depth, run);
	if (walk->next_step == walk->steps_end)
		walk_grow(walk);
	*walk->next_step++ = run;
	walk->address = run->next;
	walk->position = run_awaits_target(run) ? POSITION_AWAITED : POSITION_KNOWN;
}

void walk_follow(struct walk *walk, uint64_t outcomes)
{
	for (struct run *run; outcomes && (run = walk_look(walk, outcomes)); outcomes = run->rest)
		walk_take(walk, run);
}

void walk_range(struct walk *walk, struct code_range range)
{
	for (const struct mapping *mapping; range.size && (mapping = walk_enter(walk));) {
		struct run_site site = site_at(walk, mapping, walk->address);
		uint64_t room = site.region->readable - site.offset;
		struct code_range part = range;
		if (part.size > room)
			part = (struct code_range){.size = room, .isa = range.isa};
		struct run_key key = {walk->space_number + 1, walk->address, code_range_key(part),
				      0};
		walk_take(walk, runs_find(&walk->runs, key)
					?: runs_learn_range(&walk->runs, key, part, &site));
		range.size -= part.size;
		if (range.size)
			walk_to(walk, key.address + part.size);
	}
}
