/* Instruction lengths and branch kinds, per instruction set. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum isa {
	ISA_A64,
	ISA_A32,
	ISA_T32,
	ISA_X86_64,
	ISA_X86_32,
};

/* What an instruction does to control flow. */
enum flow {
	FLOW_NONE,
	FLOW_BARRIER,	  /* no branch, but CoreSight gives it an atom: ISB, TSTART */
	FLOW_WAIT,	  /* likewise, on trace units that trace WFI and WFE */
	FLOW_SYSTEM_CALL, /* no branch, but Intel PT gives it a target: SYSCALL, INT */
	FLOW_JUMP,
	FLOW_CALL,
	FLOW_INDIRECT_JUMP,
	FLOW_INDIRECT_CALL,
	FLOW_RETURN,
	FLOW_EXCEPTION_RETURN,
};

struct instruction {
	uint8_t length; /* 0 if the bytes hold no whole instruction */
	enum flow flow;
	bool conditional;
	int64_t displacement; /* of a direct branch's target from the instruction's start */
};

static inline bool isa_is_x86(enum isa isa)
{
	return isa == ISA_X86_64 || isa == ISA_X86_32;
}

static inline bool flow_is_branch(enum flow flow)
{
	return flow >= FLOW_JUMP;
}

static inline bool flow_is_indirect(enum flow flow)
{
	return flow >= FLOW_INDIRECT_JUMP;
}

static inline bool flow_is_call(enum flow flow)
{
	return flow == FLOW_CALL || flow == FLOW_INDIRECT_CALL;
}

struct instruction a64_decode(uint32_t opcode);
struct instruction x86_decode(enum isa isa, const uint8_t *bytes, size_t available);

/* Decodes the instruction at `bytes`. For A32 and T32, only the length is known. */
struct instruction isa_decode(enum isa isa, const uint8_t *bytes, size_t available);

/* What code does to the stack pointer, beyond making and dropping its own frame. */
enum stack_change {
	STACK_KEPT,
	STACK_OFFSET, /* by a register, as an unwinder does, and also a very large frame */
	STACK_LOADED, /* with any value, as for a longjmp or a switch of fibers */
};

enum stack_change a64_stack_change(uint32_t opcode);
enum stack_change x86_stack_change(const uint8_t *bytes, size_t length);

/*
 * The greatest among some instructions. If they end in a jump, only those after their last return
 * count: a function that switches stacks on one path can make a tail call on another.
 */
enum stack_change isa_stack_change(enum isa isa, const uint8_t *bytes, size_t size);

/* Whether the `size` bytes end in a system call. */
bool isa_ends_in_system_call(enum isa isa, const uint8_t *bytes, size_t size);
