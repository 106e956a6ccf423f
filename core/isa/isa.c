#include "core/isa/isa.h"

#include "core/base/cursor.h"

static unsigned t32_length(const uint8_t *bytes, size_t available)
{
	/* The top five bits 11101, 11110 and 11111 begin a 32-bit instruction. */
	return available >= 2 && bytes[1] >> 3 < 0x1d ? 2 : 4;
}

struct instruction isa_decode(enum isa isa, const uint8_t *bytes, size_t available)
{
	if (isa_is_x86(isa))
		return x86_decode(isa, bytes, available);
	unsigned length = isa == ISA_T32 ? t32_length(bytes, available) : 4;
	if (length > available)
		return (struct instruction){0};
	return isa == ISA_A64 ? a64_decode(load_u32(bytes))
			      : (struct instruction){.length = length};
}
