#include "symbolize/dwarf/dwarf_file.h"

#include "symbolize/elf/relocatable.h"

#include <libdeflate.h>
#include <zstd.h>

enum {
	COMPRESSED_WITH_ZSTD = 2 /* absent from older elf.h */
};

/* libdw would decompress these too. Variables' locations alone are often a third of all DWARF. */
static bool is_unused(const char *name)
{
	static const char *const unused[] = {"debug_loc",     "debug_macro",	"debug_macinfo",
					     "debug_aranges", "debug_pubnames", "debug_pubtypes"};
	for (size_t i = 0; i < G_N_ELEMENTS(unused); i++)
		if (strstr(name, unused[i]))
			return true;
	return false;
}

static bool unpack(unsigned method, const void *packed, size_t packed_size, void *out, size_t size)
{
	if (method == COMPRESSED_WITH_ZSTD)
		return ZSTD_decompress(out, size, packed, packed_size) == size;
	struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
	bool inflated = inflater && method == ELFCOMPRESS_ZLIB &&
			!libdeflate_zlib_decompress(inflater, packed, packed_size, out, size, NULL);
	libdeflate_free_decompressor(inflater);
	return inflated;
}

static bool decompress(struct dwarf_file *file, const struct section *section, GElf_Chdr how,
		       uint64_t file_size)
{
	uint64_t size = how.ch_size;
	Elf_Data *data = section_data(section);
	size_t skip = gelf_fsize(file->elf, ELF_T_CHDR, 1, EV_CURRENT);
	file->unpacked_size += MIN(size, INT64_MAX);
	if (!data || data->d_size < skip || !may_unpack(file_size, file->unpacked_size))
		return false;
	void *buffer = g_try_malloc(size);
	g_ptr_array_add(file->buffers, buffer);
	return buffer &&
	       unpack(how.ch_type, (char *)data->d_buf + skip, data->d_size - skip, buffer, size) &&
	       section_replace(section->handle, cursor_over(buffer, size));
}

static bool prepare_sections(struct dwarf_file *file, uint64_t file_size)
{
	for (struct section section = {0}; section_next(file->elf, &section);) {
		GElf_Chdr compression;
		if (is_unused(section.name)) {
			section.header.sh_type = SHT_NOBITS;
		} else if (g_str_has_prefix(section.name, ".zdebug")) {
			elf_compress_gnu(section.handle, 0, 0);
			continue;
		} else if (gelf_getchdr(section.handle, &compression)) {
			if (!decompress(file, &section, compression, file_size))
				return false;
			section.header.sh_flags &= ~(GElf_Xword)SHF_COMPRESSED;
		} else {
			continue;
		}
		gelf_update_shdr(section.handle, &section.header);
	}
	return true;
}

/* libdw hands out strings without looking for their end. */
static bool strings_end(Elf *elf)
{
	for (struct section section = {0}; section_next(elf, &section);) {
		const char *kind = section_dwarf_name(&section);
		if (!g_str_equal(kind, "debug_str") && !g_str_equal(kind, "debug_str.dwo") &&
		    !g_str_equal(kind, "debug_line_str"))
			continue;
		struct cursor bytes = section_bytes(&section);
		if (bytes.left && bytes.at[bytes.left - 1])
			return false;
	}
	return true;
}

struct dwarf_file *dwarf_file_open_sections(const struct elf_file *source)
{
	if (source->descriptor < 0 || elf_file_was_overwritten(source))
		return NULL;
	struct dwarf_file *file = g_new0(struct dwarf_file, 1);
	file->elf = elf_map_private(source->path, source->descriptor);
	file->buffers = g_ptr_array_new_with_free_func(g_free);
	if (!file->elf || !prepare_sections(file, source->status.st_size) ||
	    !strings_end(file->elf) || !elf_detach(file->elf))
		g_clear_pointer(&file, dwarf_file_free);
	return file;
}

struct dwarf_file *dwarf_file_open(const struct elf_file *source)
{
	struct dwarf_file *file = dwarf_file_open_sections(source);
	if (!file)
		return NULL;
	if (source->header.e_type == ET_REL)
		relocatable_link_dwarf(file->elf);
	file->dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
	file->addresses = section_of_dwarf(file->elf, "debug_addr");
	file->ranges = section_of_dwarf(file->elf, "debug_ranges");
	file->range_lists = section_of_dwarf(file->elf, "debug_rnglists");
	if (!file->dwarf)
		g_clear_pointer(&file, dwarf_file_free);
	return file;
}

void dwarf_file_free(struct dwarf_file *file)
{
	dwarf_end(file->dwarf);
	elf_end(file->elf);
	g_ptr_array_unref(file->buffers);
	g_free(file);
}
