/* The A64 instructions that a trace unit reports: its "P0" instructions. */
#include "core/isa/isa.h"

#include "core/base/cursor.h"

static const struct encoding {
	uint32_t mask, value;
	enum flow flow;
	bool conditional;
	uint8_t offset_high, offset_low; /* a direct branch's offset field, in words */
} encodings[] = {
	{0xff000000, 0x54000000, FLOW_JUMP, true, 23, 5},	      /* B.cond, BC.cond */
	{0x7e000000, 0x34000000, FLOW_JUMP, true, 23, 5},	      /* CBZ, CBNZ */
	{0x7e000000, 0x36000000, FLOW_JUMP, true, 18, 5},	      /* TBZ, TBNZ */
	{0x7e000000, 0x74000000, FLOW_JUMP, true, 13, 5},	      /* CB<cc> */
	{0xfc000000, 0x14000000, FLOW_JUMP, false, 25, 0},	      /* B */
	{0xfc000000, 0x94000000, FLOW_CALL, false, 25, 0},	      /* BL */
	{0xfffffc1f, 0xd65f0000, FLOW_RETURN, false, 0, 0},	      /* RET */
	{0xfffffbe0, 0xd65f0be0, FLOW_RETURN, false, 0, 0},	      /* RETAx, RETAxSPPCR */
	{0xffc0001f, 0x5500001f, FLOW_RETURN, false, 0, 0},	      /* RETAxSPPC */
	{0xfffffc1f, 0xd61f0000, FLOW_INDIRECT_JUMP, false, 0, 0},    /* BR */
	{0xfffff81f, 0xd61f081f, FLOW_INDIRECT_JUMP, false, 0, 0},    /* BRAxZ */
	{0xfffff800, 0xd71f0800, FLOW_INDIRECT_JUMP, false, 0, 0},    /* BRAx */
	{0xfffffc1f, 0xd63f0000, FLOW_INDIRECT_CALL, false, 0, 0},    /* BLR */
	{0xfffff81f, 0xd63f081f, FLOW_INDIRECT_CALL, false, 0, 0},    /* BLRAxZ */
	{0xfffff800, 0xd73f0800, FLOW_INDIRECT_CALL, false, 0, 0},    /* BLRAx */
	{0xffffffff, 0xd69f03e0, FLOW_EXCEPTION_RETURN, false, 0, 0}, /* ERET */
	{0xfffffbff, 0xd69f0bff, FLOW_EXCEPTION_RETURN, false, 0, 0}, /* ERETAx */
	{0xfffffbff, 0xd6ff03e0, FLOW_EXCEPTION_RETURN, false, 0, 0}, /* TEXIT */
	{0xfffff0ff, 0xd50330df, FLOW_BARRIER, false, 0, 0},	      /* ISB */
	{0xffffffe0, 0xd5233060, FLOW_BARRIER, false, 0, 0},	      /* TSTART */
	{0xffffffdf, 0xd503205f, FLOW_WAIT, false, 0, 0},	      /* WFE, WFI */
	{0xffffffc0, 0xd5031000, FLOW_WAIT, false, 0, 0},	      /* WFET, WFIT */
};

static int64_t displacement(uint32_t opcode, const struct encoding *encoding)
{
	if (!encoding->offset_high)
		return 0;
	int64_t words = bit_field(opcode, encoding->offset_high, encoding->offset_low);
	int64_t sign = INT64_C(1) << (encoding->offset_high - encoding->offset_low);
	return ((words ^ sign) - sign) * 4;
}

struct instruction a64_decode(uint32_t opcode)
{
	bool branch_or_system = bit_field(opcode, 28, 26) == 5;
	for (size_t i = 0; branch_or_system && i < G_N_ELEMENTS(encodings); i++) {
		const struct encoding *encoding = &encodings[i];
		if ((opcode & encoding->mask) == encoding->value)
			return (struct instruction){4, encoding->flow, encoding->conditional,
						    displacement(opcode, encoding)};
	}
	return (struct instruction){.length = 4};
}

enum stack_change a64_stack_change(uint32_t opcode)
{
	const unsigned frame_pointer = 29, stack_pointer = 31;
	unsigned source = bit_field(opcode, 9, 5);
	if ((opcode & 0xfffffc1f) == 0x9100001f) /* MOV SP, Xn */
		return source == frame_pointer || source == stack_pointer ? STACK_KEPT
									  : STACK_LOADED;
	return (opcode & 0xffe003ff) == 0x8b2003ff ? STACK_OFFSET : STACK_KEPT; /* ADD SP, SP, Xm */
}
