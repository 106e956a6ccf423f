/* The example program, optimized by each build system. */
#include "tests/support/clang.h"

struct toolchain {
	const char *command;
	const char *flag;     /* that makes it show what it did with the profile */
	const char *evidence; /* a command that then succeeds */
};

#define CLANG_EVIDENCE "-Rpass-analysis=sample-profile", "grep -E 'chain.c.*Applied [1-9]' log"
#define GCC_EVIDENCE "-fdump-ipa-afdo", "grep -rE --include='*chain*.afdo' '\\[count: [1-9]' ."

static const struct toolchain native_clang = {"clang-19", CLANG_EVIDENCE};
static const struct toolchain native_gcc = {"gcc", GCC_EVIDENCE};
static const struct toolchain cross_clang = {CLANG, CLANG_EVIDENCE};
static const struct toolchain cross_gcc = {GCC, GCC_EVIDENCE};

/* Returns the environment in which to configure and build. */
static const char *copy_example(const struct toolchain *toolchain)
{
	SHELL_OK("cp '%s'/* . && echo 200 > training.txt",
		 source_path("tools/build-systems/example"));
	return text("env -u LDFLAGS CC='%s' CFLAGS=%s", toolchain->command, toolchain->flag);
}

/* Runs `change`, builds, and returns which of the results were written. */
static const char *remade_after(const char *change, const char *build)
{
	SHELL_OK("touch before && sleep 0.02 && %s", change);
	write_file("log", SHELL_OK("%s 2>&1", build));
	const char *files =
		SHELL_OK("find . -name training -prune -o -type f -newer before -printf '%%f\\n'");
	const char *results = lines_with(files, "^collatz$|\\.(data|prof|exported|prof\\.d)$");
	return text("%s\n",
		    one_line(distinct_lines(replaced(results, "exported|prof\\.d", "export"))));
}

#define EVERYTHING "collatz collatz.data collatz.export collatz.prof\n"

static void check_builds(const struct toolchain *toolchain, const char *build)
{
	CHECK_TEXT(remade_after("true", build), EVERYTHING);
	SHELL_OK("%s", toolchain->evidence);
	CHECK_TEXT(remade_after("true", build), "\n");
	CHECK_TEXT(remade_after("touch training.txt", build), "collatz.data collatz.export\n");
	CHECK_TEXT(remade_after("true", build), "\n");
	CHECK_TEXT(remade_after("echo 300 > training.txt", build), EVERYTHING);
}

static void configure_cmake(const struct toolchain *toolchain, const char *options)
{
	SHELL_OK("%s cmake -B 'b d' -Dtrace2prof_DIR='%s' -DTRACE2PROF_RECORD_OPTIONS=--emulate %s",
		 copy_example(toolchain), source_path("tools/build-systems"), options);
}

TEST(cmake_with_ninja_and_clang)
{
	configure_cmake(&native_clang, "-G Ninja");
	check_builds(&native_clang, "cmake --build 'b d'");
	CHECK_TEXT(SHELL_OK("'b d/collatz' training.txt"), "128\n");
	SHELL_OK("rm 'b d/collatz-training' && cmake --build 'b d' --target collatz-training");
	CHECK_TEXT(SHELL_OK("'b d/collatz-training' training.txt"), "128\n");
}

TEST(cmake_with_make_and_a_cross_gcc)
{
	configure_cmake(&cross_gcc, "-DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64");
	check_builds(&cross_gcc, "cmake --build 'b d' -j 2");
}

TEST(cmake_with_a_folder_of_counts)
{
	const char *environment = copy_example(&native_gcc);
	SHELL_OK("gcc -O2 -g -o released chain.c main.c && mkdir fleet && "
		 "trace2prof record --emulate -- ./released training.txt && "
		 "trace2prof export -f counts -o fleet/1 && rm perf.data && "
		 "sed -i 's/ARGS.*/LIBRARIES chain INPUTS fleet BINARY released)/' CMakeLists.txt "
		 "&& "
		 "%s cmake -B b -G Ninja -Dtrace2prof_DIR='%s'",
		 environment, source_path("tools/build-systems"));
	const char *all = "collatz collatz.export collatz.prof\n";
	CHECK_TEXT(remade_after("true", "ninja -C b"), all);
	SHELL_OK("%s", native_gcc.evidence);
	CHECK_TEXT(remade_after("true", "ninja -C b"), "\n");
	CHECK_TEXT(remade_after("cp fleet/1 fleet/2", "ninja -C b"), all);
}

TEST(meson_with_gcc)
{
	SHELL_OK("%s meson setup b -Drecord_options=--emulate", copy_example(&native_gcc));
	check_builds(&native_gcc, "ninja -C b -d keepdepfile");
}

TEST(meson_with_a_cross_clang)
{
	copy_example(&cross_clang);
	write_file("cross.ini", text("[binaries]\nc = ['clang-19', '--target=aarch64-linux-gnu']\n"
				     "[built-in options]\nc_args = ['%s']\n"
				     "[host_machine]\nsystem = 'linux'\ncpu_family = 'aarch64'\n"
				     "cpu = 'aarch64'\nendian = 'little'\n",
				     cross_clang.flag));
	SHELL_OK("meson setup b --cross-file cross.ini -Drecord_options=--emulate");
	check_builds(&cross_clang, "ninja -C b -d keepdepfile");
}

TEST(make_with_clang)
{
	check_builds(&native_clang,
		     text("%s make RECORD_OPTIONS=--emulate", copy_example(&native_clang)));
}

TEST(make_with_a_cross_gcc)
{
	const char *make = text("%s make -j 2 RECORD_OPTIONS=--emulate", copy_example(&cross_gcc));
	check_builds(&cross_gcc, make);
	CHECK_TEXT(remade_after("rm collatz.prof", make), "collatz collatz.export collatz.prof\n");
	SHELL_OK("%s -q && touch training.txt && ! %s -q", make, make);
}
