/* An instruction that the plugin takes for safe gets no callback, so none may be able to fault. */
#include "recorder/plugin/faults.h"

#include <Zydis/Zydis.h>

#include "tests/support/check.h"

static bool zydis_finds_risk(const uint8_t *bytes)
{
	ZydisDecoder decoder;
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	ZydisDecodedInstruction decoded;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	if (ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder, bytes, 16, &decoded, operands)) ||
	    decoded.mnemonic == ZYDIS_MNEMONIC_NOP)
		return false;
	for (size_t i = 0; i < decoded.operand_count; i++)
		if (operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY &&
		    operands[i].mem.type != ZYDIS_MEMOP_TYPE_AGEN)
			return true;
	return decoded.mnemonic == ZYDIS_MNEMONIC_DIV || decoded.mnemonic == ZYDIS_MNEMONIC_IDIV;
}

TEST(no_safe_x86_instruction_uses_memory_or_divides)
{
	static const char *const starts[] = {"",	 "\x48",     "\x66",
					     "\xf3",	 "\x0f",     "\x66\x0f",
					     "\xf2\x0f", "\xf3\x0f", "\x66\x48\x0f"};
	unsigned safe = 0, wrong = 0;
	for (size_t i = 0; i < G_N_ELEMENTS(starts); i++) {
		for (unsigned rest = 0; rest <= UINT16_MAX; rest++) {
			uint8_t bytes[16] = {0};
			size_t size = g_strlcpy((char *)bytes, starts[i], sizeof(bytes));
			bytes[size] = rest >> 8;
			bytes[size + 1] = rest & 0xff;
			if (instruction_can_fault(ISA_X86_64, bytes))
				continue;
			safe++;
			wrong += zydis_finds_risk(bytes);
		}
	}
	CHECK_EQUAL(wrong, 0);
	CU_ASSERT(safe > 50000);
}

static bool a64_can_fault(uint32_t opcode)
{
	const uint32_t words[4] = {GUINT32_TO_LE(opcode)};
	return instruction_can_fault(ISA_A64, (const uint8_t *)words);
}

TEST(a64_data_processing_is_safe_and_memory_is_not)
{
	CU_ASSERT(!a64_can_fault(0x91000400)); /* add x0, x0, #1 */
	CU_ASSERT(!a64_can_fault(0x9ac10800)); /* udiv x0, x0, x1 */
	CU_ASSERT(!a64_can_fault(0x1e612800)); /* fadd d0, d0, d1 */
	CU_ASSERT(a64_can_fault(0xf9400000));  /* ldr x0, [x0] */
	CU_ASSERT(a64_can_fault(0x3d800000));  /* str q0, [x0] */
	CU_ASSERT(a64_can_fault(0xa400a000));  /* ld1b {z0.b}, p0/z, [x0] */
	CU_ASSERT(a64_can_fault(0xd50b7420));  /* dc zva, x0 */
	CU_ASSERT(a64_can_fault(0xdac11020));  /* autia x0, x1 */
}
