#include "core/base/error.h"
#include "symbolize/binaries.h"
#include "tests/programs/parts.h"

#define ID "aabbccdd"
#define OTHER_ID "11223344"

static const struct module app = {.path = "/opt/app", .build_id = {4, {0xaa, 0xbb, 0xcc, 0xdd}}};

static void build(const char *path, const char *id)
{
	SHELL_OK("mkdir -p \"$(dirname '%s')\" && echo 'void _start(void) {}' | " GCC
		 " -g -nostdlib -Wl,--build-id=%s%s -xc - -o '%s'",
		 path, id ? "0x" : "", id ?: "none", path);
}

/* Returns the path that was found, or else the problem. `given` may be NULL. */
static const char *find(const struct module *module, const char *given)
{
	struct binary_search search = {"root", .given = (const char *[]){given, NULL}};
	g_autoptr(Binaries) binaries = binaries_new(&search, NULL);
	REQUIRE(binaries);
	struct binary *binary = binaries_find(binaries, module);
	CU_ASSERT_PTR_EQUAL(binaries_find(binaries, module), binary);
	return text("%s", binary ? binary_path(binary) : binaries_problem(binaries, module));
}

/* Relative, so that each test has its own, and set early, as GLib reads it once. */
__attribute__((constructor)) static void set_home(void)
{
	g_setenv("HOME", "home", true);
}

TEST(given_files_come_first_then_symfs_then_the_cache)
{
	CHECK_CONTAINS(find(&app, NULL), "root/opt/app does not exist; supply");
	build("home/.debug/.build-id/aa/bbccdd/elf", ID);
	CHECK_TEXT(find(&app, NULL), "home/.debug/.build-id/aa/bbccdd/elf");
	build("root/opt/app", ID);
	CHECK_TEXT(find(&app, NULL), "root/opt/app");
	build("renamed", ID);
	CHECK_TEXT(find(&app, "renamed"), "renamed");
}

TEST(without_a_build_id_the_name_decides)
{
	struct module plain = {.path = "/opt/app"};
	build("app", ID);
	build("other", ID);
	CHECK_TEXT(find(&plain, "app"), "app");
	CHECK_CONTAINS(find(&plain, "other"), "does not exist");
	plain.path = "/opt/app (deleted)";
	CHECK_TEXT(find(&plain, "app"), "app");
}

TEST(another_build_is_refused_with_both_ids)
{
	build("app", OTHER_ID);
	CHECK_CONTAINS(find(&app, "app"), "build id " ID ", but app has " OTHER_ID);
	build("root/opt/app", OTHER_ID);
	CHECK_CONTAINS(find(&app, NULL), "build id " ID ", but root/opt/app has " OTHER_ID);
	build("root/opt/app", NULL);
	CHECK_CONTAINS(find(&app, NULL), "root/opt/app has none");
	build("root/opt/app", ID);
	CHECK_TEXT(find(&app, "app"), "root/opt/app");
}

TEST(files_without_code_are_refused)
{
	build("whole", ID);
	SHELL_OK("mkdir -p root/opt && llvm-objcopy-19 --only-keep-debug whole app.debug");
	CHECK_CONTAINS(find(&app, "app.debug"), "app.debug holds only debug information");
	write_file("root/opt/app", "#!/bin/sh\n");
	CHECK_CONTAINS(find(&app, NULL), "root/opt/app is not an ELF file");
	write_file("root/opt/app", "");
	CHECK_CONTAINS(find(&app, NULL), "root/opt/app is not an ELF file");
	SHELL_OK("head -c 700 whole >root/opt/app");
	CHECK_CONTAINS(find(&(struct module){.path = "/opt/app"}, NULL), "is cut short");
	SHELL_OK("rm root/opt/app && mkfifo root/opt/app");
	CHECK_CONTAINS(find(&app, NULL), "is not a regular file");
}

TEST(paths_that_name_no_file_are_explained)
{
	CHECK_CONTAINS(find(&(struct module){.path = "[vdso]"}, NULL), "~/.debug");
	CHECK_CONTAINS(find(&(struct module){.path = "//anon"}, NULL), "JIT");
	CHECK_CONTAINS(find(&(struct module){.path = "[kernel.kallsyms]_text"}, NULL), "kernel");
	build("home/.debug/.build-id/aa/bbccdd/vdso", ID);
	CHECK_TEXT(find(&(struct module){.path = "[vdso]", .build_id = app.build_id}, NULL),
		   "home/.debug/.build-id/aa/bbccdd/vdso");
}

TEST(only_a_build_id_vouches_for_a_deleted_files_successor)
{
	build("root/opt/app", ID);
	struct module deleted = {.path = "/opt/app (deleted)"};
	CHECK_CONTAINS(find(&deleted, NULL), "was deleted or replaced");
	deleted.build_id = app.build_id;
	CHECK_TEXT(find(&deleted, NULL), "root/opt/app");
}

TEST(a_dump_is_its_bytes_and_nothing_more)
{
	write_file("memory.bin", "code");
	g_autoptr(Binaries) binaries = binaries_new(&(struct binary_search){.symfs = "root"}, NULL);
	struct binary *dump =
		binaries_find(binaries, &(struct module){.path = "memory.bin", .is_dump = true});
	REQUIRE(dump);
	size_t size;
	const uint8_t *bytes = binary_bytes(dump, &size);
	CHECK_TEXT(text("%.*s", (int)size, bytes), "code");
	uint64_t start;
	CU_ASSERT(!binary_function_start(dump, 0, &start, NULL) && !binary_frame_at(dump, 0));
	CHECK_CONTAINS(find(&(struct module){.path = "gone.bin", .is_dump = true}, NULL),
		       "gone.bin does not exist");
}

TEST(a_given_file_must_be_elf)
{
	write_file("notes", "text");
	g_autoptr(GError) error = NULL;
	struct binary_search search = {.given = (const char *[]){"notes", NULL}};
	CU_ASSERT_PTR_NULL(binaries_new(&search, &error));
	REQUIRE(g_error_matches(error, ERROR_DOMAIN, ERROR_INPUT));
	CHECK_CONTAINS(error->message, "notes is not an ELF file; give --binary");
}
