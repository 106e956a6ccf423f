#include "recorder/vdso/qemu_vdso.h"

#include <elfutils/libdwelf.h>

#include "recorder/command/build_id_cache.h"

enum {
	LARGEST_IMAGE = 1 << 16
};

/* The copy in memory will not do, as it is relocated and has no sections. Returns a new buffer. */
static char *find_image(GMappedFile *file, size_t *size)
{
	const char *at = g_mapped_file_get_contents(file);
	const char *end = at + g_mapped_file_get_length(file);
	Elf64_Ehdr header;
	while (at < end && (at = memmem(at + 1, end - at - 1, ELFMAG, SELFMAG)) &&
	       (size_t)(end - at) >= sizeof(header)) {
		memcpy(&header, at, sizeof(header));
		*size = header.e_shoff + header.e_shnum * sizeof(Elf64_Shdr);
		if (header.e_ident[EI_CLASS] == ELFCLASS64 && header.e_type == ET_DYN &&
		    header.e_phoff == sizeof(header) && header.e_shoff >= sizeof(header) &&
		    header.e_shoff < LARGEST_IMAGE && *size <= (size_t)(end - at))
			return g_memdup2(at, *size);
	}
	return NULL;
}

/* On AArch64 its notes claim an alignment of 8, which would make libelf miss the build id. */
static void correct_notes(char *image, size_t size)
{
	const Elf64_Ehdr *header = (const void *)image;
	Elf64_Shdr *sections = (void *)(image + header->e_shoff);
	for (size_t i = 0; i < header->e_shnum; i++)
		if (sections[i].sh_type == SHT_NOTE)
			sections[i].sh_addralign = 4;
	Elf64_Phdr *segments = (void *)(header + 1);
	for (size_t i = 0; i < header->e_phnum && (char *)&segments[i + 1] <= image + size; i++)
		if (segments[i].p_type == PT_NOTE)
			segments[i].p_align = 4;
}

struct build_id qemu_vdso_keep(const char *qemu_path)
{
	g_autoptr(GMappedFile) file = g_mapped_file_new(qemu_path, false, NULL);
	size_t size = 0;
	g_autofree char *image = file ? find_image(file, &size) : NULL;
	if (!image)
		return (struct build_id){0};
	correct_notes(image, size);
	elf_version(EV_CURRENT);
	Elf *elf = elf_memory(image, size);
	const void *bytes;
	ssize_t id_size = dwelf_elf_gnu_build_id(elf, &bytes);
	struct build_id id = id_size > 0 ? build_id_from(bytes, id_size) : (struct build_id){0};
	elf_end(elf);
	if (id.size)
		build_id_cache_add_image(&id, image, size);
	return id;
}
