#include "decoder/pt/flow.h"

#include "decoder/graph/fast_path.h"
#include "decoder/pt/filters.h"

/* Removes steps that no packet has confirmed. None of them awaited a target. */
static void step_back(struct walk *walk, size_t steps)
{
	while (steps--)
		walk->address = (*--walk->next_step)->address;
}

static void take_back(struct walk *walk, size_t steps)
{
	step_back(walk, steps);
	walk_error(walk, DECODE_MISMATCH);
}

/* How far the last step went beyond its outcomes depends on how the packets were grouped. */
static void end_at_last_outcome(struct walk *walk)
{
	struct run *run = walk->next_step[-1];
	size_t count = run->details->edge_count;
	for (; count; count--) {
		const struct block *block =
			block_of(walk->runs.blocks, run->details->edges[count - 1]);
		if (block->conditional || block->is_indirect)
			break;
	}
	if (count == run->details->edge_count)
		return;
	step_back(walk, 1);
	if (count)
		walk_take(walk, runs_prefix(&walk->runs, run, count));
}

/* Of the `steps` that led into an endless loop, the last `idle_steps` took no outcome. */
static void take_back_loop(struct walk *walk, size_t steps, size_t idle_steps)
{
	step_back(walk, idle_steps);
	if (steps > idle_steps)
		end_at_last_outcome(walk);
	walk_error(walk, DECODE_MISMATCH);
}

static void miss_return(struct walk *walk)
{
	if (walk->lacks_calls)
		walk_miss_return(walk);
	else
		walk_error(walk, DECODE_MISMATCH);
}

void pt_flow_follow(struct pt_flow *flow, uint64_t packed)
{
	struct walk *walk = flow->walk;
	for (size_t steps = 1, idle_steps = 0, idle_blocks = 0;; steps++) {
		struct run *run = walk_look(walk, packed);
		if (G_UNLIKELY(!run))
			return;
		enum flow exit = run->details->exit;
		uint64_t rest = run->rest;
		walk_take(walk, run);
		/* The hardware pops for every return, even one that it does not compress. */
		uint64_t back = exit == FLOW_RETURN ? walk_pop_return(walk) : 0;
		if (run->details->pops_target) {
			if (G_UNLIKELY(!back)) {
				miss_return(walk);
				return;
			}
			walk_to(walk, back);
		} else if (run_awaits_target(run) || exit == FLOW_SYSTEM_CALL) {
			flow->waiting = exit;
			flow->deferred = pt_holds_outcomes(rest) ? rest & ~PT_TO_TARGET : 0;
			return;
		}
		if (!rest)
			return;
		idle_steps = rest == packed ? idle_steps + 1 : 0;
		idle_blocks = rest == packed ? idle_blocks + run->details->edge_count : 0;
		if (G_UNLIKELY(idle_blocks > PT_MAX_DIRECT_BLOCKS)) {
			take_back_loop(walk, steps, idle_steps);
			return;
		}
		packed = rest;
	}
}

void pt_flow_follow_packets(struct pt_flow *flow, uint64_t packed, const uint8_t *end)
{
	pt_flow_follow(flow, packed);
	/* A TIP is deferred behind one packet at most, however many were taken together. */
	if (flow->deferred && pt_count_packed(flow->deferred) > pt_count_packed(end[-1]))
		walk_error(flow->walk, DECODE_MISMATCH);
}

void pt_flow_drain(struct pt_flow *flow)
{
	while (!flow->waiting && flow->walk->position == POSITION_KNOWN &&
	       (flow->deferred || flow->queued > 1)) {
		uint64_t packed = flow->deferred ?: pt_pack_outcomes(&flow->queued);
		flow->deferred = 0;
		pt_flow_follow(flow, packed);
	}
}

static const struct block *only_block(const struct walk *walk, const struct run *run)
{
	return block_of(walk->runs.blocks, run_last_edge(run));
}

static bool is_direct(const struct run *block)
{
	return !run_awaits_target(block) && block->details->exit != FLOW_SYSTEM_CALL;
}

static bool needs_no_packet(const struct walk *walk, const struct run *block)
{
	return is_direct(block) && !only_block(walk, block)->conditional;
}

/* Where an event took place: at `address` if there is one, else outside the filters. */
struct goal {
	const uint64_t *address;
	const GArray *filters;
};

static bool is_goal(const struct walk *walk, uint64_t address, struct goal goal)
{
	return goal.address ? address == *goal.address
			    : filters_exclude(goal.filters, walk->space, address);
}

