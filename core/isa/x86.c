/* x86 instructions, as Intel PT sees them. */
#include "core/isa/isa.h"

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

struct instruction x86_decode(enum isa isa, const uint8_t *bytes, size_t available)
{
	bool is_64 = isa == ISA_X86_64;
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
