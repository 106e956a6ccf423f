/*
 * QEMU tells a plugin neither of signals nor of registers. A signal shows as a block that does not
 * follow from the one before, and where it struck shows only when its handler returns.
 */
#include "recorder/emulator/follow.h"

/* How far to look for a handler's return. The ring holds much more. */
enum {
	LOOKAHEAD_EVENTS = RING_EVENTS / 2,
};

#define UNKNOWN UINT64_MAX

/* The last instruction that a block started. */
struct tail {
	uint64_t address;
	struct instruction instruction;
	bool has_faulted;
};

static struct tail tail_of(const struct event *block)
{
	uint64_t last = block->address + block->size - block->last_length;
	if (block->unreached)
		return (struct tail){.address = last - block->unreached, .has_faulted = true};
	return (struct tail){
		.address = last,
		.instruction.length = block->last_length,
		.instruction.flow = event_flow(block),
		.instruction.conditional = event_is_conditional(block),
		.instruction.displacement = (int64_t)block->displacement + block->last_length,
	};
}

static uint64_t fall_through(const struct tail *tail)
{
	return tail->address + tail->instruction.length;
}

static uint64_t direct_target(const struct tail *tail)
{
	return tail->address + tail->instruction.displacement;
}

static bool can_lead_to(const struct tail *tail, uint64_t address)
{
	enum flow flow = tail->instruction.flow;
	if (tail->has_faulted || address == UNKNOWN)
		return false;
	if (flow_is_indirect(flow))
		return true;
	if (flow_is_branch(flow) && address == direct_target(tail))
		return true;
	return address == fall_through(tail) &&
	       (!flow_is_branch(flow) || tail->instruction.conditional);
}

/* Misses a signal just after an indirect call or jump, which may as well lead to the handler. */
static bool surely_enters_handler(const struct tail *tail, const struct event *next)
{
	return next->is_handler &&
	       (!can_lead_to(tail, next->address) || tail->instruction.flow == FLOW_RETURN);
}

static bool makes_child(const struct event *block)
{
	return block->ending == ENDING_NEW_THREAD || block->ending == ENDING_NEW_PROCESS;
}

/*
 * Supposing that the next block begins a signal handler, finds where the thread resumes: after
 * the return that matches that entry, and the sigreturn that must follow it. Returns false if the
 * thread has to run further first.
 */
static bool find_resumption(struct follower *follower, uint64_t *resumption)
{
	const struct reader *reader = &follower->reader;
	struct search *search = &follower->search;
	if (!search->distance)
		*search = (struct search){.distance = 1, .depth = 1};
	for (; search->distance < LOOKAHEAD_EVENTS; search->distance++) {
		const struct event *block = reader_peek(reader, search->distance);
		if (block && block->kind == EVENT_CLOCK)
			continue;
		const struct event *next = reader_peek(reader, search->distance + 1);
		if (next && next->kind == EVENT_CLOCK)
			next = reader_peek(reader, search->distance + 2);
		/* A child waits for us to get there, and the handler may wait for the child. */
		if (block && makes_child(block))
			break;
		if (!next && !reader->has_ended)
			return false;
		if (!block || !next)
			break;
		struct tail tail = tail_of(block);
		search->depth += flow_is_call(tail.instruction.flow);
		search->depth -= tail.instruction.flow == FLOW_RETURN;
		search->depth += surely_enters_handler(&tail, next);
		if (!search->depth && next->ending != ENDING_SIGRETURN) {
			if (block->ending == ENDING_SIGRETURN)
				*resumption = next->address;
			break;
		}
	}
	search->distance = 0;
	return true;
}

static void step(struct tracer *tracer, const struct tail *tail, uint64_t target)
{
	const struct step step = {
		.flow = tail->instruction.flow,
		.conditional = tail->instruction.conditional,
		.fall_through = fall_through(tail),
		.target = target,
	};
	tracer_step(tracer, &step);
}

