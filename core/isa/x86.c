/* x86 instructions, as Intel PT sees them. */
#include "core/isa/isa.h"

#include "core/base/cursor.h"
#include "core/isa/x86_extensions.h"

#include <Zydis/Zydis.h>

/* Jcc, LOOPcc and JrCXZ. */
static bool is_conditional(const ZydisDecodedInstruction *decoded)
{
	uint8_t opcode = decoded->opcode;
	if (decoded->encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY)
		return false;
	if (decoded->opcode_map == ZYDIS_OPCODE_MAP_DEFAULT)
		return opcode >> 4 == 0x7 || opcode >> 2 == 0xe0 >> 2;
	return decoded->opcode_map == ZYDIS_OPCODE_MAP_0F && opcode >> 4 == 0x8;
}

/* Of a CALL or a RET. */
static bool is_far(const ZydisDecodedInstruction *decoded)
{
	uint8_t opcode = decoded->opcode;
	return opcode == 0x9a || opcode == 0xca || opcode == 0xcb ||
	       (opcode == 0xff && decoded->raw.modrm.reg == 3);
}

static enum flow flow_of(const ZydisDecodedInstruction *decoded)
{
	bool is_direct = decoded->raw.imm[0].is_relative;
	switch (decoded->mnemonic) {
	case ZYDIS_MNEMONIC_JMP:
		return is_direct ? FLOW_JUMP : FLOW_INDIRECT_JUMP;
	case ZYDIS_MNEMONIC_CALL:
		return is_far(decoded) ? FLOW_SYSTEM_CALL
		       : is_direct     ? FLOW_CALL
				       : FLOW_INDIRECT_CALL;
	case ZYDIS_MNEMONIC_RET:
		return is_far(decoded) ? FLOW_EXCEPTION_RETURN : FLOW_RETURN;
	case ZYDIS_MNEMONIC_SYSCALL:
	case ZYDIS_MNEMONIC_SYSENTER:
	case ZYDIS_MNEMONIC_INT:
	case ZYDIS_MNEMONIC_INT1:
	case ZYDIS_MNEMONIC_INT3:
	case ZYDIS_MNEMONIC_VMCALL:
		return FLOW_SYSTEM_CALL;
	case ZYDIS_MNEMONIC_SYSRET:
	case ZYDIS_MNEMONIC_SYSEXIT:
	case ZYDIS_MNEMONIC_IRET:
	case ZYDIS_MNEMONIC_IRETD:
	case ZYDIS_MNEMONIC_IRETQ:
	case ZYDIS_MNEMONIC_UIRET:
	case ZYDIS_MNEMONIC_VMLAUNCH:
	case ZYDIS_MNEMONIC_VMRESUME:
		return FLOW_EXCEPTION_RETURN;
	default:
		return is_conditional(decoded) ? FLOW_JUMP : FLOW_NONE;
	}
}

/* What follows the opcode of a common instruction. Each is its size with the opcode. */
enum operands {
	UNCOMMON,
	BARE,
	IMM8,
	IMM32 = BARE + 4,
	MODRM = 8, /* and then one of the above */
};

#define ARITHMETIC(first) [(first)...(first) + 3] = MODRM | BARE, IMM8, IMM32

/* Of 64-bit code, with no prefix but REX. These are valid with any ModRM, and do not branch. */
static const uint8_t common_operands[2][256] = {
	{ARITHMETIC(0x00),
	 ARITHMETIC(0x08),
	 ARITHMETIC(0x10),
	 ARITHMETIC(0x18),
	 ARITHMETIC(0x20),
	 ARITHMETIC(0x28),
	 ARITHMETIC(0x30),
	 ARITHMETIC(0x38),
	 [0x50 ... 0x5f] = BARE,
	 [0x63] = MODRM | BARE,
	 [0x69] = MODRM | IMM32,
	 [0x6b] = MODRM | IMM8,
	 [0x80] = MODRM | IMM8,
	 [0x81] = MODRM | IMM32,
	 [0x83] = MODRM | IMM8,
	 [0x84 ... 0x8b] = MODRM | BARE,
	 [0x90 ... 0x99] = BARE,
	 [0xa8] = IMM8,
	 IMM32,
	 [0xc0 ... 0xc1] = MODRM | IMM8,
	 [0xd0 ... 0xd3] = MODRM | BARE},
	{[0x10 ... 0x11] = MODRM | BARE,
	 [0x1f] = MODRM | BARE,
	 [0x28 ... 0x29] = MODRM | BARE,
	 [0x40 ... 0x4f] = MODRM | BARE,
	 [0x90 ... 0x9f] = MODRM | BARE,
	 [0xa3] = MODRM | BARE,
	 [0xaf] = MODRM | BARE,
	 [0xb6 ... 0xb7] = MODRM | BARE,
	 [0xbe ... 0xbf] = MODRM | BARE},
};

