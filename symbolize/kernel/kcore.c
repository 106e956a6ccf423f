#include "symbolize/kernel/kcore.h"

#include "core/base/error.h"
#include "symbolize/elf/files.h"

#include <gelf.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* perf's copy starts at _stext, which on AArch64 lies some way in, so `out` may keep a gap. */
static bool copy_segment(int fd, const GElf_Phdr *segment, uint64_t start, uint64_t size,
			 GByteArray *out)
{
	uint64_t first = MAX(start, segment->p_vaddr);
	uint64_t skipped = first - segment->p_vaddr, at = first - start;
	if (segment->p_type != PT_LOAD || skipped >= segment->p_filesz || at >= size)
		return true;
	uint64_t count = MIN(segment->p_filesz - skipped, size - at);
	uint64_t offset = segment->p_offset + skipped;
	struct stat status;
	if (fstat(fd, &status) || offset > (uint64_t)status.st_size ||
	    count > status.st_size - offset)
		return false;
	size_t before = out->len;
	g_byte_array_set_size(out, MAX(before, at + count));
	if (at > before)
		memset(out->data + before, 0, at - before);
	return pread(fd, out->data + at, count, offset) == (ssize_t)count;
}

GBytes *kcore_read(const char *path, uint64_t start, uint64_t size, GError **error)
{
	int fd;
	if (!open_regular_file(path, &fd, error))
		return NULL;
	elf_version(EV_CURRENT);
	Elf *elf = elf_begin(fd, ELF_C_READ, NULL); /* /proc/kcore cannot be mapped */
	g_autoptr(GByteArray) bytes = g_byte_array_new();
	GElf_Phdr segment;
	bool is_whole = gelf_getphdr(elf, 0, &segment);
	for (int i = 0; is_whole && gelf_getphdr(elf, i, &segment); i++)
		is_whole = copy_segment(fd, &segment, start, size, bytes);
	elf_end(elf);
	close(fd);
	if (!is_whole)
		(void)fail(error, ERROR_INPUT, "%s is damaged or cut short", path);
	return is_whole && bytes->len ? g_byte_array_free_to_bytes(g_steal_pointer(&bytes)) : NULL;
}
