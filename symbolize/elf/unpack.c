#include "symbolize/elf/unpack.h"

#include <elfutils/libdwelf.h>
#include <glib.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zstd.h>

enum {
	MAX_UNPACKED_SIZE = INT32_MAX
};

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
	for (size_t size = 0; unfinished && size < MAX_UNPACKED_SIZE;) {
		ZSTD_outBuffer out = {chunk, sizeof(chunk), 0};
		unfinished = ZSTD_decompressStream(stream, &out, &in);
		if (!out.pos || write(unpacked, chunk, out.pos) != (ssize_t)out.pos)
			break;
		size += out.pos;
	}
	ZSTD_freeDStream(stream);
	Elf *elf = unfinished ? NULL : elf_begin(unpacked, ELF_C_READ_MMAP_PRIVATE, NULL);
	elf_detach(elf);
	close(unpacked);
	return elf;
}

Elf *unpack_elf(const char *path, int fd)
{
	elf_version(EV_CURRENT);
	lseek(fd, 0, SEEK_SET);		    /* zlib reads on from where an earlier call left off */
	if (g_str_has_suffix(path, ".zst")) /* which Debian's libdw was built without */
		return unpack_zstd(fd);
	if (g_str_has_suffix(path, ".gz") || g_str_has_suffix(path, ".xz"))
		return dwelf_elf_begin(fd);
	return elf_begin(fd, ELF_C_READ_MMAP_PRIVATE, NULL);
}
