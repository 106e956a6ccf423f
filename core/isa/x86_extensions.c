#include "core/isa/x86_extensions.h"

#include "core/base/cursor.h"

enum {
	ESCAPE = 0x0f,
	REX = 0x40,
	EVEX = 0x62,
	VEX3 = 0xc4,
	VEX2 = 0xc5,
	REX2 = 0xd5,
	NULL_PREFIX = 0x2e, /* CS, which 64-bit code ignores */
};

/* What the prefixes of an instruction say about the rest. */
struct encoding {
	unsigned map;
	bool is_vex;
	bool has_short_operands;
};

static bool is_prefix(uint8_t byte)
{
	static const uint8_t prefixes[] = {0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65,
					   0x66, 0x67, 0xf0, 0xf2, 0xf3};
	return memchr(prefixes, byte, sizeof(prefixes));
}

/* Map 4 has APX's forms of integer instructions, and keeps their immediates. */
static unsigned promoted_immediate(uint8_t opcode, uint8_t modrm, unsigned full)
{
	bool is_test = (modrm >> 3 & 7) < 2;
	switch (opcode) {
	case 0x24: /* SHLD */
	case 0x2c: /* SHRD */
	case 0x6b:
	case 0x80:
	case 0x83:
	case 0xc0:
	case 0xc1:
		return 1;
	case 0x69:
	case 0x81:
		return full;
	case 0xf6:
		return is_test;
	case 0xf7:
		return is_test ? full : 0;
	default:
		return 0;
	}
}

/* Negative if the map has no rule. */
static int immediate_size(struct encoding encoding, uint8_t opcode, uint8_t modrm)
{
	switch (encoding.map) {
	case 1:
		if (opcode >> 4 == 0x8) /* Knights Corner had branches here */
			return -1;
		return opcode >> 2 == 0x70 >> 2 || opcode == 0xc2 ||
		       (opcode >= 0xc4 && opcode <= 0xc6);
	case 2:
	case 5:
	case 6:
		return 0;
	case 3:
		return 1;
	case 4:
		return encoding.is_vex
			       ? -1
			       : (int)promoted_immediate(opcode, modrm,
							 encoding.has_short_operands ? 2 : 4);
	case 7: /* the number of a model-specific register */
		return opcode == 0xf6 || opcode == 0xf8 ? 4 : -1;
	default:
		return -1;
	}
}

/* From the opcode on. Nothing in these maps branches, and all but VZEROUPPER has a ModRM. */
static unsigned size_by_map(struct encoding encoding, const uint8_t *opcode)
{
	if (encoding.is_vex && encoding.map == 1 && *opcode == 0x77)
		return 1;
	int immediate = immediate_size(encoding, opcode[0], opcode[1]);
	return immediate < 0 ? 0 : 1 + x86_modrm_size(opcode + 1) + immediate;
}

static unsigned with_lead(unsigned lead, unsigned size)
{
	return size ? lead + size : 0;
}

static unsigned vector_size(const uint8_t *at)
{
	if (*at == VEX2)
		return with_lead(2, size_by_map((struct encoding){1, .is_vex = true}, at + 2));
	if (*at == VEX3)
		return with_lead(
			3, size_by_map((struct encoding){at[1] & 31, .is_vex = true}, at + 3));
	bool is_short = (at[2] & 0x83) == 1; /* no W, and the code of the operand-size prefix */
	return with_lead(4, size_by_map((struct encoding){at[1] & 7, false, is_short}, at + 4));
}

static unsigned escaped_size(const uint8_t *at)
{
	if (at[1] == 0x38 || at[1] == 0x3a)
		return 2 + size_by_map((struct encoding){.map = at[1] == 0x38 ? 2 : 3}, at + 2);
	/* New system instructions join two groups. The first four of the second are VMX's branches.
	 */
	bool is_vmx = at[1] == 0x01 && at[2] >> 2 == 0xc0 >> 2;
	return at[1] <= 0x01 && !is_vmx ? 2 + x86_modrm_size(at + 2) : 0;
}

static size_t write_filler(uint8_t *form, size_t length, const char *ending)
{
	size_t size = strlen(ending);
	if (length > X86_LONGEST_INSTRUCTION || length < size)
		return 0;
	memset(form, NULL_PREFIX, length - size);
	for (uint8_t *at = form + length - size; *ending;)
		*at++ = *ending++;
	return length;
}

/* REX2 stands for a REX, and perhaps for the escape after it. */
static size_t rewrite_rex2(uint8_t *form, size_t at)
{
	uint8_t payload = form[at + 1], opcode = form[at + 2], rex = REX | (payload & 15);
	bool is_escaped = payload >> 7;
	/* JMPABS has its target in the code, but Intel PT gives it as for an indirect jump. */
	if (!is_escaped && opcode == 0xa1)
		return payload & 8 ? 0 : write_filler(form, at + 11, "\xff\xe0");
	/* These rows are reserved. So are prefixes, which cannot follow REX2. */
	unsigned rows =
		is_escaped ? 1 << 0x3 | 1 << 0x8 : 1 << 0x4 | 1 << 0x7 | 1 << 0xa | 1 << 0xe;
	if (rows >> (opcode >> 4) & 1 || (!is_escaped && (opcode == ESCAPE || is_prefix(opcode))))
		return 0;
	form[at] = is_escaped ? rex : NULL_PREFIX;
	form[at + 1] = is_escaped ? ESCAPE : rex;
	return X86_LONGEST_INSTRUCTION;
}

static size_t rewrite(uint8_t *form, size_t at)
{
	static const char nop[] = "\x90", iret[] = "\x48\xcf";
	if (form[at] == REX2)
		return rewrite_rex2(form, at);
	if (form[at] == VEX2 || form[at] == VEX3 || form[at] == EVEX)
		return write_filler(form, with_lead(at, vector_size(form + at)), nop);
	/* ERETS and ERETU take the place of SYSRET and IRET. */
	if (at && form[at - 1] >> 1 == 0xf2 >> 1 && !memcmp(form + at, "\x0f\x01\xca", 3))
		return write_filler(form, at + 3, iret);
	if (at && form[at - 1] == 0xf3 && !memcmp(form + at, "\x0f\x01\xec", 3)) /* UIRET */
		return write_filler(form, at + 3, iret);
	at += form[at] >> 4 == REX >> 4;
	return form[at] == ESCAPE ? write_filler(form, with_lead(at, escaped_size(form + at)), nop)
				  : 0;
}

size_t x86_older_form(const uint8_t *bytes, size_t available, uint8_t form[X86_LONGEST_INSTRUCTION])
{
	uint8_t padded[2 * X86_LONGEST_INSTRUCTION] = {0};
	available = MIN(available, X86_LONGEST_INSTRUCTION);
	memcpy(padded, bytes, available);
	size_t prefixes = 0;
	while (is_prefix(padded[prefixes]))
		prefixes++;
	size_t size = rewrite(padded, prefixes);
	memcpy(form, padded, X86_LONGEST_INSTRUCTION);
	return MIN(size,
		   available); /* a form that is cut short decodes no more than the original */
}
