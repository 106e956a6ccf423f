/* The text of ranges, ours and simpleperf's, as an input. */
#include "tests/programs/shop.h"
#include "tests/support/clang.h"

#define EXPORT "trace2prof export "

/* The text does not say that a trace was whole, and --comm makes the recording a part too. */
static void check_gives(const char *input, const char *format)
{
	SHELL_OK(EXPORT "perf.data --comm shop -f %s -o expected && " EXPORT
			"%s -f %s -o - | cmp - expected",
		 format, input, format);
}

static const char *refusal(const char *contents)
{
	write_file("bad", contents);
	struct result result = shell(EXPORT "bad -f ranges -o out");
	CHECK_EQUAL(result.status, 1);
	return result.err;
}

static void check_profiles_can_be_finished(const char *compiler)
{
	record_shop(compiler);
	SHELL_OK(EXPORT "-f ranges -o text --stats direct.json");
	check_gives("text", "ranges");
	CHECK_CONTAINS(SHELL_OK(EXPORT "text -f llvm-text -o -"), "\nbranchy:");
	CHECK_TEXT(own_totals(SHELL_OK(EXPORT "text --stats text.json -f folded -o -")),
		   own_totals(SHELL_OK(EXPORT "-f folded -o -")));
	CHECK_EQUAL(number_at(read_file("text.json"), "instructions"),
		    number_at(read_file("direct.json"), "instructions"));

	/* The text keeps no calls between binaries, and with static linking there are none. */
	SHELL_OK("%s -DLIBRARY -c -o library.o shop.c && %s -static -o shop shop.c library.o && "
		 "trace2prof record --emulate -- ./shop && " EXPORT "-f ranges -o text",
		 compiler, compiler);
	check_gives("text", "llvm");
	check_gives("text", "gcc");
	check_gives("text", "bolt");
}

TEST(profiles_can_be_finished_from_it_on_aarch64)
{
	check_profiles_can_be_finished(GCC " -O2 -g");
}

TEST(counts_made_without_the_binary_learn_its_instruction_set_later)
{
	check_profiles_can_be_finished("x86_64-linux-gnu-gcc -O2 -g");
	SHELL_OK("mv shop away && " EXPORT "text -f counts -o counts && mv away shop");
	check_gives("counts", "llvm");
}

TEST(it_may_be_saved_and_spelled_in_many_ways)
{
	record_shop(GCC " -O1");
	SHELL_OK(EXPORT "-f ranges -o text");
	const char *const filters[] = {
		"sed 's/$/\\r/'",
		"tr '\\n' '\\r'",
		"sed '1s/^/\\xef\\xbb\\xbf/'",
		"iconv -t UTF-16",
		"sed 's/^/\\n  /; s/$/ \\t/'",
		"grep .",
		"head -c -2",
		"sed '/^\\/\\/ \\//!s/[0-9a-f]*[0-9][0-9a-f]*/\\U&/g'",
		"sed -E 's/^([0-9a-f]+->?)/0x\\10x/'",
		"sed '1i // Please split this file.'",
	};
	for (size_t i = 0; i < G_N_ELEMENTS(filters); i++)
		SHELL_OK("(%s) < text | " EXPORT "- -f ranges -o - | cmp - text", filters[i]);
	SHELL_OK("cat text text > twice && " EXPORT "twice -f ranges -o expected && " EXPORT
		 "text --weight 2 -f ranges -o - | cmp - expected");

	write_file("nameless", lines_without(paragraphs_with(read_file("text"), "/shop$"), "//"));
	CHECK_CONTAINS(refusal(read_file("nameless")), "give that one with --binary");
	CHECK_TEXT(lines_without(SHELL_OK(EXPORT "nameless --binary shop -f ranges -o -"), "//"),
		   read_file("nameless"));
}

TEST(simpleperf_pads_build_ids_and_lists_addresses_beside_ranges)
{
	write_file("text", "1\n10-14:2\n1\n14:9\n1\n14->0:2\n"
			   "// build_id: 0x0000000000000000000000000000000000000000\n// /none\n\n");
	CHECK_TEXT(SHELL_OK(EXPORT "text -f ranges -o -"),
		   "1\n10-14:2\n0\n1\n14->0:2\n// /none\n\n");
	write_file("text", "0\n1\n14:9\n0\n// /none\n");
	CHECK_TEXT(SHELL_OK(EXPORT "text -f folded -o -"), "[gap];none+0x14 9\n");

	record_shop(GCC " -O1 -g -Wl,--build-id=md5");
	const char *ours = SHELL_OK(EXPORT "--binary shop -f ranges -o -");
	const char *padded = replaced(ours, "build_id.*", "\\g<0>00000000");
	write_file("text", replaced(padded, "^// /.*", "// /data/local/tmp/app"));
	CHECK_CONTAINS(SHELL_OK(EXPORT "text --binary shop -f llvm-text -o -"), "\nbranchy:");
}

TEST(faults_are_named_by_line)
{
	CHECK_CONTAINS(refusal("2\n10-14:1\n"),
		       "end where a range, FIRST-LAST:COUNT should follow");
	CHECK_CONTAINS(refusal("1\r\n\r\n10-1g:1\r\n"), "line 3 is not a range");
	CHECK_CONTAINS(refusal("1\n10-14:-1\n"), "line 2 is not a range");
	CHECK_CONTAINS(refusal("1\n10-ffffffffffffffff:1\n"), "line 2 is not a range");
	CHECK_CONTAINS(refusal("18446744073709551615\n"), "end where a range");
	CHECK_CONTAINS(refusal("1\n10-14:1\n20-24:1\n"), "line 3 is not the length of a list");
	CHECK_CONTAINS(refusal("0\n0\n1\n10-14:1\n"), "line 4 is not a branch");
	CHECK_CONTAINS(refusal("0\n0\n0\n// build_id: 0x1\n// /a\n"), "line 4 is not a build id");
	CHECK_CONTAINS(refusal("0\n0\n0\n0\n0\n0\n// /a\n"), "line 4 is not the binary's path");
	CHECK_CONTAINS(refusal("0\n0\n0\n// /a\n"), "lists no ranges");
	CHECK_CONTAINS(refusal("1\n14-10:1\n0\n0\n// /a\n"), "none of its ranges fits");
	CHECK_CONTAINS(refusal("1\n0-ffffffffff:1\n0\n0\n// /a\n"), "none of its ranges fits");
	CHECK_CONTAINS(refusal("2\n0-4:18446744073709551615\n0-4:2\n0\n0\n// /a\n"),
		       "would pass 2^63");
}

TEST(a_kernel_is_never_summed_over_two_origins)
{
	const char *block = "0\n1\n10:1\n0\n%s// [kernel.kallsyms]%s\n";
	const char *id = "// build_id: 0x0102030405060708\n";
	write_file("a", text(block, id, "_text"));
	write_file("b", text(block, id, "_stext"));
	CHECK_CONTAINS(shell(EXPORT "a b -f ranges -o -").err, "whose offsets differ");
	CHECK_CONTAINS(refusal(SHELL_OK("cat a b")), "whose offsets differ");

	/* Without a build id they stay two binaries, and neither is chosen by chance. */
	write_file("a", text(block, "", "_text"));
	write_file("b", text(block, "", "_stext"));
	CHECK_CONTAINS(shell(EXPORT "a b -f llvm -o -").err, "there are several");
}
