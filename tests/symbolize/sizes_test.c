/* A small file cannot make the symbolizer take much memory, or abort for the lack of it. */
#include "symbolize/binary/binary.h"
#include "symbolize/elf/symbols.h"
#include "symbolize/kernel/boot.h"
#include "symbolize/kernel/layout.h"
#include "tests/support/shell.h"

#include <sys/resource.h>
#include <unistd.h>
#include <zstd.h>

enum {
	MIB = 1 << 20
};

static const Elf64_Ehdr elf_header = {
	.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
	.e_machine = EM_X86_64,
	.e_version = EV_CURRENT,
	.e_ehsize = sizeof(Elf64_Ehdr),
	.e_phentsize = sizeof(Elf64_Phdr),
	.e_shentsize = sizeof(Elf64_Shdr),
};

/* Builds ./program from x86-64 assembly that follows a function `_start`. */
static void assemble(const char *source, const char *flags)
{
	write_file("source.s", text(".globl _start\n_start: ret\n%s", source));
	SHELL_OK("clang-19 --target=x86_64-linux-gnu -fuse-ld=lld -nostdlib %s source.s -o program",
		 flags);
}

static const char *error_of_opening(const char *path)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(ElfFile) file = elf_file_open(path, &error);
	return text("%s", file ? "" : error->message);
}

static const char *debug_problem(void)
{
	g_autoptr(Binary) binary = binary_open_elf("program", NULL);
	REQUIRE(binary);
	g_ptr_array_unref(binary_function_names(binary));
	g_autofree char *problem = binary_debug_problem(binary);
	return text("%s", problem ?: "");
}

TEST(headers_that_repeat_one_section_are_refused)
{
	struct {
		Elf64_Ehdr header;
		Elf64_Shdr sections[100];
	} file = {.header = elf_header};
	file.header.e_shoff = sizeof(file.header);
	file.header.e_shnum = G_N_ELEMENTS(file.sections);
	for (size_t i = 1; i < G_N_ELEMENTS(file.sections); i++)
		file.sections[i] = (Elf64_Shdr){.sh_type = SHT_SYMTAB, .sh_size = sizeof(file)};
	write_bytes("repeated", &file, sizeof(file));
	CHECK_TEXT(error_of_opening("repeated"), "repeated is damaged, as its sections overlap");
}

static void write_packed_module(size_t size)
{
	g_autofree Elf64_Ehdr *plain = g_malloc0(size);
	*plain = elf_header;
	char packed[1 << 14];
	size_t packed_size = ZSTD_compress(packed, sizeof(packed), plain, size, 1);
	REQUIRE(!ZSTD_isError(packed_size));
	write_bytes("driver.ko.zst", packed, packed_size);
}

TEST(a_module_may_unpack_only_so_far)
{
	write_packed_module((size_t)30 * MIB);
	CHECK_TEXT(error_of_opening("driver.ko.zst"), "");
	write_packed_module((size_t)40 * MIB);
	CHECK_CONTAINS(error_of_opening("driver.ko.zst"),
		       "unpacks to more than 256 times its size");
}

/* Each section of padding has 20 MiB. */
static void assemble_with_padding(int sections)
{
	const char *source = "";
	for (int i = 0; i < sections; i++)
		source = text("%s.section .debug_padding%d\n.zero 20 << 20\n", source, i);
	assemble(source, "-g -gz=zstd");
}

TEST(the_limit_is_for_all_sections_together)
{
	assemble_with_padding(1);
	CHECK_TEXT(debug_problem(), "");
	assemble_with_padding(2);
	CHECK_CONTAINS(debug_problem(), "has debug information that cannot be read");
}

/* Each unit has the same list of 1,000 ranges. */
static void assemble_units(int count)
{
	assemble(
		text(".section .debug_abbrev\n"
		     ".byte 1, 0x11, 0, 0x55, 0x17, 0x11, 0x01, 0, 0, 0\n" /* ranges, low_pc */
		     ".section .debug_ranges\n"
		     ".rept 1000\n.quad _start, _start + 1\n.endr\n.quad 0, 0\n"
		     ".section .debug_info\n"
		     ".rept %d\n.long 20\n.short 4\n.long 0\n.byte 8, 1\n.long 0\n.quad 0\n.endr\n",
		     count),
		"-static");
}

