/* An ELF file's identity and layout. It is counted by reference, as a GRcBox. */
#pragma once

#include "core/base/cursor.h"
#include "core/isa/isa.h"
#include "core/profile/module.h"

#include <gelf.h>
#include <sys/stat.h>

struct elf_file {
	char *path;
	Elf *elf;	      /* for one thread at a time; the other fields never change */
	void *image;	      /* the memory that `elf` reads, if it has no file */
	const uint8_t *bytes; /* the whole file */
	size_t size;
	GElf_Ehdr header;
	struct build_id build_id;
	GArray *code_segments; /* of GElf_Phdr; for the kernel, see kernel/layout.h */
	const char *defect;    /* why it has no code to give, as a phrase after its path; or NULL */
	struct stat status;    /* when it was opened; zero for an image */
	int descriptor;	       /* kept for libdw if it has debug sections; else -1 */
};

/* These three fail with a message that begins with the path and gives no remedy. */
struct elf_file *elf_file_open(const char *path, GError **error);
struct elf_file *elf_file_of_descriptor(const char *path, int fd, GError **error); /* takes it */
struct elf_file *elf_file_of_image(const char *path, GBytes *image, GError **error);
void elf_file_unref(struct elf_file *file);

typedef struct elf_file ElfFile;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ElfFile, elf_file_unref)

/* Follows a path. */
#define TOO_LARGE_FOR_MEMORY "needs more memory than is available"

/* Bounds what a file may be decompressed to, far above real ratios. Sets errno to EFBIG if not. */
bool may_unpack(uint64_t file_size, uint64_t unpacked_size);

/*
 * As elf_begin with a private mapping. It also decompresses a .gz, .xz or .zst file, as kernel
 * modules are shipped, and gives the code of a relocatable file addresses. The caller keeps `fd`.
 * If its size is why it fails, errno is ENOMEM or EFBIG.
 */
Elf *elf_map_private(const char *path, int fd);

/* Lets the descriptor be closed. False if that would lose part of the file. */
bool elf_detach(Elf *elf);

/* The bytes of a section as they are stored; none if the file lacks it. */
struct cursor elf_file_section(const struct elf_file *file, const char *name);

bool elf_file_has_dwarf(const struct elf_file *file);

/* Returns its DT_SONAME or NULL, and adds each DT_NEEDED to `needed`, unless that is NULL. */
const char *elf_file_list_needed(const struct elf_file *file, GPtrArray *needed);

/* Whether the file was written to since it was opened, which shows through its mapping. */
bool elf_file_was_overwritten(const struct elf_file *file);

/* Tells builds apart that have no id. proto/counts.proto defines it. */
uint64_t elf_file_code_digest(const struct elf_file *file);

/* A 32-bit Arm file is taken to be all in the set of its entry point. */
bool elf_file_isa(const struct elf_file *file, enum isa *isa);

/* Convert between file offsets and link-time addresses, and fail outside the code. */
bool elf_file_address(const struct elf_file *file, uint64_t offset, uint64_t *address);
bool elf_file_offset(const struct elf_file *file, uint64_t address, uint64_t *offset);

/* A section, for `for (struct section s = {0}; section_next(elf, &s);)`. */
struct section {
	Elf_Scn *handle;
	GElf_Shdr header;
	const char *name; /* "" if unreadable */
};

bool section_next(Elf *elf, struct section *section);
bool section_at(Elf *elf, size_t index, struct section *section);

static inline bool section_is_code(const struct section *section)
{
	return section->header.sh_flags & SHF_ALLOC && section->header.sh_flags & SHF_EXECINSTR;
}

/* As "debug_line", also for the .zdebug_line that older tools compress it into. */
static inline const char *section_dwarf_name(const struct section *section)
{
	return section->name + strspn(section->name, ".z");
}

/* These return NULL, or no bytes, if the file lacks the section's contents. */
Elf_Data *section_data(const struct section *section);
struct cursor section_bytes(const struct section *section);

/* Makes libelf, and so libdw, find a section's contents in `bytes`, which must outlive the Elf. */
bool section_replace(Elf_Scn *section, struct cursor bytes);

/* The section of a kind such as "debug_line", once it has been decompressed. */
struct cursor section_of_dwarf(Elf *elf, const char *kind);
