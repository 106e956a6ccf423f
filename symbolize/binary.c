#include "symbolize/binary.h"

#include "core/base/error.h"
#include "core/base/table.h"
#include "symbolize/symbols.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

struct binary {
	char *path;
	GMappedFile *contents;
	struct elf_file *elf; /* NULL for a dump */

	struct symbols *symbols; /* read on first use */

	GHashTable *frames;
};

static bool open_regular_file(const char *path, int *fd, GError **error)
{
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

static bool load(struct binary *binary, int fd, bool is_elf, GError **error)
{
	binary->contents = g_mapped_file_new_from_fd(fd, false, NULL);
	if (!binary->contents)
		return fail(error, ERROR_INPUT, "%s cannot be mapped into memory", binary->path);
	binary->elf = is_elf ? elf_file_new(fd) : NULL;
	if (is_elf && !binary->elf)
		return fail(error, ERROR_INPUT, "%s is not an ELF file", binary->path);
	return true;
}

static struct binary *binary_open(const char *path, bool is_elf, GError **error)
{
	int fd;
	if (!open_regular_file(path, &fd, error))
		return NULL;
	struct binary *binary = g_new0(struct binary, 1);
	binary->path = g_strdup(path);
	binary->frames = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	if (!load(binary, fd, is_elf, error))
		g_clear_pointer(&binary, binary_free);
	close(fd);
	return binary;
}

struct binary *binary_open_elf(const char *path, GError **error)
{
	return binary_open(path, true, error);
}

struct binary *binary_open_dump(const char *path, GError **error)
{
	return binary_open(path, false, error);
}

void binary_free(struct binary *binary)
{
	g_hash_table_unref(binary->frames);
	g_clear_pointer(&binary->symbols, symbols_free);
	g_clear_pointer(&binary->elf, elf_file_free);
	g_clear_pointer(&binary->contents, g_mapped_file_unref);
	g_free(binary->path);
	g_free(binary);
}

const char *binary_path(const struct binary *binary)
{
	return binary->path;
}

const struct build_id *binary_build_id(const struct binary *binary)
{
	static const struct build_id none;
	return binary->elf ? &binary->elf->build_id : &none;
}

const char *binary_defect(const struct binary *binary)
{
	return binary->elf ? binary->elf->defect : NULL;
}

const uint8_t *binary_bytes(const struct binary *binary, size_t *size)
{
	*size = g_mapped_file_get_length(binary->contents);
	return (const uint8_t *)g_mapped_file_get_contents(binary->contents);
}

static bool address_of(const struct binary *binary, uint64_t offset, uint64_t *address)
{
	return binary->elf && elf_file_address(binary->elf, offset, address);
}

bool binary_is_entry_point(const struct binary *binary, uint64_t offset)
{
	uint64_t address;
	if (!address_of(binary, offset, &address))
		return false;
	const GElf_Ehdr *header = &binary->elf->header;
	uint64_t thumb_bit = header->e_machine == EM_ARM;
	return header->e_entry && address == (header->e_entry & ~thumb_bit);
}

static const struct symbols *symbols_of(struct binary *binary)
{
	if (g_once_init_enter(&binary->symbols))
		g_once_init_leave(&binary->symbols, symbols_read(binary->elf));
	return binary->symbols;
}

bool binary_function_start(struct binary *binary, uint64_t offset, uint64_t *start)
{
	uint64_t address;
	if (!address_of(binary, offset, &address))
		return false;
	const struct span *function = spans_find(symbols_of(binary)->functions, address);
	return function && elf_file_offset(binary->elf, function->start, start);
}

const struct frame *binary_frame_at(struct binary *binary, uint64_t offset)
{
	uint64_t address;
	if (!address_of(binary, offset, &address))
		return NULL;
	const struct span *symbol = spans_find(symbols_of(binary)->functions, address);
	if (!symbol || !symbol->owner)
		return NULL;
	struct {
		struct frame frame;
		struct function function;
	} *both = g_hash_table_lookup(binary->frames, symbol);
	if (!both) {
		both = g_malloc(sizeof(*both));
		both->function = (struct function){symbol->owner, "", 0};
		both->frame = (struct frame){.function = &both->function, .file = ""};
		g_hash_table_insert(binary->frames, (void *)symbol, both);
	}
	return &both->frame;
}
