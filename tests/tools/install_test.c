/* What `meson install` gives, used from outside the checkout. */
#include "tests/support/shell.h"

#define INSTALLED                                                                    \
	"export PATH=$PWD/root" BINDIR ":$PATH LD_LIBRARY_PATH=$PWD/root" LIBDIR " " \
	"PKG_CONFIG_SYSROOT_DIR=$PWD/root PKG_CONFIG_LIBDIR=$PWD/root" LIBDIR "/pkgconfig && "
#define LIBRARY_FLAGS " " SANITIZE " $(pkg-config --cflags --libs trace2prof)"

static void install(void)
{
	SHELL_OK("meson install -C '" BUILD_DIR "' --no-rebuild --quiet --destdir $PWD/root");
}

static void record(void)
{
	SHELL_OK(INSTALLED "aarch64-linux-gnu-gcc -O1 -g -o app '%s' && "
			   "trace2prof record --emulate -- ./app calls 300",
		 source_path("tests/programs/scenarios.c"));
}

TEST(the_installed_tool_records_and_exports_and_the_example_builds)
{
	install();
	CHECK_TEXT(SHELL_OK("find root ! -type d ! -path '*/docs/*' ! -name '*.so.*.*' -printf "
			    "'%%f\\n' | LC_ALL=C sort | xargs"),
		   "README.md build-qemu copyright example.c export.cmake libtrace2prof.so "
		   "libtrace2prof.so.0 links.cmake profiles.cmake recipes.cmake trace2prof "
		   "trace2prof "
		   "trace2prof-config.cmake trace2prof-qemu.so trace2prof.1 trace2prof.h "
		   "trace2prof.pc training.cmake vdso-aarch64.so\n");
	const char *copyright = SHELL_OK("cat $(find root -name copyright)");
	CHECK_CONTAINS(copyright, "libiberty");

	CHECK_CONTAINS(SHELL_OK(INSTALLED "trace2prof record --emulate --dry-run -- /bin/true"),
		       "/root" LIBDIR "/trace2prof/trace2prof-qemu.so");
	record();
	CHECK_CONTAINS(SHELL_OK(INSTALLED "trace2prof export -f folded -o -"),
		       "main;calls;work;counted ");

	SHELL_OK(INSTALLED "cc -std=c99 -pedantic -Wall -Wextra -Werror -o example $(find root "
			   "-name example.c)" LIBRARY_FLAGS);
	struct result result =
		shell(INSTALLED "./example perf.data ours | grep -c 'ld-linux.*+0x.* calls /'");
	CHECK_TEXT(result.out, "10\n");
	CHECK_TEXT(result.err, "");
	SHELL_OK("trace2prof export -o - | cmp - ours");
	result = shell(INSTALLED "./example app ours");
	CHECK_EQUAL(result.status, 1);
	CHECK_TEXT(text("trace2prof: %s", result.err), shell("trace2prof export app -o ours").err);

	write_file("version.cc", "#include <trace2prof.h>\n#include <stdio.h>\n"
				 "int main() { puts(trace2prof_version()); }\n");
	CHECK_TEXT(SHELL_OK(INSTALLED "c++ -pedantic -Wall -Wextra -Werror version.cc" LIBRARY_FLAGS
				      " && ./a.out"),
		   SHELL_OK(INSTALLED "pkg-config --modversion trace2prof"));
}

TEST(the_library_exports_what_its_header_declares_and_cannot_print_or_exit)
{
	const char *library = "'" LIBRARY "'";
	CHECK_TEXT(SHELL_OK("nm -D --defined-only %s | awk '$2 != \"A\" {print $3}' | sed "
			    "'s/@@TRACE2PROF_.*//' | sort",
			    library),
		   SHELL_OK("grep -v typedef '%s' | grep -oP '^\\w.*\\K\\btrace2prof_\\w+(?=\\()' "
			    "| sort",
			    source_path("library/trace2prof.h")));
	const char *imported = SHELL_OK("nm -Du %s", library);
	CHECK_CONTAINS(imported, " g_free\n");
	CU_ASSERT(!g_regex_match_simple(" (_*(exit|v?f?printf(_chk)?)|puts|perror|stderr|g_print("
					"err)?|signal|sigaction|setlocale|chdir)\\b",
					imported, 0, 0));
}

TEST(the_commands_need_only_the_public_header_and_the_shared_library)
{
	SHELL_OK("here=$PWD && cd '%s' && cp --parents library/trace2prof.h "
		 "tools/cli/{branches.c,check.c,export.c,report.c,{command,terminal}.[ch]} "
		 "\"$here\"",
		 source_path("."));
	SHELL_OK("cc -I. -Dexport_main=main tools/cli/*.c '" LIBRARY "' " SANITIZE
		 " $(pkg-config --cflags --libs glib-2.0)");
}
