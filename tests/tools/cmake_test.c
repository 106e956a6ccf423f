/* The CMake module, on a project with two programs and every kind of library. */
#include "tests/support/shell.h"
#include "tests/support/text.h"

#define CLANG "-DCMAKE_C_COMPILER=clang-19 -DCMAKE_C_FLAGS=-Rpass-analysis=sample-profile "
#define GCC "-DCMAKE_C_COMPILER=gcc -DCMAKE_C_FLAGS=-fdump-ipa-afdo-details "

static struct result configure(const char *folder, const char *calls, const char *options)
{
	const char *project = source_path("tests/tools/suite");
	SHELL_OK("mkdir -p \"%s\" && cp -rn '%s'/* \"%s\"", folder, project, folder);
	write_file(text("%s/CMakeLists.txt", folder),
		   text("%s%s\n", read_file(text("%s/CMakeLists.txt", project)), calls));
	return shell("cd \"%s\" && env -u LDFLAGS cmake -B b -Dtrace2prof_DIR='%s' "
		     "-DTRACE2PROF_RECORD_OPTIONS=--emulate %s",
		     folder, source_path("tools/build-systems"), options);
}

static void configure_well(const char *folder, const char *calls, const char *options)
{
	CHECK_TEXT(configure(folder, calls, options).err, "");
}

/* The counts that clang says it gave a file's lines, each once. */
static const char *applied(const char *log, const char *file)
{
	return one_line(distinct_lines(
		captures(log, text("\\b%s:\\d+:\\d+: remark: Applied (\\d+) samples", file))));
}

/* The objects of the real build that a build compiled. */
static const char *compiled_after(const char *change)
{
	SHELL_OK("touch before && sleep 0.02 && %s && cmake --build p/b", change);
	return one_line(sorted_lines(SHELL_OK(
		"find p/b -name training -prune -o -name '*.o' -newer before -printf '%%f\\n'")));
}

static void check_counts(const char *log)
{
	CHECK_TEXT(applied(log, "common.c"), "193 9");
	CHECK_TEXT(applied(log, "generated.c"), "123 246");
	CHECK_CONTAINS(applied(log, "server.c"), "70");
	CHECK_CONTAINS(applied(log, "tool.c"), "123");
	CHECK_TEXT(applied(log, "idle.c"), "");
}

TEST(each_library_gets_the_counts_of_all_who_call_it)
{
	configure_well("p",
		       "trace2prof_optimize(tool ARGS 100 COMMAND tool 20\n"
		       "  COMMAND sh -c \"true; \\\"$0\\\" 3\" $<TARGET_FILE:tool>)\n"
		       "trace2prof_optimize(server LIBRARIES suite::facade)",
		       CLANG "-G Ninja");
	const char *log = SHELL_OK("cmake --build p/b 2>&1");
	check_counts(log);
	CHECK_CONTAINS(log, "idle is compiled without a profile");
	CHECK_CONTAINS(SHELL_OK("llvm-profdata-19 show --sample p/b/trace2prof/profiles/tool.prof"),
		       "CFG checksum");
	CHECK_CONTAINS(SHELL_OK("llvm-profdata-19 merge --sample --text -o - "
				"p/b/trace2prof/profiles/engine.prof"),
		       "[turn:");

	CHECK_TEXT(compiled_after("true"), "");
	CHECK_TEXT(compiled_after("touch p/server.c"), "server.c.o");
	CHECK_TEXT(compiled_after("sed -i 's/i < 9/i < 8/' p/server.c"), "common.c.o server.c.o");
	CHECK_TEXT(compiled_after("sed -i 's/i < 8/i < 9/' p/server.c"), "common.c.o server.c.o");

	/* The same profiles, kept, give the same counts without training. */
	SHELL_OK("mv p/b/trace2prof/profiles p/kept && rm -r p/b/trace2prof");
	configure_well("p",
		       "trace2prof_optimize(tool PROFILE kept)\n"
		       "trace2prof_optimize(server PROFILE kept/server.prof)",
		       "");
	check_counts(SHELL_OK("cmake --build p/b 2>&1 && test ! -e p/b/trace2prof/training"));
	CHECK_TEXT(compiled_after("touch p/kept/engine.prof"), "");
	CHECK_TEXT(compiled_after("cp p/kept/server.prof p/kept/engine.prof"), "generated.c.o");
}

#define ODD "bob's R&D [é]"

TEST(ctest_trains_with_make_and_gcc_in_any_folder)
{
	configure_well(ODD, "trace2prof_optimize(tool CTEST EXCLUDE idle)",
		       GCC "-DCMAKE_BUILD_TYPE=Release");
	CHECK_LACKS(SHELL_OK("cd \"" ODD "\" && cmake --build b -j 2 2>&1"), "profile of idle");
	const char *common = SHELL_OK("cat bob*/b/libraries/CMakeFiles/common.dir/*.afdo");
	CHECK_CONTAINS(common, "[count: 370]");
	CHECK_CONTAINS(common, "[count: 9]");
	CHECK_CONTAINS(SHELL_OK("cat bob*/b/libraries/CMakeFiles/piston.dir/*.afdo"),
		       "[count: 600]");

	/* The programs lie among the sources, where the training build must not put its own. */
	SHELL_OK("cd bob* && cp bin/tool optimized && touch libraries/common.c && "
		 "cmake --build b --target tool-training && cmp bin/tool optimized");
}

static void check_refused(const char *calls, const char *message)
{
	struct result result = configure("p", calls, GCC "-G Ninja");
	CHECK_EQUAL(result.status, 1);
	CHECK_CONTAINS(one_line(result.err), message);
}

TEST(wrong_calls_and_failed_training_stop_the_build)
{
	check_refused("trace2prof_optimize(engine)", "train it with COMMAND or CTEST");
	check_refused("trace2prof_optimize(tool LIBRARIES typo)", "typo is no target");
	check_refused("trace2prof_optimize(tool PROFILE typo)", "there is no profile at");
	check_refused("trace2prof_optimize(tool PROFILE tool.c CTEST)", "exclude each other");

	configure_well("p", "trace2prof_optimize(common COMMAND server COMMAND tool)", "");
	CU_ASSERT(shell("cmake --build p/b").status);
	CU_ASSERT(shell("cmake --build p/b").status);
	SHELL_OK("test -e p/b/trace2prof/common.1.data && test ! -e p/bin/tool");
}
