/* Split DWARF, in .dwo files or a .dwp package, gives the line counts of the plain build. */
#include "tests/support/line_counts.h"

#define LLVM_DWP "llvm-dwp-19 -o program.dwp *.dwo && rm *.dwo"
#define GNU_DWP "aarch64-linux-gnu-dwp -e program && rm *.dwo"
#define ID " -Wl,--build-id=0xaabbccdd"

/* Both builds have the same code and the same id, so one recording serves them. */
static const char *count_plain_and_split(const char *compiler)
{
	const char *counts = build_and_count(text("%s" ID, compiler));
	build_c_program(text("%s -gsplit-dwarf" ID, compiler));
	return counts;
}

TEST(each_compiler_version_and_packer_is_read)
{
	static const struct {
		const char *compiler, *packer;
	} builds[] = {
		{GCC " -O2 -gdwarf-4", GNU_DWP},
		{GCC " -O2 -gdwarf-4 -ffunction-sections", LLVM_DWP},
		{CLANG " -O2 -gdwarf-5", LLVM_DWP},
		/* As with rustc, these skeletons have children. */
		{CLANG " -O2 -gdwarf-4 -fsplit-dwarf-inlining", LLVM_DWP},
	};
	for (size_t i = 0; i < G_N_ELEMENTS(builds); i++) {
		const char *expected = count_plain_and_split(builds[i].compiler);
		CHECK_TEXT(line_counts(""), expected);
		SHELL_OK("%s", builds[i].packer);
		CHECK_TEXT(line_counts(""), expected);
		SHELL_OK("rm program.dwp");
	}
}

TEST(dwo_files_may_be_compressed_or_have_type_units)
{
	const char *expected = count_plain_and_split(GCC " -O2 -gdwarf-5 -fdebug-types-section");
	CHECK_TEXT(line_counts(""), expected);
	SHELL_OK(OBJCOPY " --compress-debug-sections=zstd program-parts.dwo && " OBJCOPY
			 " --compress-debug-sections=zlib-gnu program-unit.dwo");
	CHECK_TEXT(line_counts(""), expected);
	SHELL_OK("mkdir far && mv *.dwo far");
	CHECK_TEXT(line_counts("--debug-dir far"), expected);
}

static void check_found_at(const char *path, const char *options, const char *expected)
{
	SHELL_OK("install -D kept \"%s\"", path);
	CHECK_TEXT(line_counts(options), expected);
	SHELL_OK("rm \"%s\"", path);
}

TEST(a_package_is_found_wherever_a_debug_file_is)
{
	const char *expected = count_plain_and_split(GCC " -O2 -gdwarf-4");
	SHELL_OK(GNU_DWP " && " OBJCOPY " --compress-debug-sections=zstd program.dwp kept && "
			 "rm program.dwp");
	CHECK_CONTAINS(export_error(""), "is missing; copy them or their .dwp package");
	check_found_at("far/program.dwp", "--debug-dir far", expected);
	check_found_at("far/.build-id/aa/bbccdd.dwp", "--debug-dir far", expected);
	SHELL_OK("install -D program \"root$PWD/program\" && mkdir root/usr && "
		 "ln -s /usr/aarch64-linux-gnu root/usr");
	check_found_at("root$PWD/program.dwp", "--symfs root", expected);
	check_found_at("root/usr/lib/debug$PWD/program.dwp", "--symfs root", expected);
	SHELL_OK("mkdir .debug && " OBJCOPY
		 " --only-keep-debug program .debug/app.debug && " OBJCOPY
		 " --strip-all --add-gnu-debuglink=.debug/app.debug program");
	check_found_at("program.dwp", "", expected);
	check_found_at(".debug/app.debug.dwp", "", expected);
	check_found_at(".debug/app.dwp", "", expected);
}

static const char *build_package(const char *body)
{
	write_file("app.c", text("volatile int sum;\nint main(void)\n{\n"
				 "while (sum < 50000) {\n%s;\n}\n}\n",
				 body));
	SHELL_OK(CLANG " -O2 -g -gsplit-dwarf app.c -o program && " LLVM_DWP);
	return capture(SHELL_OK("llvm-dwarfdump-19 program"), "DWO_id = (\\w+)");
}

TEST(a_package_of_another_build_is_refused_even_if_its_unit_has_the_same_id)
{
	const char *id = build_package("sum++");
	SHELL_OK("mv program.dwp same-id");
	build_package("volatile int other = sum++");
	SHELL_OK("mv program.dwp other-id");
	CHECK_TEXT(build_package("sum++, sum++"), id);
	record_program();
	const char *expected = line_counts("");
	SHELL_OK("mkdir right && mv program.dwp right && head -c 200 same-id >damaged");
	const char *others[] = {"same-id", "other-id", "damaged"};
	for (size_t i = 0; i < G_N_ELEMENTS(others); i++) {
		SHELL_OK("cp %s program.dwp", others[i]);
		CHECK_CONTAINS(export_error(""), "/program.dwp is from another build");
		CHECK_TEXT(line_counts("--debug-dir right"), expected);
	}
}
