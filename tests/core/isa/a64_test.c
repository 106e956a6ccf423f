/* A64 branch kinds, against the assembler. */
#include "core/base/cursor.h"
#include "core/isa/isa.h"
#include "tests/support/shell.h"

static const struct {
	const char *source;
	enum flow flow;
	bool conditional;
	int64_t displacement;
} examples[] = {
	{"b .+0x7fffffc", FLOW_JUMP, false, 0x7fffffc},
	{"bl .-0x8000000", FLOW_CALL, false, -0x8000000},
	{"b.ne .-0x100000", FLOW_JUMP, true, -0x100000},
	{"bc.eq .+8", FLOW_JUMP, true, 8},
	{"cbz w1, .+0xffffc", FLOW_JUMP, true, 0xffffc},
	{"cbnz x30, .-4", FLOW_JUMP, true, -4},
	{"tbz w1, 31, .+0x7ffc", FLOW_JUMP, true, 0x7ffc},
	{"tbnz x1, 63, .-0x8000", FLOW_JUMP, true, -0x8000},
	{"br x17; braaz x1; brabz x1; braa x1, x2; brab x30, sp", FLOW_INDIRECT_JUMP, false, 0},
	{"blr x30; blraaz x1; blrabz x1; blraa x1, sp; blrab x1, x2", FLOW_INDIRECT_CALL, false, 0},
	{"ret; ret x1; retaa; retab; retaasppc .-8; retabsppc .-8", FLOW_RETURN, false, 0},
	{"eret; eretaa; eretab", FLOW_EXCEPTION_RETURN, false, 0},
	{"isb; isb 3; tstart x1", FLOW_BARRIER, false, 0},
	{"wfi; wfe; wfit x1; wfet x2", FLOW_WAIT, false, 0},
	{"nop; yield; sev; svc 0; hvc 0; brk 0; udf 0; dsb sy; dmb ish; sb; bti c; paciasp; drps;"
	 "tcommit; mrs x0, tpidr_el0; adrp x0, .; ldr x0, .; add x0, x1, x2",
	 FLOW_NONE, false, 0},
};

TEST(instructions_are_classified_as_the_assembler_encodes_them)
{
	for (size_t i = 0; i < G_N_ELEMENTS(examples); i++) {
		write_file("code.s", examples[i].source);
		SHELL_OK("llvm-mc-19 -triple aarch64 -mattr=+all -filetype obj code.s -o code.o && "
			 "llvm-objcopy-19 -O binary -j .text code.o code");
		g_autofree char *code = NULL;
		size_t size;
		REQUIRE(g_file_get_contents("code", &code, &size, NULL) && size);
		for (size_t at = 0; at < size; at += 4) {
			struct instruction instruction =
				isa_decode(ISA_A64, (uint8_t *)code + at, size - at);
			CHECK_EQUAL(instruction.flow, examples[i].flow);
			CHECK_EQUAL(instruction.conditional, examples[i].conditional);
			CHECK_EQUAL(instruction.displacement, examples[i].displacement);
		}
	}
}

TEST(an_instruction_needs_all_of_its_bytes)
{
	const uint8_t *thumb_branch = (const uint8_t *)"\xfe\xe7",
		      *thumb_call = (const uint8_t *)"\x00\xf0\x00\xf8";
	CHECK_EQUAL(isa_decode(ISA_T32, thumb_branch, 2).length, 2);
	CHECK_EQUAL(isa_decode(ISA_T32, thumb_call, 4).length, 4);
	CHECK_EQUAL(isa_decode(ISA_T32, thumb_call, 3).length, 0);
	CHECK_EQUAL(isa_decode(ISA_A32, thumb_call, 4).length, 4);
	CHECK_EQUAL(isa_decode(ISA_A64, thumb_call, 3).length, 0);
}
