#include "symbolize/running.h"

#include "core/base/cursor.h"
#include "symbolize/elf_file.h"

#include <link.h>
#include <sys/auxv.h>

static struct cursor take_padded(struct cursor *notes, uint32_t size)
{
	struct cursor part = cursor_part(notes, size);
	cursor_take(notes, -size % 4);
	return part;
}

struct build_id running_kernel_id(void)
{
	g_autofree char *contents = NULL;
	gsize size = 0;
	g_file_get_contents("/sys/kernel/notes", &contents, &size, NULL);
	for (struct cursor notes = cursor_over(contents, size); notes.left;) {
		uint32_t name_size = cursor_u32(&notes), id_size = cursor_u32(&notes);
		uint32_t type = cursor_u32(&notes);
		struct cursor name = take_padded(&notes, name_size),
			      id = take_padded(&notes, id_size);
		if (type == NT_GNU_BUILD_ID && id.left &&
		    g_str_equal(cursor_string(&name), ELF_NOTE_GNU))
			return build_id_from(id.at, id.left);
	}
	return (struct build_id){0};
}

GBytes *running_vdso(void)
{
	const ElfW(Ehdr) *header = (const void *)getauxval(AT_SYSINFO_EHDR);
	/* The section headers come last. */
	return header ? g_bytes_new_static(header,
					   header->e_shoff + header->e_shnum * header->e_shentsize)
		      : NULL;
}

struct build_id running_vdso_id(void)
{
	g_autoptr(GBytes) image = running_vdso();
	g_autoptr(ElfFile) file = image ? elf_file_of_image("[vdso]", image, NULL) : NULL;
	return file ? file->build_id : (struct build_id){0};
}