/* A signal came, or the end, and the thread would have gone on at `resumption`. */
static void interrupt(struct tracer *tracer, const struct tail *tail, uint64_t resumption)
{
	enum flow flow = tail->instruction.flow;
	if (flow_is_branch(flow) && !flow_is_indirect(flow) && !tail->instruction.conditional)
		resumption = direct_target(tail);

	if (can_lead_to(tail, resumption)) {
		step(tracer, tail, resumption);
		tracer_depart(tracer, DEPARTURE_INTERRUPT, resumption);
	} else {
		/* Rather than guess a branch's outcome, end the trace before it. */
		tracer_depart(tracer, flow_is_branch(flow) ? DEPARTURE_INTERRUPT : DEPARTURE_FAULT,
			      tail->address);
	}
}

static void run(struct follower *follower, const struct event *block)
{
	tracer_map(follower->tracer, block->ending == ENDING_SIGRETURN
					     ? reports_sigreturn_mapping(follower->reports, block)
					     : reports_mapping(follower->reports, block));
	tracer_run(follower->tracer, block->address, tail_of(block).address - block->address,
		   block->instructions);
}

/* Returns false, having done nothing, if the thread has to run further first. */
static bool follow_user_block(struct follower *follower, const struct event *block,
			      const struct tail *tail)
{
	const struct event *next = reader_peek(&follower->reader, 1);
	if (!next && !follower->reader.has_ended)
		return false;
	uint64_t target = next ? next->address : UNKNOWN, resumption = UNKNOWN;
	bool is_plausible = can_lead_to(tail, target);
	/*
	 * QEMU starts an instruction anew for each round of a repeated string instruction, and
	 * after a store to a page that holds code. Hardware shows it once.
	 */
	bool restarts = !is_plausible && target == tail->address;
	bool may_be_signal = is_plausible
				     ? flow_is_indirect(tail->instruction.flow) && next->is_handler
				     : !restarts;
	if (may_be_signal && tail->instruction.flow == FLOW_NONE && !tail->has_faulted)
		follower->dead_end = *block;
	/* With strobing, the plugin does not report how far a block came. */
	if (may_be_signal && follower->is_strobed) {
		tracer_pause(follower->tracer);
		return true;
	}
	if (may_be_signal && !tail->has_faulted && !find_resumption(follower, &resumption))
		return false;
	if (resumption == fall_through(tail) && follower->dead_end.address == block->address)
		follower->dead_end = (struct event){0};
	/* A handler may also be called like any function. */
	bool is_signal = may_be_signal && (!is_plausible || resumption != UNKNOWN ||
					   tail->instruction.flow == FLOW_RETURN);

	run(follower, block);
	if (restarts)
		tracer_run(follower->tracer, target, 0, 0);
	else if (is_signal)
		interrupt(follower->tracer, tail, resumption);
	else
		step(follower->tracer, tail, target);
	return true;
}

static bool follow_event(struct follower *follower, const struct event *event)
{
	struct tail tail = tail_of(event);
	if (event->kind == EVENT_CLOCK) {
		tracer_wait(follower->tracer, event->time);
	} else if (event->kind == EVENT_PAUSE) {
		tracer_pause(follower->tracer);
	} else if (event->ending == ENDING_PLAIN || tail.has_faulted) {
		return follow_user_block(follower, event, &tail);
	} else {
		run(follower, event);
		tracer_depart(follower->tracer, DEPARTURE_SYSCALL, fall_through(&tail));
	}
	return true;
}

/* Returns whether there were any. */
static bool follow_plain_blocks(struct follower *follower, const struct event *first)
{
	if (!event_is_plain(first, plain_status(first->region)))
		return false;
	tracer_map(follower->tracer, reports_mapping(follower->reports, first));
	size_t count = tracer_run_plain_blocks(follower->tracer, first,
					       reader_count_adjacent(&follower->reader));
	follower->reader.position += count;
	return count;
}

const struct event *follow_thread(struct follower *follower)
{
	for (const struct event *event; (event = reader_peek(&follower->reader, 0));) {
		if (follow_plain_blocks(follower, event))
			continue;
		if (!follow_event(follower, event))
			break;
		follower->reader.position++;
		if (makes_child(event) || event->ending >= ENDING_RENAME)
			return event;
	}
	return NULL;
}
