#include "decoder/samples/stretch.h"

enum {
	MAX_RANGE_BYTES = 1 << 20, /* no compiler emits more without a jump or a call */
	MAX_LOOP_BYTES = 4096, /* a longer loop hardly ever turns without another taken branch */
};

static bool can_fall_through(struct instruction instruction)
{
	if (!flow_is_branch(instruction.flow) || instruction.conditional)
		return true;
	/* Intel does not record a call to the next instruction. */
	return !flow_is_indirect(instruction.flow) &&
	       instruction.displacement == instruction.length;
}

static bool runs_straight(const uint8_t *bytes, size_t size, const struct range_count *range)
{
	uint64_t at = location_offset(range->first), last = location_offset(range->last);
	if (last >= size)
		return false;
	while (at < last) {
		struct instruction instruction = isa_decode(range->isa, bytes + at, size - at);
		if (!instruction.length || !can_fall_through(instruction))
			return false;
		at += instruction.length;
	}
	return at == last;
}

/* `max_unseen` is the greatest size that is believed without a look at the code. */
static bool check(const struct machine *machine, struct range_count *range, uint64_t max_unseen)
{
	const struct code_provider *code = machine->code;
	const struct module *module = modules_at(machine->modules, location_module(range->first));
	if (range->last - range->first > MAX_RANGE_BYTES)
		return false;
	size_t size = 0;
	const uint8_t *bytes = code->bytes(code->self, module, &size);
	/* A kernel patches its own branches, so its file does not show which are there. */
	if (!bytes || !code->instruction_set(code->self, module, &range->isa) || module->is_kernel)
		return range->last - range->first <= max_unseen;
	return runs_straight(bytes, size, range);
}

bool stretch_check(const struct machine *machine, struct range_count *range)
{
	return check(machine, range, MAX_RANGE_BYTES);
}

bool stretch_is_loop(const struct machine *machine, location_t from, location_t to)
{
	return to != NOWHERE && to <= from && location_module(to) == location_module(from) &&
	       check(machine, &(struct range_count){.first = to, .last = from}, MAX_LOOP_BYTES);
}
