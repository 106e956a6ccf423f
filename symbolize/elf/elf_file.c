#include "symbolize/elf/elf_file.h"

#include "core/base/array.h"
#include "core/base/error.h"
#include "symbolize/elf/files.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zstd.h>

enum {
	SECTION_GAP = 0x1000
};

bool may_unpack(uint64_t file_size, uint64_t unpacked_size)
{
	if (unpacked_size <= (32 << 20) + 256 * file_size)
		return true;
	errno = EFBIG;
	return false;
}

static Elf *unpack_zstd(int fd)
{
	g_autoptr(GMappedFile) packed = g_mapped_file_new_from_fd(fd, false, NULL);
	if (!packed)
		return NULL;
	ZSTD_inBuffer in = {g_mapped_file_get_contents(packed), g_mapped_file_get_length(packed),
			    0};
	ZSTD_DStream *stream = ZSTD_createDStream();
	int unpacked = memfd_create("elf", MFD_CLOEXEC);
	char chunk[1 << 16];
	size_t unfinished = 1;
	bool is_written = stream;
	for (size_t size = 0; is_written && unfinished;) {
		ZSTD_outBuffer out = {chunk, sizeof(chunk), 0};
		unfinished = ZSTD_decompressStream(stream, &out, &in);
		size += out.pos;
		is_written = may_unpack(in.size, size) &&
			     write(unpacked, chunk, out.pos) == (ssize_t)out.pos;
		if (!out.pos)
			break;
	}
	ZSTD_freeDStream(stream);
	Elf *elf = unfinished || !is_written ? NULL
					     : elf_begin(unpacked, ELF_C_READ_MMAP_PRIVATE, NULL);
	elf_detach(elf);
	close(unpacked);
	return elf;
}

/*
 * A stripped object and its debug file get the same addresses. None is 0, which in DWARF means
 * discarded code, and a gap keeps the end of one section from being the start of the next.
 */
static void assign_section_addresses(Elf *elf)
{
	uint64_t address = SECTION_GAP;
	for (struct section section = {0}; section_next(elf, &section);) {
		if (!section_is_code(&section))
			continue;
		section.header.sh_addr = address;
		gelf_update_shdr(section.handle, &section.header);
		address += (section.header.sh_size / SECTION_GAP + 2) * SECTION_GAP;
	}
}

Elf *elf_map_private(const char *path, int fd)
{
	elf_version(EV_CURRENT);
	errno = 0;
	lseek(fd, 0, SEEK_SET); /* libdw decompresses from where an earlier call left off */
	Elf *elf = g_str_has_suffix(path, ".zst") ? unpack_zstd(fd) /* not in Debian's libdw */
		   : g_str_has_suffix(path, ".gz") || g_str_has_suffix(path, ".xz")
			   ? dwelf_elf_begin(fd)
			   : elf_begin(fd, ELF_C_READ_MMAP_PRIVATE, NULL);
	GElf_Ehdr header;
	if (gelf_getehdr(elf, &header) && header.e_type == ET_REL)
		assign_section_addresses(elf);
	return elf;
}

bool elf_detach(Elf *elf)
{
	bool is_in_memory = elf_rawfile(elf, &(size_t){0});
	elf_cntl(elf, ELF_C_FDDONE);
	return is_in_memory;
}

static void read_code_segments(struct elf_file *file)
{
	GElf_Phdr segment;
	for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X))
			g_array_append_val(file->code_segments, segment);
}

static bool code_was_removed(const struct elf_file *file)
{
	for (struct section section = {0}; section_next(file->elf, &section);)
		if (section.header.sh_type == SHT_NOBITS && g_str_equal(section.name, ".text"))
			return true;
	return false;
}

static const char *find_defect(const struct elf_file *file)
{
	if (code_was_removed(file))
		return "holds only debug information, not code";
	ARRAY_FOREACH(GElf_Phdr, segment, file->code_segments)
		if (segment->p_offset > file->size ||
		    segment->p_filesz > file->size - segment->p_offset)
			return "is cut short";
	size_t sections = 0;
	if (file->header.e_type == ET_REL)
		return elf_getshdrnum(file->elf, &sections) || !sections ? "is cut short" : NULL;
	return file->code_segments->len ? NULL : "has no executable segment";
}

