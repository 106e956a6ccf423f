#include "recorder/plugin/faults.h"

#include "core/base/cursor.h"

enum risk {
	ALWAYS,
	WITH_MEMORY, /* if its ModRM byte names memory */
	NEVER,
};

#define ARITHMETIC(first) [(first)...(first) + 3] = WITH_MEMORY, NEVER, NEVER

/* By opcode, without and with the escape byte. */
static const uint8_t x86_risks[2][256] = {
	{
		ARITHMETIC(0x00),
		ARITHMETIC(0x08),
		ARITHMETIC(0x10),
		ARITHMETIC(0x18),
		ARITHMETIC(0x20),
		ARITHMETIC(0x28),
		ARITHMETIC(0x30),
		ARITHMETIC(0x38),
		[0x63] = WITH_MEMORY,	       /* MOVSXD */
		[0x69] = WITH_MEMORY,	       /* IMUL */
		[0x6b] = WITH_MEMORY,	       /* IMUL */
		[0x80 ... 0x8b] = WITH_MEMORY, /* arithmetic, TEST, XCHG, MOV */
		[0x8d] = NEVER,		       /* LEA */
		[0x90 ... 0x99] = NEVER,       /* NOP, XCHG, sign extension */
		[0xa8 ... 0xa9] = NEVER,       /* TEST */
		[0xb0 ... 0xbf] = NEVER,       /* MOV */
		[0xc0 ... 0xc1] = WITH_MEMORY, /* shifts */
		[0xc6 ... 0xc7] = WITH_MEMORY, /* MOV */
		[0xd0 ... 0xd3] = WITH_MEMORY, /* shifts */
		[0xf6 ... 0xf7] = WITH_MEMORY, /* TEST, NOT, NEG, MUL, and the divisions */
		[0xfe] = WITH_MEMORY,	       /* INC, DEC */
	},
	{
		[0x10 ... 0x17] = WITH_MEMORY, /* SSE moves */
		[0x1e ... 0x1f] = NEVER,       /* ENDBR, NOP */
		[0x28 ... 0x29] = WITH_MEMORY, /* MOVAPS */
		[0x40 ... 0x4f] = WITH_MEMORY, /* CMOV */
		[0x54 ... 0x57] = WITH_MEMORY, /* SSE logic */
		[0x60 ... 0x76] = WITH_MEMORY, /* SSE on integers */
		[0x90 ... 0x9f] = WITH_MEMORY, /* SET */
		[0xa3] = WITH_MEMORY,	       /* BT */
		[0xaf] = WITH_MEMORY,	       /* IMUL */
		[0xb6 ... 0xb8] = WITH_MEMORY, /* MOVZX, POPCNT */
		[0xba ... 0xbf] = WITH_MEMORY, /* bit tests and scans, MOVSX */
		[0xc8 ... 0xcf] = NEVER,       /* BSWAP */
		[0xef] = WITH_MEMORY,	       /* PXOR */
	},
};

static bool x86_can_fault(const uint8_t *bytes)
{
	const unsigned registers_only = 3, first_division = 6;
	bytes += *bytes == 0x66 || *bytes == 0xf2 || *bytes == 0xf3;
	bytes += *bytes >> 4 == 0x4; /* REX */
	bool is_escaped = *bytes == 0x0f;
	uint8_t opcode = bytes[is_escaped], modrm = bytes[is_escaped + 1];
	if (!is_escaped && (opcode | 1) == 0xf7 && bit_field(modrm, 5, 3) >= first_division)
		return true;
	enum risk risk = x86_risks[is_escaped][opcode];
	return risk == WITH_MEMORY ? bit_field(modrm, 7, 6) != registers_only : risk == ALWAYS;
}

/* The groups of data processing are safe, except for the checks of pointer authentication. */
static bool a64_can_fault(uint32_t opcode)
{
	bool with_immediate = bit_field(opcode, 28, 26) == 4;
	bool with_registers = (opcode & 0x0a000000) == 0x0a000000;
	return !(with_immediate || with_registers) || opcode >> 16 == 0xdac1;
}

bool instruction_can_fault(enum isa isa, const uint8_t *bytes)
{
	return isa == ISA_A64 ? a64_can_fault(load_u32(bytes)) : x86_can_fault(bytes);
}
