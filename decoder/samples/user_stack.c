#include "decoder/samples/user_stack.h"

enum {
	MAX_FRAMES = 4096, /* perf copies at most 64 KiB of stack */
	PC = -1,
	UNUSED = -2,
};

/* Above these bits a return address may be signed. */
#define A64_ADDRESS_MASK ((UINT64_C(1) << 48) - 1)

/* The DWARF number of a register that perf numbers so. */
static int register_number(enum isa isa, unsigned index)
{
	static const int x86_64[] = {0, 3, 2, 1, 4, 5, 6, 7, PC};
	if (isa == ISA_A64)
		return index < 32 ? (int)index : index == 32 ? PC : UNUSED;
	if (index < G_N_ELEMENTS(x86_64))
		return x86_64[index];
	return index >= 16 && index < 24 ? (int)index - 8 : UNUSED;
}

static struct registers read_registers(enum isa isa, const struct perf_sample *sample)
{
	struct registers registers = {.is_interrupted = true};
	struct cursor words = sample->user_registers;
	for (uint64_t mask = sample->event->sample_regs_user; mask; mask &= mask - 1) {
		int number = register_number(isa, __builtin_ctzll(mask));
		uint64_t value = cursor_u64(&words);
		if (number == PC)
			registers.pc = value;
		else if (number != UNUSED)
			registers_set(&registers, number, value);
	}
	return registers;
}

/* A process is all of one kind, so any of its binaries tells. */
static bool find_isa(const struct machine *machine, const struct space *space, enum isa *isa)
{
	SPACE_FOREACH(mapping, space)
		if (machine->code->instruction_set(machine->code->self, mapping->module, isa))
			return *isa == ISA_A64 || *isa == ISA_X86_64;
	return false;
}

static enum unwound step_by_rules(const struct machine *machine, const struct space *space,
				  const struct stack_copy *stack, struct registers *registers)
{
	uint64_t address = registers->pc - !registers->is_interrupted;
	const struct mapping *mapping = space_find(space, address);
	return mapping ? machine->code->unwind(machine->code->self, mapping->module,
					       mapping_offset(mapping, address), stack, registers)
		       : UNWOUND_NO_RULES;
}

/* For code that was generated at run time, or whose file is not at hand. */
static enum unwound step_by_frame_pointer(enum isa isa, const struct stack_copy *stack,
					  struct registers *registers)
{
	uint64_t frame, top, outer, pc;
	if (!registers_get(registers, isa_frame_pointer(isa), &frame))
		return UNWOUND_LOST;
	if (!frame)
		return UNWOUND_NO_MORE;
	if (!registers_get(registers, isa_stack_pointer(isa), &top) || frame < top ||
	    !stack_copy_read(stack, frame, &outer) || !stack_copy_read(stack, frame + 8, &pc))
		return UNWOUND_LOST;
	*registers = (struct registers){.pc = pc};
	registers_set(registers, isa_frame_pointer(isa), outer);
	registers_set(registers, isa_stack_pointer(isa), frame + 16);
	return UNWOUND_CALLER;
}

static enum unwound step(const struct machine *machine, const struct space *space, enum isa isa,
			 const struct stack_copy *stack, struct registers *registers)
{
	unsigned top = isa_stack_pointer(isa);
	uint64_t pc = registers->pc, before = registers->values[top];
	enum unwound unwound = step_by_rules(machine, space, stack, registers);
	if (unwound == UNWOUND_NO_RULES)
		unwound = step_by_frame_pointer(isa, stack, registers);
	if (unwound != UNWOUND_CALLER)
		return unwound;
	if (isa == ISA_A64)
		registers->pc &= A64_ADDRESS_MASK;
	if (!registers->pc)
		return UNWOUND_NO_MORE;
	bool has_moved = registers->pc != pc || registers->values[top] != before;
	return has_moved && space_find(space, registers->pc - !registers->is_interrupted)
		       ? UNWOUND_CALLER
		       : UNWOUND_LOST;
}

bool user_stack_unwind(const struct machine *machine, const struct space *space,
		       const struct perf_sample *sample, GArray *callers)
{
	enum isa isa;
	if (!sample->user_registers.left || !find_isa(machine, space, &isa))
		return false;
	struct registers registers = read_registers(isa, sample);
	struct stack_copy stack = {registers.values[isa_stack_pointer(isa)], sample->user_stack};
	enum unwound unwound = UNWOUND_CALLER;
	for (size_t frames = 0; frames < MAX_FRAMES && unwound == UNWOUND_CALLER; frames++) {
		g_array_append_vals(callers, &(uint64_t){registers.pc + registers.is_interrupted},
				    1);
		unwound = step(machine, space, isa, &stack, &registers);
	}
	return unwound == UNWOUND_NO_MORE;
}

uint64_t user_stack_link(const struct machine *machine, const struct space *space,
			 const struct perf_sample *sample, uint64_t stopped_at)
{
	enum isa isa;
	if (!sample->user_registers.left || !find_isa(machine, space, &isa) || isa != ISA_A64)
		return 0;
	struct registers registers = read_registers(isa, sample);
	registers.pc = stopped_at;
	/* With no stack to read, the rules give a caller only if it is still in a register. */
	return step_by_rules(machine, space, &(struct stack_copy){0}, &registers) == UNWOUND_CALLER
		       ? registers.pc & A64_ADDRESS_MASK
		       : 0;
}
