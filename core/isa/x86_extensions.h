/*
 * x86-64 instructions that are newer than Zydis or libipt may be. Their lengths follow from the
 * rules of VEX, EVEX, REX2 and the opcode maps, so most of those that are yet to come do too.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
	X86_LONGEST_INSTRUCTION = 15
};

/* With the SIB byte and the displacement. */
static inline unsigned x86_modrm_size(const uint8_t *modrm)
{
	unsigned mode = *modrm >> 6, has_sib = mode != 3 && (*modrm & 7) == 4;
	unsigned has_no_base = !mode && (modrm[has_sib] & 7) == 5;
	return 1 + has_sib + (mode == 1 ? 1 : mode == 2 || has_no_base ? 4 : 0);
}

/*
 * Writes an instruction that every decoder knows, with the length and the flow of the one at
 * `bytes`. Returns how many bytes of `form` may be read, or 0 if no rule applies.
 */
size_t x86_older_form(const uint8_t *bytes, size_t available,
		      uint8_t form[X86_LONGEST_INSTRUCTION]);