/* For the opcodes whose meaning depends on the byte after them, or on REX. */
static unsigned dependent_operands(uint8_t opcode, uint8_t modrm, bool is_wide)
{
	bool has_first_extension = !(modrm >> 3 & 7);
	if (opcode == 0x8d)
		return modrm >> 6 == 3 ? UNCOMMON : MODRM | BARE;
	if ((opcode == 0xc6 || opcode == 0xf6) && has_first_extension)
		return MODRM | IMM8;
	if ((opcode == 0xc7 || opcode == 0xf7) && has_first_extension)
		return MODRM | IMM32;
	return opcode >> 3 == 0xb8 >> 3 && !is_wide ? IMM32 : UNCOMMON;
}

static struct instruction direct_branch(const uint8_t *bytes, unsigned opcode_size, unsigned size,
					enum flow flow, bool conditional)
{
	const uint8_t *field = bytes + opcode_size;
	int64_t offset = size - opcode_size == 1 ? (int8_t)*field : (int32_t)load_u32(field);
	return (struct instruction){size, flow, conditional, size + offset};
}

/*
 * Zydis takes ten times as long, which was a fifth of the time to export a compiler's trace. The
 * length is 0 for what is left to it. None of these has over LONGEST_COMMON bytes.
 */
static struct instruction decode_common(const uint8_t *bytes)
{
	if (bytes[0] >> 4 == 0x7 || bytes[0] == 0xeb)
		return direct_branch(bytes, 1, 2, FLOW_JUMP, bytes[0] != 0xeb);
	if (bytes[0] == 0x0f && bytes[1] >> 4 == 0x8)
		return direct_branch(bytes, 2, 6, FLOW_JUMP, true);
	if (bytes[0] == 0xe8 || bytes[0] == 0xe9)
		return direct_branch(bytes, 1, 5, bytes[0] == 0xe8 ? FLOW_CALL : FLOW_JUMP, false);
	if (bytes[0] == 0xc3)
		return (struct instruction){1, .flow = FLOW_RETURN};
	unsigned has_rex = bytes[0] >> 4 == 0x4, is_escaped = bytes[has_rex] == 0x0f;
	const uint8_t *opcode = bytes + has_rex + is_escaped;
	unsigned operands = common_operands[is_escaped][*opcode];
	if (!operands && !is_escaped)
		operands = dependent_operands(*opcode, opcode[1], has_rex && bytes[0] & 8);
	unsigned length = opcode - bytes + (operands & ~MODRM);
	return (struct instruction){
		.length = !operands ? 0
				    : length + (operands & MODRM ? x86_modrm_size(opcode + 1) : 0)};
}

static struct instruction ask_zydis(bool is_64, const uint8_t *bytes, size_t available)
{
	ZydisDecoder decoder;
	ZydisDecoderInit(&decoder,
			 is_64 ? ZYDIS_MACHINE_MODE_LONG_64 : ZYDIS_MACHINE_MODE_LEGACY_32,
			 is_64 ? ZYDIS_STACK_WIDTH_64 : ZYDIS_STACK_WIDTH_32);
	ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MINIMAL, true);
	ZydisDecodedInstruction decoded;
	if (ZYAN_FAILED(ZydisDecoderDecodeInstruction(&decoder, NULL, bytes, available, &decoded)))
		return (struct instruction){0};

	struct instruction instruction = {.length = decoded.length, .flow = flow_of(&decoded)};
	if (instruction.flow == FLOW_JUMP || instruction.flow == FLOW_CALL) {
		instruction.conditional = is_conditional(&decoded);
		instruction.displacement = decoded.length + decoded.raw.imm[0].value.s;
	}
	return instruction;
}

struct instruction x86_decode(enum isa isa, const uint8_t *bytes, size_t available)
{
	enum {
		LONGEST_COMMON = 12
	};
	bool is_64 = isa == ISA_X86_64;
	struct instruction instruction = {0};
	if (is_64 && available >= LONGEST_COMMON)
		instruction = decode_common(bytes);
	if (!instruction.length)
		instruction = ask_zydis(is_64, bytes, available);
	if (instruction.length || !is_64 || !available)
		return instruction;
	uint8_t form[X86_LONGEST_INSTRUCTION];
	return ask_zydis(true, form, x86_older_form(bytes, available, form));
}

/* RBP and RBX hold the stack pointer of a function that aligns or grows its frame. */
enum stack_change x86_stack_change(const uint8_t *bytes, size_t length)
{
	enum {
		RBX = 3,
		RSP,
		RBP,
		MEMORY = 16,
		POP_RSP = 0x5c,
		XCHG = 0x87,
		MOV_FROM_REG = 0x89,
		MOV_TO_REG = 0x8b,
	};
	if (length < 3 || (bytes[0] & 0xf8) != 0x48) /* REX.W */
		return length == 1 && bytes[0] == POP_RSP ? STACK_LOADED : STACK_KEPT;
	unsigned reg = (bytes[2] >> 3 & 7) | (bytes[0] & 4) << 1;
	unsigned other = bytes[2] >> 6 == 3 ? (bytes[2] & 7) | (bytes[0] & 1) << 3 : MEMORY;
	bool loads = (bytes[1] == MOV_TO_REG && reg == RSP && other != RBP && other != RBX) ||
		     (bytes[1] == MOV_FROM_REG && other == RSP && reg != RBP && reg != RBX) ||
		     (bytes[1] == XCHG && (reg == RSP || other == RSP));
	return loads ? STACK_LOADED : STACK_KEPT;
}
