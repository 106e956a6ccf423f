#include "recorder/command/program.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <gelf.h>
#include <unistd.h>

#include "core/base/array.h"
#include "core/base/error.h"

enum {
	GUEST_PAGE = 4096
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Elf, elf_end)

static Elf *open_elf(const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return NULL;
	elf_version(EV_CURRENT);
	Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	elf_cntl(elf, ELF_C_FDDONE);
	close(fd);
	return elf;
}

struct build_id file_build_id(const char *path)
{
	g_autoptr(Elf) elf = open_elf(path);
	const void *bytes;
	ssize_t size = elf ? dwelf_elf_gnu_build_id(elf, &bytes) : 0;
	return size > 0 ? build_id_from(bytes, size) : (struct build_id){0};
}

static GArray *code_segments_of(Elf *elf)
{
	GArray *segments = ARRAY_OF(GElf_Phdr);
	GElf_Phdr segment;
	for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD && segment.p_flags & PF_X)
			g_array_append_val(segments, segment);
	return segments;
}

uint64_t file_code_digest(const char *path)
{
	g_autoptr(Elf) elf = open_elf(path);
	GElf_Ehdr header;
	if (!gelf_getehdr(elf, &header))
		return 0;
	size_t size = 0;
	const uint8_t *bytes = (const uint8_t *)elf_rawfile(elf, &size);
	g_autoptr(GArray) segments = code_segments_of(elf);
	return digest_of_code(bytes, size, &header, segments);
}

struct perf_mapping executable_part(struct perf_mapping mapping)
{
	g_autoptr(Elf) elf = open_elf(mapping.path);
	uint64_t first = UINT64_MAX, end = 0;
	g_autoptr(GArray) segments = code_segments_of(elf);
	ARRAY_FOREACH(const GElf_Phdr, segment, segments) {
		first = MIN(first, segment->p_offset);
		end = MAX(end, segment->p_offset + segment->p_filesz);
	}
	first = MAX(first / GUEST_PAGE * GUEST_PAGE, mapping.offset);
	end = MIN((end + GUEST_PAGE - 1) / GUEST_PAGE * GUEST_PAGE, mapping.offset + mapping.size);
	if (first < end) {
		mapping.start += first - mapping.offset;
		mapping.size = end - first;
		mapping.offset = first;
	}
	return mapping;
}

char *program_loader(const char *path)
{
	g_autoptr(Elf) elf = open_elf(path);
	GElf_Phdr segment;
	for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
		if (segment.p_type != PT_INTERP)
			continue;
		const Elf_Data *name =
			elf_getdata_rawchunk(elf, segment.p_offset, segment.p_filesz, ELF_T_BYTE);
		return name ? g_strndup(name->d_buf, name->d_size) : NULL;
	}
	return NULL;
}

/* Such a program imports or exports the function that starts its sanitizer. */
bool program_has_shadow_memory(const char *path)
{
	static const char *const starters[] = {"__asan_init", "__msan_init", "__tsan_init", NULL};
	g_autoptr(Elf) elf = open_elf(path);
	GElf_Shdr header;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (!gelf_getshdr(section, &header) || header.sh_type != SHT_DYNSYM)
			continue;
		Elf_Data *symbols = elf_getdata(section, NULL);
		GElf_Sym symbol;
		for (int i = 0; gelf_getsym(symbols, i, &symbol); i++)
			if ((symbol.st_shndx || GELF_ST_BIND(symbol.st_info) != STB_WEAK) &&
			    g_strv_contains(starters,
					    elf_strptr(elf, header.sh_link, symbol.st_name) ?: ""))
				return true;
	}
	return false;
}

/* All zeros if it is no ELF file. */
static GElf_Ehdr header_of(const char *path)
{
	g_autoptr(Elf) elf = open_elf(path);
	GElf_Ehdr header;
	return gelf_getehdr(elf, &header) ? header : (GElf_Ehdr){0};
}

bool file_is_program(const char *path)
{
	uint16_t type = header_of(path).e_type;
	return type == ET_EXEC || type == ET_DYN;
}

const struct architecture *program_architecture(const char *path)
{
	const GElf_Ehdr header = header_of(path);
	return header.e_ident[EI_CLASS] == ELFCLASS64 && header.e_ident[EI_DATA] == ELFDATA2LSB
		       ? architecture_of_machine(header.e_machine)
		       : NULL;
}

char *program_path(const char *name, GError **error)
{
	char *path = g_find_program_in_path(name);
	if (!path)
		g_set_error(error, ERROR_DOMAIN, ERROR_INPUT,
			    "there is no executable file %s%s; give the program's path, and check "
			    "that it may be executed",
			    name, strchr(name, '/') ? "" : " on the PATH");
	return path;
}

/* A 32-bit program counts as one for the 64-bit CPUs that run it. EM_NONE if it is no ELF file. */
static uint16_t cpu_family_of(const char *path)
{
	uint16_t machine = header_of(path).e_machine;
	if (machine == EM_386)
		return EM_X86_64;
	return machine == EM_ARM ? EM_AARCH64 : machine;
}

bool program_is_foreign(const char *name)
{
	g_autofree char *path = program_path(name, NULL);
	uint16_t family = path ? cpu_family_of(path) : EM_NONE;
	return family != EM_NONE && family != cpu_family_of("/proc/self/exe");
}
