#include "symbolize/locate/local_files.h"

#include "symbolize/elf/elf_file.h"
#include "symbolize/elf/files.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/sysmacros.h>
#include <unistd.h>

GHashTable *local_files_new(void)
{
	return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
}

static struct inode inode_of(int fd, const struct stat *status)
{
	/* File systems write an int, though the request is declared for a long. */
	unsigned generation[2] = {0};
	ioctl(fd, FS_IOC_GETVERSION, generation);
	return (struct inode){major(status->st_dev), minor(status->st_dev), status->st_ino,
			      generation[0]};
}

static struct build_id build_id_in(int fd)
{
	elf_version(EV_CURRENT);
	Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
	const void *bytes;
	ssize_t size = elf ? dwelf_elf_gnu_build_id(elf, &bytes) : 0;
	struct build_id id = size > 0 ? build_id_from(bytes, size) : (struct build_id){0};
	elf_end(elf);
	return id;
}

const struct local_file *local_file_at(GHashTable *files, const char *path)
{
	static const struct local_file absent;
	struct local_file *file;
	if (g_hash_table_lookup_extended(files, path, NULL, (void **)&file))
		return file ?: &absent;
	int fd = g_file_test(path, G_FILE_TEST_IS_REGULAR) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
	file = fd < 0 ? NULL : g_new0(struct local_file, 1);
	if (file) {
		file->exists = !fstat(fd, &file->status);
		file->inode = inode_of(fd, &file->status);
		file->id = build_id_in(fd);
		close(fd);
	}
	g_hash_table_insert(files, g_strdup(path), file);
	return file ?: &absent;
}

uint64_t local_file_code_digest(GHashTable *files, const char *path)
{
	if (!local_file_at(files, path)->exists)
		return 0;
	struct local_file *file = g_hash_table_lookup(files, path);
	g_autoptr(ElfFile) elf = file->code_digest ? NULL : elf_file_open(path, NULL);
	if (elf)
		file->code_digest = elf_file_code_digest(elf);
	return file->code_digest;
}

bool local_file_has_changed(GHashTable *files, const char *path, const struct stat *opened)
{
	return g_hash_table_contains(files, path) &&
	       !is_same_version(&local_file_at(files, path)->status, opened);
}
