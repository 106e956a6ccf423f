/* x86 lengths and branch kinds, against the assembler. */
#include "core/isa/isa.h"
#include "core/isa/x86_extensions.h"
#include "tests/support/shell.h"
#include "tests/support/text.h"

static const struct {
	const char *source;
	size_t count; /* of its instructions */
	enum flow flow;
	bool conditional;
	int64_t displacement;
} examples[] = {
	{"jmp .-100; {disp32} jmp .-100; .byte 0xf2; jmp .-101", 3, FLOW_JUMP, false, -100},
	{"call .+0x7ffffff0; .byte 0xf2; call .+0x7fffffef", 2, FLOW_CALL, false, 0x7ffffff0},
	{"jo .+9; jg .+9; {disp32} jo .+9; {disp32} jg .+9; jne,pt .+9; loop .+9; loope .+9;"
	 "loopne .+9; jrcxz .+9; jecxz .+9",
	 10, FLOW_JUMP, true, 9},
	{"jmp *%r11; jmp *8(%rip); notrack jmp *(,%rax,8); ljmp *(%rax)", 4, FLOW_INDIRECT_JUMP,
	 false, 0},
	{"call *%rbx; call *8(%rip)", 2, FLOW_INDIRECT_CALL, false, 0},
	{"ret; ret $8; rep ret", 3, FLOW_RETURN, false, 0},
	{"syscall; sysenter; int $0x80; int3; int1; vmcall; lcall *(%rax)", 7, FLOW_SYSTEM_CALL,
	 false, 0},
	{"sysretq; sysexitq; iretq; lretq; lretq $8; uiret; vmlaunch; vmresume", 8,
	 FLOW_EXCEPTION_RETURN, false, 0},
	/* Several of these share an opcode byte with a branch. */
	{"endbr64; rep movsb; xbegin .+9; xabort $1; ud2; ptwrite %eax; pshufd $1, %xmm0, %xmm1;"
	 "vpshufd $1, %zmm0, %zmm1; vzeroupper; invpcid (%rax), %rbx; incl (%rax); push (%rax);"
	 "movabs $1, %rax",
	 13, FLOW_NONE, false, 0},
};

TEST(instructions_are_classified_as_the_assembler_encodes_them)
{
	for (size_t i = 0; i < G_N_ELEMENTS(examples); i++) {
		write_file("code.s", text("%s\n", examples[i].source));
		SHELL_OK("x86_64-linux-gnu-as code.s -o code.o && "
			 "x86_64-linux-gnu-objcopy -O binary -j .text code.o code");
		g_autofree char *code = NULL;
		size_t size, count = 0;
		REQUIRE(g_file_get_contents("code", &code, &size, NULL));
		for (size_t at = 0; at < size; count++) {
			const uint8_t *bytes = (uint8_t *)code + at;
			struct instruction instruction = isa_decode(ISA_X86_64, bytes, size - at);
			REQUIRE(instruction.length);
			CHECK_EQUAL(instruction.flow, examples[i].flow);
			CHECK_EQUAL(instruction.conditional, examples[i].conditional);
			CHECK_EQUAL(instruction.displacement, examples[i].displacement);
			CHECK_EQUAL(isa_decode(ISA_X86_64, bytes, instruction.length - 1).length,
				    0);
			at += instruction.length;
		}
		CHECK_EQUAL(count, examples[i].count);
	}
}

/* Each line of the assembler's listing has one instruction's bytes. */
TEST(newer_instructions_have_the_lengths_and_flows_that_llvm_gives_them)
{
	const char *listing = SHELL_OK("llvm-mc-19 -triple x86_64 -show-encoding %s",
				       source_path("tests/core/isa/programs/newer.s"));
	size_t count = 0;
	FOR_EACH(line, split_lines(lines_with(listing, "encoding:"))) {
		uint8_t bytes[32] = {0};
		size_t size = 0;
		FOR_EACH(byte, split_at(capture(line, "encoding: \\[(.*)]"), ","))
			bytes[size++] = hex(byte);
		enum flow flow = matches(line, "^\\s*jmp")    ? FLOW_INDIRECT_JUMP
				 : matches(line, "^\\s*call") ? FLOW_INDIRECT_CALL
				 : matches(line, "^\\s*eret") ? FLOW_EXCEPTION_RETURN
							      : FLOW_NONE;
		struct instruction found = x86_decode(ISA_X86_64, bytes, sizeof(bytes));
		CHECK_TEXT(text("%s: %u %d", line, found.length, found.flow),
			   text("%s: %zu %d", line, size, flow));
		CHECK_EQUAL(x86_decode(ISA_X86_64, bytes, size).length, size);
		CHECK_EQUAL(x86_decode(ISA_X86_64, bytes, size - 1).length, 0);
		count++;
	}
	CU_ASSERT(count > 70);
}

/* libipt is given the older form even of what Zydis knows. */
TEST(the_rules_of_the_opcode_maps_agree_with_zydis)
{
	static const char *const leads[] = {
		"\xc4", "\xc5", "\x62", "\x66\x0f\x38", "\x66\x0f\x3a", "\x0f\x01", "\xf3\x0f\x01"};
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	size_t compared = 0, differences = 0;
	for (size_t i = 0; i < 200000; i++) {
		uint8_t bytes[X86_LONGEST_INSTRUCTION], form[X86_LONGEST_INSTRUCTION];
		const char *lead = leads[i % G_N_ELEMENTS(leads)];
		for (size_t at = 0; at < sizeof(bytes); at++)
			bytes[at] = *lead ? (uint8_t)*lead++ : g_rand_int(random);
		size_t size = x86_older_form(bytes, sizeof(bytes), form);
		if (!size)
			continue;
		struct instruction own = x86_decode(ISA_X86_64, bytes, sizeof(bytes));
		struct instruction older = x86_decode(ISA_X86_64, form, size);
		compared++;
		differences += own.length != older.length || own.flow != older.flow;
	}
	CU_ASSERT(compared > 100000);
	CHECK_EQUAL(differences, 0);
}

TEST(the_mode_decides_what_is_a_prefix)
{
	const uint8_t bytes[] = {0x40, 0xc3};
	CHECK_EQUAL(isa_decode(ISA_X86_64, bytes, 2).flow, FLOW_RETURN);
	CHECK_EQUAL(isa_decode(ISA_X86_32, bytes, 2).length, 1);
}

/* With too few bytes at hand for the table of common instructions, Zydis decodes them. */
TEST(common_instructions_are_decoded_as_zydis_does)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	size_t compared = 0, differences = 0;
	for (int i = 0; i < 400000; i++) {
		uint8_t bytes[16];
		for (size_t at = 0; at < sizeof(bytes); at++)
			bytes[at] = g_rand_int(random);
		bytes[0] = i % 2 ? 0x40 | (bytes[0] & 15) : bytes[0];
		bytes[i % 2] = i % 8 < 2 ? 0x0f : bytes[i % 2];
		struct instruction quick = x86_decode(ISA_X86_64, bytes, sizeof(bytes));
		struct instruction slow = x86_decode(ISA_X86_64, bytes, 11);
		if (quick.length > 11)
			continue;
		compared += quick.length > 0;
		differences += quick.length != slow.length || quick.flow != slow.flow ||
			       quick.conditional != slow.conditional ||
			       quick.displacement != slow.displacement;
	}
	CU_ASSERT(compared > 200000);
	CHECK_EQUAL(differences, 0);
}
