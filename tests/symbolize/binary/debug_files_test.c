/* Wherever the debug information was moved, it is found and gives the same line counts. */
#include "tests/support/line_counts.h"

#define ID "aabbccdd"
#define WITH_ID GCC " -O2 -g -Wl,--build-id=0x" ID
#define WITHOUT_ID GCC " -O2 -g -Wl,--build-id=none"

/* Leaves a stripped ./program and its debug file ./kept, which the program knows as app.debug. */
static const char *count_and_strip(const char *compiler)
{
	const char *counts = build_and_count(compiler);
	SHELL_OK("cp program whole && " OBJCOPY " --only-keep-debug program app.debug && " OBJCOPY
		 " --strip-all --add-gnu-debuglink=app.debug program && mv app.debug kept");
	return counts;
}

static void check_found_at(const char *path, const char *options, const char *expected)
{
	SHELL_OK("install -D kept \"%s\"", path);
	CHECK_TEXT(line_counts(options), expected);
	SHELL_OK("rm \"%s\"", path);
}

/* A root for --symfs, with the program and the libraries that it ran with. */
static void make_root(void)
{
	SHELL_OK("install -D program \"root$PWD/program\" && mkdir root/usr && "
		 "ln -s /usr/aarch64-linux-gnu root/usr");
}

TEST(a_debug_link_is_followed)
{
	const char *compilers[] = {WITH_ID, WITHOUT_ID};
	for (size_t i = 0; i < G_N_ELEMENTS(compilers); i++) {
		const char *expected = count_and_strip(compilers[i]);
		CHECK_CONTAINS(export_error(""), "its debug file app.debug was not found; name");
		check_found_at("app.debug", "", expected);
		check_found_at(".debug/app.debug", "", expected);
		check_found_at("far/app.debug", "--debug-dir .debug --debug-dir far", expected);
		check_found_at("far$PWD/app.debug", "--debug-dir far", expected);
		check_found_at("any name", "--binary 'any name'", expected);

		build_c_program(GCC " -O1 -g -Wl,--build-id=none");
		SHELL_OK("mv program app.debug && " OBJCOPY " --strip-all whole program && "
			 "mkdir -p right && cp kept right/app.debug && " OBJCOPY
			 " --add-gnu-debuglink=right/app.debug program");
		CHECK_CONTAINS(export_error(""), "/app.debug is from another build");
		CHECK_TEXT(line_counts("--debug-dir right"), expected);
		SHELL_OK("rm app.debug");
	}
}

TEST(a_build_id_is_looked_up)
{
	const char *expected = count_and_strip(WITH_ID);
	SHELL_OK(OBJCOPY " --strip-all whole program");
	CHECK_CONTAINS(export_error(""), "--debug-dir");
	check_found_at("far/.build-id/aa/bbccdd.debug", "--debug-dir far", expected);
	check_found_at("home/.debug/.build-id/aa/bbccdd/debug", "", expected);
	make_root();
	check_found_at("root/usr/lib/debug/.build-id/aa/bbccdd.debug", "--symfs root", expected);
	SHELL_OK("rm program && cp whole kept");
	check_found_at("far/.build-id/aa/bbccdd.debug", "--debug-dir far", expected);
	check_found_at("home/.debug/.build-id/aa/bbccdd/elf", "", expected);
}

TEST(a_given_copy_may_have_any_name)
{
	const char *expected = count_and_strip(WITH_ID);
	CHECK_TEXT(line_counts("--binary whole"), expected);
	SHELL_OK("mv program renamed");
	CHECK_TEXT(line_counts("--binary renamed --binary kept"), expected);
	CHECK_TEXT(line_counts("--binary kept --binary renamed"), expected);
	SHELL_OK("mv whole program");
	CHECK_TEXT(line_counts("--binary renamed"), expected);
}

TEST(a_debug_file_may_be_compressed)
{
	const char *expected = count_and_strip(WITH_ID);
	SHELL_OK(OBJCOPY " --compress-debug-sections=zstd kept app.debug");
	CHECK_TEXT(line_counts(""), expected);
}

TEST(probes_and_the_mark_of_a_flow_sensitive_build_survive_stripping)
{
	const char *flags[] = {"-fpseudo-probe-for-profiling",
			       "-fdebug-info-for-profiling -mllvm -enable-fs-discriminator"};
	for (size_t i = 0; i < G_N_ELEMENTS(flags); i++) {
		build_c_program(text(CLANG " -O2 -g %s", flags[i]));
		record_program();
		const char *expected = line_counts("");
		SHELL_OK("llvm-objcopy-19 --only-keep-debug program kept && "
			 "llvm-objcopy-19 --strip-all --add-gnu-debuglink=kept program");
		CHECK_TEXT(line_counts(""), expected);
	}
}

