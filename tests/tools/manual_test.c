/* The manual against the tool: what it quotes, links to and has a newcomer type must exist. */
#include "tests/support/shell.h"

static char **lines_of(const char *output)
{
	char **lines = until_test_ends(g_strsplit(output, "\n", -1));
	for (char **line = lines; *line; line++)
		until_test_ends(*line);
	guint count = g_strv_length(lines);
	REQUIRE(count > 1);
	lines[count - 1] = NULL; /* what follows the last newline */
	return lines;
}

TEST(every_quoted_message_is_one_of_the_tools)
{
	const char *known = SHELL_OK("strings \"$(command -v trace2prof)\" '%s' | grep ' '",
				     source_path("decoder/pt/without_libipt.c"));
	/* The quotes in each table's first column, cut where they leave something out. */
	char **parts = lines_of(SHELL_OK("grep -oP '^\\| \\K`[^|]+`(?= \\|)' '%s' | "
					 "grep -oP '`[^`]+`' | tr -d '`' | sed 's/…/\\n/g'",
					 source_path("docs/troubleshooting.md")));
	REQUIRE(g_strv_length(parts) > 50);
	for (char **part = parts; *part; part++)
		CHECK_TEXT(strstr(known, *part) ? *part : "no such message", *part);
}

TEST(every_option_is_described)
{
	const char *page = read_file(source_path("docs/commands.md"));
	char **options = lines_of(SHELL_OK("for command in export report branches record; do "
					   "trace2prof $command --help; done | "
					   "grep -oP '^  \\K--[a-z-]+' | sort -u"));
	for (char **option = options; *option; option++)
		CHECK_TEXT(strstr(page, *option) ? *option : "not described", *option);
}

/* One per line, as GitHub derives them from a page's headings. */
static const char *anchors_of(const char *page)
{
	return SHELL_OK("echo; grep -oP '^#+ \\K.*' '%s' | tr 'A-Z ' 'a-z-' | tr -cd 'a-z0-9_\\n-'",
			page);
}

static void check_link(const char *page, char *link)
{
	char *anchor = strchr(link, '#');
	if (anchor)
		*anchor++ = '\0';
	g_autofree char *folder = g_path_get_dirname(page);
	const char *target = *link ? text("%s/%s", folder, link) : page;
	if (!g_file_test(target, G_FILE_TEST_EXISTS) ||
	    (anchor && !strstr(anchors_of(target), text("\n%s\n", anchor))))
		CHECK_TEXT(text("%s links to %s#%s", page, link, anchor ?: ""), "no broken link");
}

TEST(every_link_leads_somewhere)
{
	char **links = lines_of(SHELL_OK("grep -ZoP '\\]\\(\\K(?!https:)[^)]+' '%s' '%s'/*.md | "
					 "tr '\\0' '\\n'",
					 source_path("README.md"), source_path("docs")));
	for (char **pair = links; *pair; pair += 2)
		check_link(pair[0], pair[1]);
}

TEST(the_index_lists_every_page)
{
	const char *index = read_file(source_path("docs/README.md"));
	char **pages =
		lines_of(SHELL_OK("cd '%s' && ls *.md | grep -v README", source_path("docs")));
	for (char **page = pages; *page; page++)
		CHECK_CONTAINS(index, text("](%s)", *page));
}

TEST(the_readme_leads_to_a_flame_graph_and_an_optimized_binary)
{
	SHELL_OK("mkdir build tools && cp -r '%s' tools && "
		 "awk '/^```/ { fences++; next } fences == 3' '%s' | "
		 "sed 's/-fauto-profile/-fdump-ipa-afdo &/' > steps && bash -e steps",
		 source_path("tools/demo"), source_path("README.md"));
	CHECK_CONTAINS(read_file("build/app.html"), "make_word");
	CHECK_CONTAINS(SHELL_OK("cat build/*i.afdo"), "[count: ");
}
