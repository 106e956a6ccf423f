#include "symbolize/dwarf/unwind.h"

#include <dwarf.h>

#include "core/base/table.h"
#include "symbolize/dwarf/dwarf_file.h"

enum {
	MAX_OPERANDS = 8,
	MAX_CACHED_RULES = 1 << 15, /* each takes about 1 KiB */
};

DEFINE_TABLE(rule_cache, uint64_t, address, Dwarf_Frame *rules);

struct unwinder {
	enum isa isa;
	Dwarf_CFI *eh_frame;
	struct dwarf_file *debug; /* NULL unless it has .debug_frame, which is all that Go has */
	struct rule_cache rules;  /* NULL where there are none */
};

struct unwinder *unwinder_new(const struct elf_file *code, const struct elf_file *debug)
{
	struct unwinder *unwinder = g_new0(struct unwinder, 1);
	rule_cache_init(&unwinder->rules);
	if (!elf_file_isa(code, &unwinder->isa))
		return unwinder;
	unwinder->eh_frame = dwarf_getcfi_elf(code->elf);
	if (elf_file_section(debug, ".debug_frame").left ||
	    elf_file_section(debug, ".zdebug_frame").left)
		unwinder->debug = dwarf_file_open(debug);
	return unwinder;
}

static void forget_rules(struct unwinder *unwinder)
{
	TABLE_FOREACH(entry, &unwinder->rules)
		free(entry->rules);
	rule_cache_empty(&unwinder->rules);
}

void unwinder_free(struct unwinder *unwinder)
{
	forget_rules(unwinder);
	rule_cache_clear(&unwinder->rules);
	g_clear_pointer(&unwinder->debug, dwarf_file_free);
	dwarf_cfi_end(unwinder->eh_frame);
	g_free(unwinder);
}

static Dwarf_Frame *rules_at(struct unwinder *unwinder, uint64_t address)
{
	if (unwinder->rules.used == MAX_CACHED_RULES)
		forget_rules(unwinder);
	struct rule_cache_entry *slot = rule_cache_find(&unwinder->rules, address);
	if (slot)
		return slot->rules;
	Dwarf_Frame *rules = NULL;
	if (dwarf_cfi_addrframe(unwinder->eh_frame, address, &rules) && unwinder->debug)
		dwarf_cfi_addrframe(dwarf_getcfi(unwinder->debug->dwarf), address, &rules);
	rule_cache_add(&unwinder->rules, address)->rules = rules;
	return rules;
}

/* What the rules of one frame are applied to. */
struct cfi_state {
	enum isa isa;
	const struct registers *registers;
	const struct stack_copy *stack;
	uint64_t cfa; /* the canonical frame address; 0 if unknown */
	uint64_t operands[MAX_OPERANDS];
	size_t depth;
};

/* The rules for x86-64's PLT read the program counter, which is its register 16. */
static bool read_register(const struct cfi_state *state, uint64_t number, uint64_t offset,
			  uint64_t *value)
{
	*value = state->registers->pc;
	if (!(state->isa == ISA_X86_64 && number == 16) &&
	    !registers_get(state->registers, number, value))
		return false;
	*value += offset;
	return true;
}

static bool combine(uint8_t atom, uint64_t *left, uint64_t right)
{
	switch (atom) {
	case DW_OP_plus:
		*left += right;
		return true;
	case DW_OP_minus:
		*left -= right;
		return true;
	case DW_OP_mul:
		*left *= right;
		return true;
	case DW_OP_and:
		*left &= right;
		return true;
	case DW_OP_shl:
		*left = right < 64 ? *left << right : 0;
		return true;
	case DW_OP_ge:
		*left = (int64_t)*left >= (int64_t)right;
		return true;
	default:
		return false;
	}
}

static bool apply(struct cfi_state *state, const Dwarf_Op *op)
{
	if (state->depth == MAX_OPERANDS)
		return false;
	uint64_t *next = state->operands + state->depth;
	switch (op->atom) {
	case DW_OP_deref:
		return state->depth && stack_copy_read(state->stack, next[-1], next - 1);
	case DW_OP_plus_uconst:
		return state->depth && combine(DW_OP_plus, next - 1, op->number);
	case DW_OP_stack_value:
		return true;
	case DW_OP_lit0 ... DW_OP_lit31:
		state->operands[state->depth++] = op->atom - DW_OP_lit0;
		return true;
	case DW_OP_const1u ... DW_OP_consts:
		state->operands[state->depth++] = op->number;
		return true;
	case DW_OP_call_frame_cfa:
		state->operands[state->depth++] = state->cfa;
		return state->cfa;
	case DW_OP_breg0 ... DW_OP_breg31:
		state->depth++;
		return read_register(state, op->atom - DW_OP_breg0, op->number, next);
	case DW_OP_bregx:
	case DW_OP_regx:
		state->depth++;
		return read_register(state, op->number, op->number2, next);
	default:
		return state->depth-- >= 2 && combine(op->atom, next - 2, next[-1]);
	}
}

/* Knows what compilers, linkers and the C library put in frame rules, which is a part of DWARF. */
static bool evaluate(struct cfi_state *state, const Dwarf_Op *ops, size_t count, uint64_t *result)
{
	state->depth = 0;
	for (size_t i = 0; i < count; i++)
		if (!apply(state, &ops[i]))
			return false;
	if (state->depth)
		*result = state->operands[state->depth - 1];
	return state->depth;
}

/* A register without a rule keeps its value, but a return address without one ends the stack. */
static bool recover(struct cfi_state *state, Dwarf_Frame *rules, int number, bool is_return_address,
		    uint64_t *value)
{
	Dwarf_Op storage[3], *ops;
	size_t count;
	if (dwarf_frame_register(rules, number, storage, &ops, &count))
		return false;
	if (!count)
		return !(ops && is_return_address) &&
		       registers_get(state->registers, number, value);
	uint8_t last = ops[count - 1].atom;
	return evaluate(state, ops, count, value) &&
	       (last == DW_OP_stack_value || last == DW_OP_regx ||
		stack_copy_read(state->stack, *value, value));
}

static bool is_undefined(Dwarf_Frame *rules, int number)
{
	Dwarf_Op storage[3], *ops;
	size_t count;
	return !dwarf_frame_register(rules, number, storage, &ops, &count) && !count && ops;
}

enum unwound unwinder_step(struct unwinder *unwinder, uint64_t address,
			   const struct stack_copy *stack, struct registers *registers)
{
	Dwarf_Frame *rules = rules_at(unwinder, address);
	if (!rules)
		return UNWOUND_NO_RULES;
	struct cfi_state state = {.isa = unwinder->isa, .registers = registers, .stack = stack};
	Dwarf_Op *ops;
	size_t count;
	if (!dwarf_frame_cfa(rules, &ops, &count))
		evaluate(&state, ops, count, &state.cfa);

	struct registers caller = {0};
	int link = dwarf_frame_info(rules, NULL, NULL, &caller.is_interrupted);
	if (!recover(&state, rules, link, true, &caller.pc))
		return is_undefined(rules, link) ? UNWOUND_NO_MORE : UNWOUND_LOST;
	uint64_t value;
	for (int number = 0; number < (unwinder->isa == ISA_A64 ? 31 : 16); number++)
		if (recover(&state, rules, number, false, &value))
			registers_set(&caller, number, value);
	if (state.cfa)
		registers_set(&caller, isa_stack_pointer(unwinder->isa), state.cfa);
	*registers = caller;
	return UNWOUND_CALLER;
}
