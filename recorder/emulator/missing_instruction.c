#include "recorder/emulator/missing_instruction.h"

#include <Zydis/Zydis.h>
#include <elf.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "core/base/cursor.h"
#include "core/isa/isa.h"

enum {
	GUEST_PAGE = 4096,
};

/* Each of these returns a new name, or NULL for a trap or an instruction that is surely known. */

static char *name_x86(const uint8_t *bytes, size_t size, uint64_t left_in_page)
{
	ZydisDecoder decoder;
	ZydisDecodedInstruction decoded;
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	if (ZYAN_FAILED(ZydisDecoderDecodeInstruction(&decoder, NULL, bytes, size, &decoded)) ||
	    decoded.attributes & ZYDIS_ATTRIB_IS_PRIVILEGED)
		return NULL;
	switch (decoded.meta.isa_ext) {
	case ZYDIS_ISA_EXT_BASE:
	case ZYDIS_ISA_EXT_LONGMODE:
	case ZYDIS_ISA_EXT_PAUSE:
	case ZYDIS_ISA_EXT_SSE:
	case ZYDIS_ISA_EXT_SSE2:
	case ZYDIS_ISA_EXT_X87:
	case ZYDIS_ISA_EXT_XSAVE:
		return NULL;
	default:
		break;
	}
	/* A block also ends where the next instruction would leave the page. */
	if (left_in_page < decoded.length + (unsigned)ZYDIS_MAX_INSTRUCTION_LENGTH &&
	    decoded.encoding != ZYDIS_INSTRUCTION_ENCODING_EVEX)
		return NULL;
	return g_strdup_printf("%s (%s)", ZydisMnemonicGetString(decoded.mnemonic),
			       ZydisISASetGetString(decoded.meta.isa_set));
}

static char *name_a64(uint32_t opcode, uint64_t left_in_page)
{
	unsigned group = opcode >> 25 & 0xf;
	bool is_unallocated = (!group && !(opcode >> 31)) || group == 1 || group == 3 || !~opcode;
	bool is_branch_trap_or_system = group >> 1 == 5;
	if (is_unallocated || is_branch_trap_or_system || left_in_page == sizeof(opcode))
		return NULL;
	return g_strdup_printf("%#010x", opcode);
}

char *explain_missing_instruction(const struct architecture *architecture,
				  const struct perf_mapping *mapping, uint64_t address)
{
	int fd = open(mapping->path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return NULL;
	uint8_t bytes[ZYDIS_MAX_INSTRUCTION_LENGTH] = {0};
	uint64_t offset = address - mapping->start + mapping->offset;
	ssize_t size = pread(fd, bytes, sizeof(bytes), offset);
	close(fd);

	bool is_x86 = architecture->elf_machine == EM_X86_64;
	uint64_t left_in_page = GUEST_PAGE - address % GUEST_PAGE;
	g_autofree char *name = is_x86 ? name_x86(bytes, MAX(size, 0), left_in_page)
				       : name_a64(load_u32(bytes), left_in_page);
	if (!name)
		return NULL;
	return g_strdup_printf("a process got SIGILL at the instruction %s, at offset %#" PRIx64
			       " of %s, which this QEMU lacks; build with -march=%s in place of "
			       "-march=native or a newer CPU, or record without QEMU",
			       name, offset, mapping->path, is_x86 ? "x86-64-v3" : "armv8.5-a");
}
