/* The command line's edges, and the man page and bash completion beside --help. */
#include "tests/support/shell.h"

#define FOREACH_WORD(word, lines)                             \
	for (char *rest = (char *)text("%s", lines), *(word); \
	     ((word) = strsep(&rest, "\n")) && *(word);)

static const char *commands(void)
{
	const char *names = SHELL_OK("trace2prof --help | awk 'NR > 1 {print $1}'");
	CHECK_CONTAINS(names, "export\n");
	return names;
}

static const char *flags_of(const char *command)
{
	return SHELL_OK("trace2prof %s --help | grep -oP '^ +\\K-\\S+( --\\S+)?' | "
			"grep -oP '(?<!\\S)-[-a-z]+' | sort",
			command);
}

static const char *formats(void)
{
	return SHELL_OK(
		"trace2prof export --help | sed '1,/^Formats:/d' | awk 'NF {print $1}' | sort");
}

/* The names that open the paragraphs of the sections whose heading matches. */
static const char *documented(const char *heading, const char *name)
{
	return SHELL_OK("awk '/^.S[HS]/ {wanted = /%s/} wanted && last ~ /^.TP/ {print} {last = "
			"$0}' '%s' | "
			"sed -E 's/\\\\f.|^.B //g; s/\\\\-/-/g' | grep -oP '(?<!\\S)%s'",
			heading, source_path("tools/cli/trace2prof.1"), name);
}

TEST(the_man_page_has_exactly_the_flags_of_each_command_and_the_formats)
{
	FOREACH_WORD(command, commands())
	{
		const char *shared = g_str_equal(command, "record") ? "" : "|INPUT OPTIONS";
		write_file("flags", text("-h\n--help\n%s",
					 documented(text(" %s$%s", command, shared), "-[-a-z]+")));
		CHECK_TEXT(SHELL_OK("sort flags"), flags_of(command));
	}
	write_file("formats", documented("FORMATS", "[-a-z]+"));
	CHECK_TEXT(SHELL_OK("sort formats"), formats());
}

/* `words` are split as the shell would, and the last is the one to complete. */
static const char *completions(const char *words)
{
	return SHELL_OK("source '%s' && COMP_WORDS=(trace2prof %s) && "
			"COMP_CWORD=$((${#COMP_WORDS[@]} - 1)) && "
			"_trace2prof trace2prof \"${COMP_WORDS[-1]#=}\" \"${COMP_WORDS[-2]}\"; "
			"printf '%%s\\n' \"${COMPREPLY[@]}\" | sort -u",
			source_path("tools/cli/completion.bash"), words);
}

TEST(completion_offers_every_command_flag_and_format)
{
	FOREACH_WORD(command, commands())
	{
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
	CHECK_TEXT(completions("inject -j ''"), "\n");
	CHECK_TEXT(completions("record --emulate -- readel"), "readelf\n");
	CHECK_TEXT(completions("record -- cat --so"), "\n");

	/* These two lists are the script's own. */
	CHECK_TEXT(completions("record --source ''"),
		   SHELL_OK("trace2prof record --help | grep -oP 'SOURCE +\\K[^(]+' | grep -oP "
			    "'[-a-z]{3,}' | sort"));
	CHECK_TEXT(completions("export --decoder ''"),
		   SHELL_OK("trace2prof export --help | grep -oP 'ENGINE +\\K.+' | sed 's/(.*)//' "
			    "| grep -oP '[a-z]{3,}' | sort"));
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
