#include "tools/record/program.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <gelf.h>
#include <unistd.h>

#include "core/base/error.h"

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

/* Returns NULL for a static program. */
static char *loader_of(Elf *elf)
{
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

static bool check_loader(const char *path, Elf *elf, const char *sysroot, GError **error)
{
	g_autofree char *loader = loader_of(elf);
	if (!loader || g_file_test(loader, G_FILE_TEST_EXISTS))
		return true;
	g_autofree char *in_sysroot = g_build_filename(sysroot, loader, NULL);
	return g_file_test(in_sysroot, G_FILE_TEST_EXISTS) ||
	       fail(error, ERROR_INPUT,
		    "%s needs the loader %s, which is not under %s. Name the root of its libraries "
		    "with --sysroot, or install libc6-arm64-cross.",
		    path, loader, sysroot);
}

static bool check_program(const char *path, const char *sysroot, GError **error)
{
	g_autoptr(Elf) elf = open_elf(path);
	GElf_Ehdr header;
	if (!gelf_getehdr(elf, &header))
		return fail(error, ERROR_INPUT,
			    "%s is not a readable ELF program. For a script, record an AArch64 "
			    "build of its interpreter.",
			    path);
	if (header.e_machine != EM_AARCH64 || header.e_ident[EI_DATA] != ELFDATA2LSB)
		return fail(error, ERROR_UNSUPPORTED,
			    "%s is not a little-endian AArch64 program, and --emulate runs no "
			    "other kind. Build it with aarch64-linux-gnu-gcc.",
			    path);
	return check_loader(path, elf, sysroot, error);
}

char *program_find(const char *name, const char *sysroot, GError **error)
{
	g_autofree char *path = g_find_program_in_path(name);
	if (!path) {
		g_set_error(error, ERROR_DOMAIN, ERROR_INPUT,
			    "there is no executable file %s%s. Give the program's path, and check "
			    "that it may be executed.",
			    name, strchr(name, '/') ? "" : " on the PATH");
		return NULL;
	}
	return check_program(path, sysroot, error) ? g_steal_pointer(&path) : NULL;
}
