/* An export that lacks debug information names the cause and the remedy. */
#include "tests/support/line_counts.h"

#define PPROF "trace2prof export -o profile"

/* The export must succeed. Returns its warnings. */
static const char *warnings_of(const char *command)
{
	struct result result = shell("%s", command);
	CHECK_EQUAL(result.status, 0);
	return result.err;
}

TEST(no_debug_information_is_an_error_for_compilers_and_a_warning_for_people)
{
	build_c_program(GCC " -O2");
	record_program();
	const char *cause = "/program has no debug information; build it with -g";
	CHECK_CONTAINS(export_error(""), cause);
	CHECK_CONTAINS(export_error("-f llvm"), cause);
	CHECK_CONTAINS(export_error("-f gcc"), cause);
	const char *warnings = warnings_of(PPROF);
	CHECK_CONTAINS(warnings, cause);
	CHECK_LACKS(warnings, "libc");
}

TEST(a_program_that_mostly_lacks_it_gets_a_warning)
{
	build_c_program(GCC " -O2 -g");
	SHELL_OK(GCC " -O2 -g -c unit.c && " GCC " -O2 parts.c unit.o idle.o -o program");
	record_program();
	CHECK_CONTAINS(warnings_of(EXPORT), "% of the code that ran; build it with -g");
}

TEST(bare_line_tables_are_not_enough)
{
	build_c_program(CLANG " -O2 -gline-tables-only");
	record_program();
	CHECK_CONTAINS(warnings_of(EXPORT), "add -fdebug-info-for-profiling");
}

TEST(a_dwo_file_is_missed_only_if_its_code_ran)
{
	const char *whole = build_and_count(GCC " -O2 -g -gsplit-dwarf");
	SHELL_OK("mv idle.dwo spare");
	CHECK_TEXT(line_counts(""), whole);
	SHELL_OK("rm program-unit.dwo");
	CHECK_CONTAINS(warnings_of(EXPORT), "/program-unit.dwo is missing; copy");
	CHECK_CONTAINS(warnings_of(EXPORT " -f gcc >profile"),
		       "/program-unit.dwo is missing; copy");
	CHECK_CONTAINS(warnings_of(PPROF), "/program-unit.dwo is missing; copy");
	SHELL_OK("rm program-parts.dwo");
	CHECK_CONTAINS(export_error(""), ".dwo is missing; copy");
	SHELL_OK("cp spare program-parts.dwo && cp spare program-unit.dwo");
	CHECK_CONTAINS(export_error(""), ".dwo, which is from another build");
}

TEST(a_damaged_compressed_section_is_reported)
{
	build_and_count(CLANG " -O2 -g -gz=zstd");
	/* Makes the size in its compression header enormous. */
	uint64_t start = hex(section_extent(".debug_info")[0]);
	SHELL_OK("printf x | dd of=program bs=1 seek=%u conv=notrunc", (unsigned)start + 14);
	CHECK_CONTAINS(export_error(""), "has debug information that cannot be read");
}

static const char *error_after_changing(const char *section, const char *change)
{
	SHELL_OK("llvm-objcopy-19 --dump-section %s=bytes sound && %s && "
		 "llvm-objcopy-19 --update-section %s=bytes sound program",
		 section, change, section);
	return export_error("");
}

TEST(damaged_entries_and_strings_are_reported)
{
	build_and_count(GCC " -O2 -g");
	SHELL_OK("cp program sound");
	CHECK_CONTAINS(error_after_changing(".debug_str", "truncate -s -1 bytes"),
		       "has debug information that cannot be read");
	CHECK_CONTAINS(error_after_changing(".debug_info", "truncate -s 300 bytes"),
		       "has damaged debug information");
}

TEST(a_folder_that_is_not_there_is_pointed_out)
{
	build_and_count(GCC " -O2 -g");
	const char *warnings =
		warnings_of(EXPORT " --binary program --symfs typo --debug-dir program");
	CHECK_CONTAINS(warnings,
		       "typo is not a folder, so nothing was found there; correct --symfs");
	CHECK_CONTAINS(warnings,
		       "program is not a folder, so nothing was found there; correct --debug-dir");
}

TEST(a_binary_that_did_not_run_is_answered_with_those_that_did)
{
	build_and_count(GCC " -O2 -g");
	SHELL_OK("echo 'int main(void) {}' | " GCC " -g -xc - -o bystander");
	const char *message = export_error("--binary bystander");
	CHECK_CONTAINS(message, "no traced code lies in bystander; choose a binary that ran:\n");
	CHECK_CONTAINS(message, "/program (build id ");
	CHECK_CONTAINS(message, "/libc.so.6 (build id ");
}

TEST(a_wild_offset_of_a_range_list_is_reported_and_not_followed)
{
	build_and_count(CLANG " -O2 -g -gdwarf64");
	/* The table of offsets follows a header of 20 bytes. */
	SHELL_OK("llvm-objcopy-19 --dump-section .debug_rnglists=bytes program && "
		 "printf '\\x96' | dd of=bytes bs=1 seek=27 conv=notrunc && "
		 "llvm-objcopy-19 --update-section .debug_rnglists=bytes program");
	struct result result = shell(EXPORT);
	CHECK_CONTAINS(result.out, "main:");
	CHECK_CONTAINS(result.err, "program has damaged debug information");
}