TEST(units_cannot_multiply_a_list_of_ranges)
{
	assemble_units(2);
	CHECK_TEXT(debug_problem(), "");
	assemble_units(1000);
	CHECK_CONTAINS(debug_problem(), "has damaged debug information");
}

TEST(stubs_cannot_multiply_a_long_name)
{
	g_autofree char *name = g_strnfill(10000, 'f');
	assemble(text(".set target, %s\n"
		      ".macro stub\n"
		      ".data\nslot\\@: .quad target\n"
		      ".section .plt.more, \"ax\"\njmp *slot\\@(%%rip)\n.balign 16\n"
		      ".endm\n"
		      ".rept 100\nstub\n.endr\n",
		      name),
		 "-shared");
	g_autoptr(Binary) binary = binary_open_elf("program", NULL);
	REQUIRE(binary);
	const GArray *functions = binary_symbols(binary)->functions;
	size_t named = 0;
	ARRAY_FOREACH(struct span, function, functions)
		named += g_str_has_suffix(function->owner ?: "", "@plt");
	CU_ASSERT(functions->len > 100 && named > 0 && named < 10);
}

/* A sanitizer's allocator aborts where malloc would fail. */
#ifndef HAS_SANITIZER

/* Leaves this process 8 MiB more than it has, and returns the limit to restore. */
static struct rlimit limit_memory(void)
{
	struct rlimit before;
	getrlimit(RLIMIT_AS, &before);
	uint64_t pages = g_ascii_strtoull(read_file("/proc/self/statm"), NULL, 10);
	struct rlimit tight = {pages * getpagesize() + (rlim_t)8 * MIB, before.rlim_max};
	REQUIRE(!setrlimit(RLIMIT_AS, &tight));
	return before;
}

TEST(a_section_that_does_not_fit_is_reported)
{
	/* Random bytes do not compress, so they raise the limit above what malloc keeps spare. */
	guint32 noise[MIB / 8];
	for (size_t i = 0; i < G_N_ELEMENTS(noise); i++)
		noise[i] = g_random_int();
	write_bytes("noise", noise, sizeof(noise));
	assemble(".section .debug_padding\n.incbin \"noise\"\n.zero 100 << 20\n", "-g -gz=zstd");
	struct rlimit before = limit_memory();
	const char *problem = debug_problem();
	setrlimit(RLIMIT_AS, &before);
	CHECK_CONTAINS(problem, "has debug information that needs more memory than is available");
}

TEST(so_is_a_kcore_with_a_distant_segment)
{
	struct {
		Elf64_Ehdr header;
		Elf64_Phdr segment;
	} file = {elf_header, {.p_type = PT_LOAD, .p_vaddr = MAX_KERNEL_SIZE - 8, .p_filesz = 8}};
	file.header.e_phoff = sizeof(file.header);
	file.header.e_phnum = 1;
	write_bytes("kcore", &file, sizeof(file));
	g_autoptr(GError) error = NULL;
	struct rlimit before = limit_memory();
	g_autoptr(GBytes) code = kcore_read("kcore", 0, MAX_KERNEL_SIZE, &error);
	setrlimit(RLIMIT_AS, &before);
	REQUIRE(!code && error);
	CHECK_TEXT(error->message, "kcore needs more memory than is available");
}

TEST(and_a_kernel_whose_code_lies_far_apart)
{
	assemble("", "-static");
	g_autoptr(ElfFile) file = elf_file_open("program", NULL);
	REQUIRE(file && layout_kernel(file, "_start"));
	g_array_index(file->code_segments, GElf_Phdr, 0).p_offset = MAX_KERNEL_SIZE / 2;
	struct rlimit before = limit_memory();
	struct code_buffer code = layout_copy_code(file);
	setrlimit(RLIMIT_AS, &before);
	CU_ASSERT(code.is_out_of_memory);
	g_free(code.bytes);
}
#endif