/* With many headers for the same bytes, what is read from a file would grow with its square. */
static bool repeats_sections(Elf *elf)
{
	size_t size = 0, total = 0;
	elf_rawfile(elf, &size);
	for (struct section section = {0}; section_next(elf, &section);)
		if (section.header.sh_type != SHT_NOBITS && section.header.sh_size <= size)
			total += section.header.sh_size;
	return total > 4 * size;
}

/* Takes `elf`, which may be NULL. */
static struct elf_file *elf_file_new(const char *path, Elf *elf, GError **error)
{
	GElf_Ehdr header;
	const char *problem = NULL;
	if (!gelf_getehdr(elf, &header) || !elf_detach(elf))
		problem = errno == ENOMEM  ? TOO_LARGE_FOR_MEMORY
			  : errno == EFBIG ? "unpacks to more than 256 times its size"
					   : "is not an ELF file";
	else if (repeats_sections(elf))
		problem = "is damaged, as its sections overlap";
	if (problem) {
		elf_end(elf);
		(void)fail(error, ERROR_INPUT, "%s %s", path, problem);
		return NULL;
	}
	struct elf_file *file = g_rc_box_new(struct elf_file);
	*file = (struct elf_file){g_strdup(path), elf, .header = header,
				  .code_segments = ARRAY_OF(GElf_Phdr), .descriptor = -1};
	const void *id;
	ssize_t id_size = dwelf_elf_gnu_build_id(elf, &id);
	if (id_size > 0)
		file->build_id = build_id_from(id, id_size);
	file->bytes = (const uint8_t *)elf_rawfile(elf, &file->size);
	read_code_segments(file);
	file->defect = find_defect(file);
	return file;
}

static bool has_debug_sections(const struct elf_file *file)
{
	for (struct section section = {0}; section_next(file->elf, &section);)
		if (g_str_has_prefix(section_dwarf_name(&section), "debug_"))
			return true;
	return false;
}

struct elf_file *elf_file_open(const char *path, GError **error)
{
	int fd;
	return open_regular_file(path, &fd, error) ? elf_file_of_descriptor(path, fd, error) : NULL;
}

struct elf_file *elf_file_of_descriptor(const char *path, int fd, GError **error)
{
	struct stat status = {0};
	fstat(fd, &status);
	struct elf_file *file = elf_file_new(path, elf_map_private(path, fd), error);
	if (file)
		file->status = status;
	if (file && has_debug_sections(file))
		file->descriptor = fd;
	else
		close(fd);
	return file;
}

struct elf_file *elf_file_of_image(const char *path, GBytes *image, GError **error)
{
	size_t size = g_bytes_get_size(image);
	g_autofree char *copy = g_memdup2(g_bytes_get_data(image, NULL), size); /* libelf writes */
	elf_version(EV_CURRENT);
	struct elf_file *file = elf_file_new(path, elf_memory(copy, size), error);
	if (file)
		file->image = g_steal_pointer(&copy);
	return file;
}

static void elf_file_clear(void *pointer)
{
	struct elf_file *file = pointer;
	g_array_unref(file->code_segments);
	elf_end(file->elf);
	if (file->descriptor >= 0)
		close(file->descriptor);
	g_free(file->image);
	g_free(file->path);
}

void elf_file_unref(struct elf_file *file)
{
	g_rc_box_release_full(file, elf_file_clear);
}

struct cursor elf_file_section(const struct elf_file *file, const char *name)
{
	for (struct section section = {0}; section_next(file->elf, &section);)
		if (g_str_equal(section.name, name) && section_data(&section))
			return section_bytes(&section);
	return cursor_over(NULL, 0);
}

bool elf_file_isa(const struct elf_file *file, enum isa *isa)
{
	switch (file->header.e_machine) {
	case EM_AARCH64:
		*isa = ISA_A64;
		return true;
	case EM_ARM:
		*isa = file->header.e_entry & 1 ? ISA_T32 : ISA_A32;
		return true;
	case EM_X86_64:
		*isa = ISA_X86_64;
		return true;
	case EM_386:
		*isa = ISA_X86_32;
		return true;
	default:
		return false;
	}
}

