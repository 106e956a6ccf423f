#include "symbolize/elf/files.h"

#include "core/base/cursor.h"
#include "core/base/error.h"
#include "core/base/text.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#define SEPARATOR "!/"

enum {
	END_MAGIC = 0x06054b50,
	END_SIZE = 22, /* and then a comment */
	END_DIRECTORY_AT = 16,
	ENTRY_MAGIC = 0x02014b50,
	LOCAL_NAME_SIZE_AT = 26,
	METHOD_STORED = 0,
};

struct zip_member {
	struct cursor name, bytes;
	bool is_stored;
};

static struct cursor bytes_from(GMappedFile *archive, uint64_t offset)
{
	struct cursor rest =
		cursor_over(g_mapped_file_get_contents(archive), g_mapped_file_get_length(archive));
	cursor_take(&rest, offset);
	return rest;
}

/* Empty unless this is a zip file. */
static struct cursor directory_of(GMappedFile *archive)
{
	struct cursor all = bytes_from(archive, 0);
	for (size_t back = END_SIZE; back <= MIN(all.left, END_SIZE + UINT16_MAX); back++) {
		const uint8_t *end = all.at + all.left - back;
		if (load_u32(end) == END_MAGIC)
			return bytes_from(archive, load_u32(end + END_DIRECTORY_AT));
	}
	return cursor_over(NULL, 0);
}

/* Alignment pads the header before the bytes, so its size differs from the directory's. */
static struct cursor bytes_after_header(GMappedFile *archive, uint64_t header, uint64_t size)
{
	struct cursor rest = bytes_from(archive, header + LOCAL_NAME_SIZE_AT);
	size_t name_size = cursor_u16(&rest), extra_size = cursor_u16(&rest);
	cursor_take(&rest, name_size + extra_size);
	return cursor_part(&rest, size);
}

static bool next_member(GMappedFile *archive, struct cursor *directory, struct zip_member *member)
{
	if (cursor_u32(directory) != ENTRY_MAGIC)
		return false;
	cursor_take(directory, 6); /* versions, flags */
	member->is_stored = cursor_u16(directory) == METHOD_STORED;
	cursor_take(directory, 8); /* time, checksum */
	uint32_t size = cursor_u32(directory);
	cursor_u32(directory); /* its size when unpacked */
	size_t name_size = cursor_u16(directory), extra_size = cursor_u16(directory);
	size_t comment_size = cursor_u16(directory);
	cursor_take(directory, 8); /* disk, attributes */
	member->bytes = bytes_after_header(archive, cursor_u32(directory), size);
	member->name = cursor_part(directory, name_size);
	cursor_take(directory, extra_size + comment_size);
	return !directory->overrun;
}

static GMappedFile *archive_open(const char *path)
{
	return g_file_test(path, G_FILE_TEST_IS_REGULAR) ? g_mapped_file_new(path, false, NULL)
							 : NULL;
}

/* Whether `path` names a member of an archive that exists. */
static bool apk_is_member(const char *path)
{
	const char *separator = strstr(path, SEPARATOR);
	g_autofree char *archive = separator ? g_strndup(path, separator - path) : NULL;
	return archive && g_file_test(archive, G_FILE_TEST_IS_REGULAR) &&
	       !g_file_test(path, G_FILE_TEST_EXISTS);
}

/* Readers of ELF and DWARF want a descriptor whose file begins with the ELF header. */
static bool open_copy(const char *path, const struct zip_member *member, int *fd, GError **error)
{
	if (!member->is_stored)
		return fail(error, ERROR_INPUT,
			    "%s is compressed, so it did not run from that archive", path);
	*fd = memfd_create("library", MFD_CLOEXEC);
	if (*fd >= 0 &&
	    write(*fd, member->bytes.at, member->bytes.left) == (ssize_t)member->bytes.left)
		return true;
	int cause = errno;
	if (*fd >= 0)
		close(*fd);
	return fail(error, ERROR_INPUT, "%s cannot be read (%s)", path, g_strerror(cause));
}

static bool apk_open_member(const char *path, int *fd, GError **error)
{
	g_auto(GStrv) parts = g_strsplit(path, SEPARATOR, 2);
	g_autoptr(GMappedFile) archive = archive_open(parts[0]);
	struct cursor directory = archive ? directory_of(archive) : cursor_over(NULL, 0);
	if (!directory.left)
		return fail(error, ERROR_INPUT, "%s is not a readable zip file", parts[0]);
	size_t size = strlen(parts[1]);
	for (struct zip_member member; next_member(archive, &directory, &member);)
		if (member.name.left == size && !memcmp(member.name.at, parts[1], size))
			return open_copy(path, &member, fd, error);
	return fail(error, ERROR_INPUT, "%s does not hold %s", parts[0], parts[1]);
}

char *apk_library_at(const char *path, uint64_t *offset)
{
	g_autoptr(GMappedFile) archive = archive_open(path);
	if (!archive)
		return NULL;
	struct cursor directory = directory_of(archive);
	for (struct zip_member member; next_member(archive, &directory, &member);) {
		if (!member.is_stored || member.bytes.left < SELFMAG)
			continue;
		uint64_t within = *offset - (member.bytes.at - bytes_from(archive, 0).at);
		if (within < member.bytes.left && !memcmp(member.bytes.at, ELFMAG, SELFMAG)) {
			*offset = within;
			return g_strdup_printf(SEPARATOR "%.*s", (int)member.name.left,
					       member.name.at);
		}
	}
	return NULL;
}

bool open_regular_file(const char *path, int *fd, GError **error)
{
	if (apk_is_member(path))
		return apk_open_member(path, fd, error);
	/* A recording can map a device, and merely opening one can block or act. */
	struct stat status;
	if (!stat(path, &status) && !S_ISREG(status.st_mode))
		return fail(error, ERROR_INPUT, "%s is not a regular file", path);
	*fd = open(path, O_RDONLY | O_CLOEXEC);
	if (*fd < 0 && errno == ENOENT)
		return fail(error, ERROR_INPUT, "%s does not exist", path);
	if (*fd < 0)
		return fail(error, ERROR_INPUT, "%s cannot be read (%s)", path, g_strerror(errno));
	return true;
}

bool is_same_version(const struct stat *a, const struct stat *b)
{
	return is_same_file(a, b) && a->st_size == b->st_size &&
	       a->st_mtim.tv_sec == b->st_mtim.tv_sec && a->st_mtim.tv_nsec == b->st_mtim.tv_nsec;
}

GBytes *read_bytes(const char *path, GError **error)
{
	int fd;
	if (!open_regular_file(path, &fd, error))
		return NULL;
	close(fd);
	char *contents;
	size_t size;
	if (g_file_get_contents(path, &contents, &size, NULL))
		return g_bytes_new_take(contents, size);
	(void)fail(error, ERROR_INPUT, "%s cannot be read", path);
	return NULL;
}

GStrv read_lines(const char *path, GError **error)
{
	g_autoptr(GBytes) text = read_bytes(path, error);
	return text ? text_lines(text) : NULL;
}
