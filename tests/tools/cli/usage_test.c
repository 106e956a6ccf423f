/* The command line's edges, and the man page and bash completion beside --help. */
#include "tests/support/outputs.h"

static const char *commands(void)
{
	const char *names = captures(SHELL_OK("trace2prof --help"), "\n *(\\S+)");
	CHECK_CONTAINS(names, "export\n");
	return names;
}

static const char *help_of(const char *command)
{
	return SHELL_OK("trace2prof %s --help", command);
}

static const char *flags_of(const char *command)
{
	const char *flags = captures(help_of(command), "^ +(-\\S+(?: --\\S+)?)");
	return sorted_lines(captures(flags, "(?<!\\S)-[-a-z]+"));
}

static const char *formats(void)
{
	return sorted_lines(captures(capture(help_of("export"), "(?s)^Formats:(.*)"), "^ +(\\S+)"));
}

/* The names that open the paragraphs of the sections whose heading matches. */
static const char *documented(const char *heading, const char *name)
{
	const char *page = read_file(source_path("tools/cli/trace2prof.1"));
	const char *sections =
		captures(page, text("^(?=\\.S[HS]).*(?:%s).*\n(?:(?!\\.S[HS]).*\n)*", heading));
	const char *terms =
		replaced(captures(sections, "^\\.TP.*\n(.*)"), "\\\\f.|^\\.B |\\\\(?=-)", "");
	return captures(terms, text("(?<!\\S)%s", name));
}

TEST(the_man_page_has_exactly_the_flags_of_each_command_and_the_formats)
{
	FOR_EACH(command, split_lines(commands())) {
		bool reads_inputs =
			!g_str_equal(command, "record") && !g_str_equal(command, "check");
		const char *shared = reads_inputs ? "|INPUT OPTIONS" : "";
		const char *flags = documented(text(" %s\\b%s", command, shared), "-[-a-z]+");
		CHECK_TEXT(sorted_lines(text("-h\n--help\n%s", flags)), flags_of(command));
	}
	CHECK_TEXT(sorted_lines(documented("FORMATS", "[-a-z]+")), formats());
}

/* `words` are split as the shell would, and the last is the one to complete. */
static const char *completions(const char *words)
{
	return distinct_lines(
		SHELL_OK("source '%s' && COMP_WORDS=(trace2prof %s) && "
			 "COMP_CWORD=$((${#COMP_WORDS[@]} - 1)) && "
			 "_trace2prof trace2prof \"${COMP_WORDS[-1]#=}\" \"${COMP_WORDS[-2]}\"; "
			 "printf '%%s\\n' \"${COMPREPLY[@]}\"",
			 source_path("tools/cli/completion.bash"), words));
}

TEST(completion_offers_every_command_flag_and_format)
{
	FOR_EACH(command, split_lines(commands())) {
		CHECK_TEXT(completions(text("%.4s", command)), text("%s\n", command));
		CHECK_TEXT(completions(text("%s -", command)), flags_of(command));
	}
	CHECK_TEXT(completions("export -f ''"), formats());
	CHECK_TEXT(completions("export --format ="), formats());
	CHECK_TEXT(completions("export --format = ll"), "llvm\nllvm-text\n");
}

TEST(completion_knows_what_each_place_takes)
{
	SHELL_OK("mkdir folder && touch 'fine file'");
	CHECK_TEXT(completions("export --strict f"), "fine file\nfolder\n");
	CHECK_TEXT(completions("report --symfs f"), "folder\n");
	CHECK_TEXT(completions("inject -j ''"), "");
	CHECK_TEXT(completions("record --emulate -- readel"), "readelf\n");
	CHECK_TEXT(completions("record -- cat --so"), "");

	/* These two lists are the script's own. */
	const char *sources = capture(help_of("record"), "SOURCE +([^(\n]+)");
	CHECK_TEXT(completions("record --source ''"),
		   sorted_lines(captures(sources, "[-a-z]{3,}")));
	const char *engines = replaced(capture(help_of("export"), "ENGINE +(.+)"), "\\(.*\\)", "");
	CHECK_TEXT(completions("export --decoder ''"),
		   sorted_lines(captures(engines, "[a-z]{3,}")));
}

TEST(no_jobs_is_wrong_usage_although_it_is_the_library_s_default)
{
	struct result result = shell("trace2prof export -j0 -o out");
	CHECK_EQUAL(result.status, 2);
	CHECK_CONTAINS(result.err, "-j takes a number from 1 to 1024");
}

TEST(export_ends_quietly_when_its_reader_has_left)
{
	write_file("in", "1\n10-20:1\n0\n0\n// /app\n");
	struct result result =
		shell("mkfifo pipe && exec 3<>pipe 4>pipe 3<&- && "
		      "env --default-signal=PIPE trace2prof export in -f counts -o - >&4; echo $?");
	CHECK_TEXT(result.out, "141\n");
	CHECK_TEXT(result.err, "");
}
