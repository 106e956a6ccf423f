#include "core/host/host.h"

#include "core/base/cursor.h"

#include <link.h>
#include <sys/auxv.h>

static struct cursor take_padded(struct cursor *notes, uint32_t size)
{
	struct cursor part = cursor_part(notes, size);
	cursor_take(notes, -size % 4);
	return part;
}

static struct build_id find_build_id(struct cursor notes)
{
	while (notes.left) {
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

struct build_id running_kernel_id(void)
{
	g_autofree char *notes = NULL;
	gsize size = 0;
	g_file_get_contents("/sys/kernel/notes", &notes, &size, NULL);
	return find_build_id(cursor_over(notes, size));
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
	const char *image = (const char *)getauxval(AT_SYSINFO_EHDR);
	const ElfW(Ehdr) *header = (const void *)image;
	struct build_id id = {0};
	for (size_t i = 0; image && i < header->e_phnum && !id.size; i++) {
		const ElfW(Phdr) *segment = (const ElfW(Phdr) *)(image + header->e_phoff) + i;
		if (segment->p_type == PT_NOTE)
			id = find_build_id(
				cursor_over(image + segment->p_offset, segment->p_filesz));
	}
	return id;
}

char *perf_cache_path(const struct build_id *id, const char *kind)
{
	g_autofree char *hex = build_id_text(id);
	return g_strdup_printf("%s/.debug/.build-id/%.2s/%s/%s", g_get_home_dir(), hex, hex + 2,
			       kind);
}

struct build_id perf_cache_key(const struct build_id *id, uint64_t code_digest)
{
	const uint64_t bytes = GUINT64_TO_BE(code_digest);
	return id->size || !code_digest ? *id
					: build_id_from((const uint8_t *)&bytes, sizeof(bytes));
}
