/* x86 instructions, as Intel PT sees them. */
#include "core/isa/isa.h"

#include <Zydis/Zydis.h>

static enum flow flow_of(const ZydisDecodedInstruction *decoded)
{
	bool is_far = decoded->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR;
	bool is_direct = decoded->raw.imm[0].is_relative;
	switch (decoded->mnemonic) {
	case ZYDIS_MNEMONIC_JMP:
		return is_direct ? FLOW_JUMP : FLOW_INDIRECT_JUMP;
	case ZYDIS_MNEMONIC_CALL:
		return is_far ? FLOW_SYSTEM_CALL : is_direct ? FLOW_CALL : FLOW_INDIRECT_CALL;
	case ZYDIS_MNEMONIC_RET:
		return is_far ? FLOW_EXCEPTION_RETURN : FLOW_RETURN;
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
	case ZYDIS_MNEMONIC_XBEGIN: /* a transaction's abort is traced as an event */
	case ZYDIS_MNEMONIC_XEND:
		return FLOW_NONE;
	default:
		return decoded->meta.category == ZYDIS_CATEGORY_COND_BR ? FLOW_JUMP : FLOW_NONE;
	}
}

struct instruction x86_decode(enum isa isa, const uint8_t *bytes, size_t available)
{
	bool is_64 = isa == ISA_X86_64;
	ZydisDecoder decoder;
	ZydisDecoderInit(&decoder,
			 is_64 ? ZYDIS_MACHINE_MODE_LONG_64 : ZYDIS_MACHINE_MODE_LEGACY_32,
			 is_64 ? ZYDIS_STACK_WIDTH_64 : ZYDIS_STACK_WIDTH_32);
	ZydisDecodedInstruction decoded;
	if (ZYAN_FAILED(ZydisDecoderDecodeInstruction(&decoder, NULL, bytes, available, &decoded)))
		return (struct instruction){0};

	struct instruction instruction = {.length = decoded.length, .flow = flow_of(&decoded)};
	if (instruction.flow == FLOW_JUMP || instruction.flow == FLOW_CALL) {
		instruction.conditional = decoded.meta.category == ZYDIS_CATEGORY_COND_BR;
		instruction.displacement = decoded.length + decoded.raw.imm[0].value.s;
	}
	return instruction;
}
