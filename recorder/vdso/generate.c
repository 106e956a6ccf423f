/* Writes the image to standard output, so that the build needs no AArch64 assembler. */
#include <stddef.h>
#include <stdio.h>

#include "recorder/vdso/image.h"

#define AT(member) offsetof(struct vdso_image, member)
#define SIZE(member) sizeof(((struct vdso_image *)NULL)->member)
#define NAME(member) offsetof(struct vdso_strings, member)

#define SEGMENT(type, flags, start, size) {type, flags, start, start, start, size, size, 4}
#define SECTION(name, type, member) \
	.sh_name = NAME(name), .sh_type = (type), .sh_offset = AT(member), .sh_size = SIZE(member)

static const struct vdso_image image = {
	.header = {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
			       EV_CURRENT},
		   .e_type = ET_DYN,
		   .e_machine = EM_AARCH64,
		   .e_version = EV_CURRENT,
		   .e_phoff = AT(segments),
		   .e_shoff = AT(sections),
		   .e_ehsize = sizeof(Elf64_Ehdr),
		   .e_phentsize = sizeof(Elf64_Phdr),
		   .e_phnum = SIZE(segments) / sizeof(Elf64_Phdr),
		   .e_shentsize = sizeof(Elf64_Shdr),
		   .e_shnum = VDSO_SECTIONS,
		   .e_shstrndx = VDSO_STRINGS},
	.segments = {SEGMENT(PT_LOAD, PF_R | PF_X, 0, AT(symbols)),
		     SEGMENT(PT_NOTE, PF_R, AT(note), SIZE(note))},
	.code = {0xd2801168 /* mov x8, #139 */, 0xd4000001 /* svc #0 */},
	.note = {{SIZE(note.owner), SIZE(note.build_id), NT_GNU_BUILD_ID},
		 "GNU",
		 "trace2prof vdso"},
	.symbols[1] = {.st_name = NAME(function),
		       .st_info = ELF64_ST_INFO(STB_GLOBAL, STT_FUNC),
		       .st_shndx = VDSO_TEXT,
		       .st_value = AT(code),
		       .st_size = SIZE(code)},
	.strings = {"", ".text", ".note.gnu.build-id", ".symtab", ".strtab",
		    "__kernel_rt_sigreturn"},
	.sections[VDSO_TEXT] = {SECTION(text, SHT_PROGBITS, code), .sh_addr = AT(code),
				.sh_flags = SHF_ALLOC | SHF_EXECINSTR, .sh_addralign = 4},
	.sections[VDSO_NOTE] = {SECTION(note, SHT_NOTE, note), .sh_addr = AT(note),
				.sh_flags = SHF_ALLOC, .sh_addralign = 4},
	.sections[VDSO_SYMBOLS] = {SECTION(symbols, SHT_SYMTAB, symbols), .sh_link = VDSO_STRINGS,
				   .sh_info = 1, .sh_entsize = sizeof(Elf64_Sym),
				   .sh_addralign = 8},
	.sections[VDSO_STRINGS] = {SECTION(strings, SHT_STRTAB, strings), .sh_addralign = 1},
};

int main(void)
{
	return !fwrite(&image, sizeof(image), 1, stdout) || fflush(stdout);
}
