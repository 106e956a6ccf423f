/*
 * QEMU tells a plugin neither of signals nor of registers. A signal shows as a block that does not
 * follow from the one before, and where it struck shows only when its handler returns.
 */
#include "tools/record/follow.h"

#include "tools/record/program.h"

/* How far to look for a handler's return. The ring holds much more. */
enum {
	LOOKAHEAD_EVENTS = RING_EVENTS / 2,
	LOOKAHEAD_MAPPINGS = RING_MAPPINGS / 2,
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
	if (block->started < block->last)
		return (struct tail){.address = block->address + block->started,
				     .has_faulted = true};
	return (struct tail){
		.address = block->address + block->last,
		.instruction.length = block->length,
		.instruction.flow = block->flow,
		.instruction.conditional = block->conditional,
		.instruction.displacement = (int64_t)block->displacement + block->length,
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
static bool surely_enters_handler(struct emulator *emulator, const struct tail *tail,
				  uint64_t address)
{
	return (!can_lead_to(tail, address) || tail->instruction.flow == FLOW_RETURN) &&
	       emulator_is_signal_handler(emulator, address);
}

/*
 * Supposing that the next block begins a signal handler, returns where the thread resumes: after
 * the return that matches that entry, and the sigreturn that must follow it.
 */
static uint64_t find_resumption(struct emulator *emulator)
{
	unsigned depth = 1, mappings = 0;
	const struct event *block = emulator_peek(emulator, 1);
	for (uint64_t i = 2; block && i < LOOKAHEAD_EVENTS && mappings < LOOKAHEAD_MAPPINGS; i++) {
		const struct event *next = emulator_peek(emulator, i);
		if (!next)
			break;
		struct tail tail = tail_of(block);
		depth += flow_is_call(tail.instruction.flow);
		depth -= tail.instruction.flow == FLOW_RETURN;
		depth += surely_enters_handler(emulator, &tail, next->address);
		if (!depth && next->ending != ENDING_SIGRETURN)
			return block->ending == ENDING_SIGRETURN ? next->address : UNKNOWN;
		mappings += next->new_mappings;
		block = next;
	}
	return UNKNOWN;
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

static void follow_tail(struct emulator *emulator, struct tracer *tracer, const struct tail *tail)
{
	const struct event *next = emulator_peek(emulator, 1);
	uint64_t target = next ? next->address : UNKNOWN;
	bool is_plausible = can_lead_to(tail, target);
	if (is_plausible && !(flow_is_indirect(tail->instruction.flow) &&
			      emulator_is_signal_handler(emulator, target))) {
		step(tracer, tail, target);
		return;
	}
	/*
	 * QEMU starts an instruction anew for each round of a repeated string instruction, and
	 * after a store to a page that holds code. Hardware shows it once.
	 */
	if (!is_plausible && target == tail->address) {
		tracer_run(tracer, target, 0);
		return;
	}
	uint64_t resumption = tail->has_faulted ? UNKNOWN : find_resumption(emulator);
	if (is_plausible && resumption == UNKNOWN && tail->instruction.flow != FLOW_RETURN)
		step(tracer, tail, target); /* a handler called like any function */
	else
		interrupt(tracer, tail, resumption);
}

static void follow_block(struct emulator *emulator, struct tracer *tracer,
			 const struct event *block)
{
	/* QEMU's stand-in for the kernel's sigreturn stub is in no file, so it counts as kernel. */
	if (block->ending == ENDING_SIGRETURN && !block->is_in_file) {
		tracer_run(tracer, block->address, 0);
		tracer_depart(tracer, DEPARTURE_INTERRUPT, block->address);
		return;
	}
	struct tail tail = tail_of(block);
	tracer_run(tracer, block->address, block->started);
	if (block->ending == ENDING_PLAIN && tail.instruction.flow != FLOW_SYSTEM_CALL)
		follow_tail(emulator, tracer, &tail);
	else
		tracer_depart(tracer, DEPARTURE_SYSCALL, fall_through(&tail));
}

static void follow_mapping(struct emulator *emulator, struct tracer *tracer)
{
	struct ring_mapping taken;
	emulator_take_mapping(emulator, &taken);
	const struct perf_mapping mapping = {
		.start = taken.start,
		.size = taken.end - taken.start,
		.offset = taken.offset,
		.path = *taken.path ? taken.path : "//anon",
		.build_id = file_build_id(taken.path),
	};
	tracer_map(tracer, &mapping);
}

enum ending follow_thread(struct emulator *emulator, struct tracer *tracer)
{
	enum ending ending = ENDING_PLAIN;
	for (const struct event *block; (block = emulator_peek(emulator, 0));) {
		for (unsigned i = 0; i < block->new_mappings; i++)
			follow_mapping(emulator, tracer);
		follow_block(emulator, tracer, block);
		ending = block->ending;
		emulator_consume(emulator);
	}
	return ending;
}
