#include "core/isa/isa.h"

#include "core/base/cursor.h"

static unsigned t32_length(const uint8_t *bytes, size_t available)
{
	/* The top five bits 11101, 11110 and 11111 begin a 32-bit instruction. */
	return available >= 2 && bytes[1] >> 3 < 0x1d ? 2 : 4;
}

struct instruction isa_decode(enum isa isa, const uint8_t *bytes, size_t available)
{
	if (isa_is_x86(isa))
		return x86_decode(isa, bytes, available);
	unsigned length = isa == ISA_T32 ? t32_length(bytes, available) : 4;
	if (length > available)
		return (struct instruction){0};
	return isa == ISA_A64 ? a64_decode(load_u32(bytes))
			      : (struct instruction){.length = length};
}

static enum stack_change stack_change_of(enum isa isa, const uint8_t *bytes, size_t length)
{
	if (isa == ISA_A64)
		return a64_stack_change(load_u32(bytes));
	return isa == ISA_X86_64 ? x86_stack_change(bytes, length) : STACK_KEPT;
}

enum stack_change isa_stack_change(enum isa isa, const uint8_t *bytes, size_t size)
{
	enum stack_change of_all = STACK_KEPT, since_return = STACK_KEPT;
	enum flow last = FLOW_NONE;
	for (size_t at = 0; at < size;) {
		struct instruction instruction = isa_decode(isa, bytes + at, size - at);
		if (!instruction.length)
			break;
		enum stack_change change = stack_change_of(isa, bytes + at, instruction.length);
		since_return = last == FLOW_RETURN || change > since_return ? change : since_return;
		of_all = change > of_all ? change : of_all;
		last = instruction.flow;
		at += instruction.length;
	}
	return last == FLOW_RETURN ? of_all : since_return;
}

bool isa_ends_in_system_call(enum isa isa, const uint8_t *bytes, size_t size)
{
	const uint32_t svc = 0xd4000001, svc_mask = 0xffe0001f;
	if (isa_is_x86(isa))
		return size >= 2 && x86_decode(isa, bytes + size - 2, 2).flow == FLOW_SYSTEM_CALL;
	return isa == ISA_A64 && size >= 4 && (load_u32(bytes + size - 4) & svc_mask) == svc;
}