/* Gets each block as a run with its branch taken. At the goal, it takes the last step and returns
 * true. */
typedef bool last_step_fn(struct pt_flow *flow, struct run *block, struct goal goal);

/* Goes through direct jumps and calls up to the last step. Returns how many steps precede it. */
static size_t run_until(struct pt_flow *flow, last_step_fn *took_last_step, struct goal goal)
{
	struct walk *walk = flow->walk;
	for (size_t steps = 0;; steps++) {
		struct run *block = walk_look(walk, PT_TO_NEXT_BRANCH);
		if (!block || took_last_step(flow, block, goal))
			return steps;
		if (!needs_no_packet(walk, block) || steps == PT_MAX_DIRECT_BLOCKS) {
			take_back(walk, steps);
			return 0;
		}
		walk_take(walk, block);
	}
}

static bool step_to_event(struct pt_flow *flow, struct run *block, struct goal goal)
{
	struct walk *walk = flow->walk;
	uint64_t distance = *goal.address - walk->address;
	if (distance < only_block(walk, block)->size)
		walk_range(walk, (struct code_range){.size = distance, .isa = ISA_X86_64});
	else if (needs_no_packet(walk, block) && is_goal(walk, block->next, goal))
		walk_take(walk, block);
	else
		return false;
	return true;
}

void pt_flow_run_to(struct pt_flow *flow, uint64_t address)
{
	struct walk *walk = flow->walk;
	if (walk->address == address)
		return;
	size_t steps = run_until(flow, step_to_event, (struct goal){.address = &address});
	bool is_inside_instruction = walk->position == POSITION_KNOWN && walk->address != address;
	if (is_inside_instruction)
		take_back(walk, steps + 1);
}

static bool step_out(struct pt_flow *flow, struct run *block, struct goal goal)
{
	struct walk *walk = flow->walk;
	if (!is_direct(block))
		pt_flow_follow(flow, PT_TO_TARGET);
	else if (is_goal(walk, block->next, goal))
		walk_take(walk, block);
	else if (!needs_no_packet(walk, block) &&
		 is_goal(walk, walk->address + only_block(walk, block)->size, goal))
		pt_flow_follow(flow, PT_ONE_NOT_TAKEN);
	else
		return false;
	return true;
}

void pt_flow_run_out(struct pt_flow *flow, const uint64_t *address, const GArray *filters)
{
	run_until(flow, step_out, (struct goal){address, filters});
}

/* Some short TNT packets, and the TIP after them. Either may be absent. */
struct group {
	uint64_t outcomes; /* 0 if both are */
	uint64_t target;   /* 0 without a TIP */
	const uint8_t *tip, *end;
	uint64_t last_address; /* after the TIP */
};

static inline struct group read_group(const uint8_t *at, uint64_t last_address)
{
	uint64_t word = load_u64(at);
	size_t count = pt_count_tnts(word);
	const struct ip_form *form = &tip_forms[at[count]];
	uint64_t has_tip = -(uint64_t)(form->size != 0);
	last_address = pt_expand_address(last_address, form, load_u64(at + count + 1));
	return (struct group){(word & ~(UINT64_MAX << 8 * count)) | (PT_TO_TARGET & has_tip),
			      last_address & has_tip, at + count, at + count + form->size,
			      last_address};
}

static bool follow_groups(struct packet_reader *reader, struct walk *walk, const uint8_t *limit)
{
	struct fast_path path = fast_path_begin(walk);
	const uint8_t *at = reader->at;
	uint64_t last_address = reader->history[0], left = 0;
	while (at < limit) {
		struct group group = read_group(at, last_address);
		if (G_UNLIKELY(!group.outcomes))
			break;
		left = fast_path_follow(&path, group.outcomes, group.target, true);
		if (G_UNLIKELY(left)) {
			at = group.tip;
			break;
		}
		at = group.end;
		last_address = group.last_address;
	}
	fast_path_end(&path);
	*reader = (struct packet_reader){at, {last_address}, left, follow_groups};
	return at >= limit && !left;
}

uint64_t pt_flow_fast_path(struct pt_parser *parser, struct walk *walk)
{
	struct cursor *bytes = &parser->bytes;
	if (bytes->left <= PT_PARSER_MARGIN)
		return 0;
	struct packet_reader reader = {bytes->at, {parser->last_address}, .follow = follow_groups};
	uint64_t left = fast_path_read(walk, &reader, bytes->at + bytes->left - PT_PARSER_MARGIN);
	parser->last_address = reader.history[0];
	cursor_take(bytes, reader.at - bytes->at);
	return left;
}