bool elf_file_has_dwarf(const struct elf_file *file)
{
	return elf_file_section(file, ".debug_info").left ||
	       elf_file_section(file, ".zdebug_info").left;
}

const char *elf_file_list_needed(const struct elf_file *file, GPtrArray *needed)
{
	struct section section = {0};
	while (section.header.sh_type != SHT_DYNAMIC)
		if (!section_next(file->elf, &section))
			return NULL;
	const char *own_name = NULL;
	GElf_Dyn entry;
	for (int i = 0; gelf_getdyn(section_data(&section), i, &entry) && entry.d_tag; i++) {
		const char *name = elf_strptr(file->elf, section.header.sh_link, entry.d_un.d_val);
		if (entry.d_tag == DT_SONAME)
			own_name = name;
		else if (entry.d_tag == DT_NEEDED && name && needed)
			g_ptr_array_add(needed, (void *)name);
	}
	return own_name;
}

bool elf_file_was_overwritten(const struct elf_file *file)
{
	struct stat now;
	return !(file->descriptor >= 0 ? fstat(file->descriptor, &now) : stat(file->path, &now)) &&
	       is_same_file(&now, &file->status) && !is_same_version(&now, &file->status);
}

uint64_t elf_file_code_digest(const struct elf_file *file)
{
	return digest_of_code(file->bytes, file->size, &file->header, file->code_segments);
}

bool elf_file_address(const struct elf_file *file, uint64_t offset, uint64_t *address)
{
	ARRAY_FOREACH(GElf_Phdr, segment, file->code_segments) {
		if (offset - segment->p_offset < segment->p_filesz) {
			*address = offset - segment->p_offset + segment->p_vaddr;
			return true;
		}
	}
	return false;
}

bool elf_file_offset(const struct elf_file *file, uint64_t address, uint64_t *offset)
{
	ARRAY_FOREACH(GElf_Phdr, segment, file->code_segments) {
		if (address - segment->p_vaddr < segment->p_filesz) {
			*offset = address - segment->p_vaddr + segment->p_offset;
			return true;
		}
	}
	return false;
}

static bool describe_section(Elf *elf, Elf_Scn *handle, struct section *section)
{
	section->handle = handle;
	size_t names;
	if (!gelf_getshdr(section->handle, &section->header) || elf_getshdrstrndx(elf, &names))
		return false;
	section->name = elf_strptr(elf, names, section->header.sh_name) ?: "";
	return true;
}

bool section_next(Elf *elf, struct section *section)
{
	return describe_section(elf, elf_nextscn(elf, section->handle), section);
}

bool section_at(Elf *elf, size_t index, struct section *section)
{
	return describe_section(elf, elf_getscn(elf, index), section);
}

Elf_Data *section_data(const struct section *section)
{
	Elf_Data *data = elf_getdata(section->handle, NULL);
	return data && data->d_buf ? data : NULL;
}

struct cursor section_bytes(const struct section *section)
{
	Elf_Data *data = section_data(section);
	return data ? cursor_over(data->d_buf, data->d_size) : cursor_over(NULL, 0);
}

bool section_replace(Elf_Scn *section, struct cursor bytes)
{
	/* Which of the two libdw reads depends on its version. */
	Elf_Data *views[] = {elf_rawdata(section, NULL), NULL};
	views[1] = elf_getdata(section, NULL);
	for (size_t i = 0; i < G_N_ELEMENTS(views); i++) {
		if (!views[i])
			return false;
		views[i]->d_buf = (void *)bytes.at;
		views[i]->d_size = bytes.left;
		views[i]->d_type = ELF_T_BYTE;
	}
	return true;
}

struct cursor section_of_dwarf(Elf *elf, const char *kind)
{
	struct cursor bytes = {0};
	for (struct section section = {0}; section_next(elf, &section);)
		if (g_str_equal(section_dwarf_name(&section), kind))
			bytes = section_bytes(&section);
	return bytes;
}
