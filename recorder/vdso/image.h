/*
 * On AArch64 a signal handler returns to two instructions in the kernel's vDSO. Before 8.2, QEMU
 * keeps them in anonymous memory, where no decoder finds code, so recordings name this ELF file in
 * their place.
 */
#pragma once

#include <elf.h>

enum vdso_section {
	VDSO_NO_SECTION,
	VDSO_TEXT,
	VDSO_NOTE,
	VDSO_SYMBOLS,
	VDSO_STRINGS,
	VDSO_SECTIONS,
};

struct vdso_image {
	Elf64_Ehdr header;
	Elf64_Phdr segments[2];
	uint32_t code[2];
	struct vdso_note {
		Elf64_Nhdr header;
		char owner[4], build_id[16];
	} note;
	Elf64_Sym symbols[2];
	struct vdso_strings {
		char none[1], text[6], note[19], symbols[8], strings[8], function[22];
	} strings;
	Elf64_Shdr sections[VDSO_SECTIONS];
};
