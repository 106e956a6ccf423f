#include "symbolize/elf/mini_debug_info.h"

#include <lzma.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
	MAX_DECODER_MEMORY = 128 << 20 /* twice what `xz -9` asks for */
};

static bool unpack_xz(struct cursor packed, int fd)
{
	lzma_stream stream = LZMA_STREAM_INIT;
	lzma_ret status = lzma_stream_decoder(&stream, MAX_DECODER_MEMORY, 0);
	stream.next_in = packed.at;
	stream.avail_in = packed.left;
	for (uint8_t chunk[1 << 16]; status == LZMA_OK;) {
		stream.next_out = chunk;
		stream.avail_out = sizeof(chunk);
		status = lzma_code(&stream, LZMA_FINISH);
		ssize_t size = stream.next_out - chunk;
		if (!may_unpack(packed.left, stream.total_out) || write(fd, chunk, size) != size)
			status = LZMA_MEM_ERROR;
	}
	lzma_end(&stream);
	return status == LZMA_STREAM_END;
}

struct elf_file *mini_debug_info_open(const char *path, struct cursor packed)
{
	int fd = memfd_create("debugdata", MFD_CLOEXEC);
	if (fd < 0)
		return NULL;
	if (unpack_xz(packed, fd))
		return elf_file_of_descriptor(path, fd, NULL);
	close(fd);
	return NULL;
}
