/* A thread's registers and a copy of the top of its stack, from which its callers are found. */
#pragma once

#include "core/base/cursor.h"
#include "core/isa/isa.h"

enum {
	MAX_REGISTERS = 32
};

/* Registers go by their DWARF numbers. Only x86-64 and A64 are described. */
struct registers {
	uint64_t values[MAX_REGISTERS];
	uint32_t known; /* a bit for each */
	uint64_t pc;
	bool is_interrupted; /* `pc` is the instruction itself, and no return address */
};

struct stack_copy {
	uint64_t start;
	struct cursor bytes;
};

static inline unsigned isa_stack_pointer(enum isa isa)
{
	return isa == ISA_A64 ? 31 : 7;
}

static inline unsigned isa_frame_pointer(enum isa isa)
{
	return isa == ISA_A64 ? 29 : 6;
}

static inline bool registers_get(const struct registers *registers, uint64_t number,
				 uint64_t *value)
{
	if (number >= MAX_REGISTERS || !(registers->known >> number & 1))
		return false;
	*value = registers->values[number];
	return true;
}

static inline void registers_set(struct registers *registers, unsigned number, uint64_t value)
{
	registers->values[number] = value;
	registers->known |= UINT32_C(1) << number;
}

static inline bool stack_copy_read(const struct stack_copy *stack, uint64_t address, uint64_t *word)
{
	struct cursor bytes = stack->bytes;
	cursor_take(&bytes, address - stack->start);
	*word = cursor_u64(&bytes);
	return !bytes.overrun;
}

enum unwound {
	UNWOUND_CALLER,	 /* the registers are now the caller's */
	UNWOUND_NO_MORE, /* the frame is the outermost */
	UNWOUND_LOST,	 /* it has a caller, which lies beyond the copy or in an unknown register */
	UNWOUND_NO_RULES, /* nothing describes this code's frame */
};