TEST(symbols_come_from_the_debug_file)
{
	build_c_program(GCC " -O2");
	record_program();
	const char *folded = "trace2prof export -f folded -o -";
	const char *expected = SHELL_OK("%s", folded);
	CHECK_CONTAINS(expected, ";main;other_unit;namesake ");
	SHELL_OK(OBJCOPY " --only-keep-debug program kept && " OBJCOPY
			 " --strip-all --add-gnu-debuglink=kept program");
	CHECK_TEXT(SHELL_OK("%s", folded), expected);
	CHECK_LACKS(SHELL_OK("rm kept && %s", folded), "namesake");
}

TEST(mini_debug_info_adds_the_symbols_that_dynsym_lacks)
{
	build_c_program(GCC " -O2 -Wl,--export-dynamic-symbol=other_unit");
	record_program();
	const char *folded = "trace2prof export -f folded -o -";
	const char *expected = SHELL_OK("%s", folded);
	CHECK_CONTAINS(expected, ";main;other_unit;namesake ");
	const char *embed =
		OBJCOPY " --strip-all --add-section .gnu_debugdata=mini.xz whole program";
	SHELL_OK("cp program whole && " OBJCOPY " --only-keep-debug -N other_unit whole mini");
	/* Android compresses it in blocks. */
	const char *flags[] = {"", "--block-size=1024 --check=crc32"};
	for (size_t i = 0; i < G_N_ELEMENTS(flags); i++)
		CHECK_TEXT(SHELL_OK("xz -fk %s mini && %s && %s", flags[i], embed, folded),
			   expected);

	const char *spoilers[] = {"truncate -s -40 mini.xz", "truncate -s 40M mini && xz -0f mini"};
	for (size_t i = 0; i < G_N_ELEMENTS(spoilers); i++) {
		CHECK_LACKS(SHELL_OK("%s && %s && %s", spoilers[i], embed, folded), "namesake");
		CHECK_CONTAINS(export_error(""), ".gnu_debugdata are damaged or too large");
	}
}

TEST(what_dwz_shares_is_found)
{
	const char *expected = build_and_count(WITH_ID);
	SHELL_OK("cp program whole && mkdir -p far/.dwz");
	const char *forms[] = {"", "--dwarf-5"};
	for (size_t i = 0; i < G_N_ELEMENTS(forms); i++) {
		SHELL_OK("cp whole program && cp whole twin && dwz %s -m shared program twin",
			 forms[i]);
		CHECK_TEXT(line_counts(""), expected);
		SHELL_OK("mv shared far");
		CHECK_CONTAINS(export_error(""), "shared was not found; put");
		CHECK_TEXT(line_counts("--debug-dir far"), expected);
		SHELL_OK("cp whole shared");
		CHECK_CONTAINS(export_error(""), "shared is from another build");
		SHELL_OK("rm shared far/shared");
	}
	SHELL_OK("cp whole program && cp whole twin && "
		 "dwz -m kept -M /usr/lib/debug/.dwz/app/shared program twin");
	check_found_at("far/.dwz/app/shared", "--debug-dir far", expected);
	make_root();
	check_found_at("root/usr/lib/debug/.dwz/app/shared", "--symfs root", expected);
}

TEST(dwo_files_may_move_with_their_binary)
{
	const char *expected = build_and_count(GCC " -O2 -g -gsplit-dwarf");
	SHELL_OK("mkdir moved && mv program *.dwo moved");
	CHECK_TEXT(line_counts("--binary moved/program"), expected);
}

TEST(debuginfod_is_asked_only_if_the_environment_names_it)
{
	const char *expected = count_and_strip(WITH_ID);
	SHELL_OK("install -D kept server/buildid/" ID "/debuginfo && "
		 "mv program server/buildid/" ID "/executable");
	CHECK_TEXT(SHELL_OK("DEBUGINFOD_URLS=\"file://$PWD/server\" "
			    "DEBUGINFOD_CACHE_PATH=\"$PWD/cache\" " EXPORT),
		   expected);
	CHECK_CONTAINS(shell("DEBUGINFOD_CACHE_PATH=\"$PWD/cache\" " EXPORT).err,
		       "program does not exist");
}
