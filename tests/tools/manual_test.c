/* The manual against the tool: what it quotes, links to and has a newcomer type must exist. */
#include "tests/support/shell.h"

#include <glob.h>

/* The first group of each match, then NULL. `^` matches at the start of every line. */
static char **find_all(const char *pattern, const char *subject)
{
	g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_MULTILINE, 0, NULL);
	g_autoptr(GMatchInfo) match = NULL;
	GPtrArray *found = g_ptr_array_new();
	g_regex_match(regex, subject, 0, &match);
	for (; g_match_info_matches(match); g_match_info_next(match, NULL))
		g_ptr_array_add(found, until_test_ends(g_match_info_fetch(match, 1)));
	g_ptr_array_add(found, NULL);
	return until_test_ends(g_ptr_array_free(found, false));
}

#define FOREACH_MATCH(name, pattern, subject) \
	for (char **(name) = find_all(pattern, subject); *(name); (name)++)

static const char *page(const char *name)
{
	return read_file(source_path(text("docs/%s", name)));
}

static void check_mentions(const char *whole, const char *part)
{
	CHECK_TEXT(strstr(whole, part) ? part : "no mention", part);
}

TEST(every_quoted_message_is_one_of_the_tools)
{
	const char *known = SHELL_OK("strings \"$(command -v trace2prof)\" '%s'",
				     source_path("decoder/pt/without_libipt.c"));
	unsigned checked = 0;
	FOREACH_MATCH(first_column, "^\\| (`[^|]+`) \\|", page("troubleshooting.md"))
	{
		FOREACH_MATCH(quote, "`([^`]+)`", *first_column)
		{
			FOREACH_MATCH(part, "([^…]+)", *quote)
			{
				check_mentions(known, *part);
				checked++;
			}
		}
	}
	CU_ASSERT(checked > 50);
}

TEST(every_option_is_described)
{
	const char *help = SHELL_OK("for command in check export report branches inject record; do "
				    "trace2prof $command --help; done");
	CHECK_CONTAINS(help, "\n  --strict");
	FOREACH_MATCH(option, "^  (--[a-z-]+)", help)
	{
		check_mentions(page("commands.md"), *option);
	}
}

TEST(every_function_of_the_library_is_described)
{
	const char *exported = read_file(source_path("library/symbols.map"));
	CHECK_CONTAINS(exported, "trace2prof_export;");
	FOREACH_MATCH(function, "(trace2prof_\\w+);", exported)
	{
		check_mentions(page("library.md"), *function);
	}
}

/* GitHub lowers a heading's case, drops its punctuation and joins its words with hyphens. */
static bool has_anchor(const char *path, const char *anchor)
{
	FOREACH_MATCH(heading, "^#+ (.*)", read_file(path))
	{
		g_autofree char *kept = g_strjoinv("", find_all("([\\w -]+)", *heading));
		if (!g_ascii_strcasecmp(g_strdelimit(kept, " ", '-'), anchor))
			return true;
	}
	return false;
}

static void check_link(const char *path, char *link)
{
	char *anchor = strchr(link, '#');
	if (anchor)
		*anchor++ = '\0';
	g_autofree char *folder = g_path_get_dirname(path);
	const char *target = *link ? text("%s/%s", folder, link) : path;
	if (!g_file_test(target, G_FILE_TEST_EXISTS) || (anchor && !has_anchor(target, anchor)))
		CHECK_TEXT(text("%s links to %s#%s", path, link, anchor ?: ""), "no broken link");
}

/* Checks the links of the pages that match, of which there must be some. */
static void check_links(const char *pattern)
{
	glob_t pages;
	REQUIRE(glob(pattern, 0, NULL, &pages) == 0);
	for (char **path = pages.gl_pathv; *path; path++) {
		FOREACH_MATCH(link, "\\]\\((?!https:)([^)]+)\\)", read_file(*path))
		{
			check_link(*path, *link);
		}
	}
	globfree(&pages);
}

TEST(installed_pages_link_only_to_what_is_installed)
{
	SHELL_OK("meson install -C '" BUILD_DIR "' --no-rebuild --quiet --tags doc "
		 "--destdir \"$PWD/root\"");
	check_links("root" DOC_DIR "/*.md");
	check_links("root" DOC_DIR "/docs/*.md");
}

TEST(the_changelog_has_no_broken_link)
{
	check_links(source_path("CHANGELOG.md"));
}

TEST(the_index_lists_every_page)
{
	FOREACH_MATCH(name, "^(?!README)(.*\\.md)$", SHELL_OK("ls '%s'", source_path("docs")))
	{
		check_mentions(page("README.md"), text("](%s)", *name));
	}
}

TEST(the_readme_leads_to_a_flame_graph_and_an_optimized_copy)
{
	char **recipe = find_all("^```\\n(gcc [^`]+)```", read_file(source_path("README.md")));
	REQUIRE(*recipe);
	SHELL_OK("mkdir build tools && cp -r '%s' tools", source_path("tools/demo"));
	SHELL_OK("set -e; gcc() { command gcc -fdump-ipa-afdo \"$@\"; }\n%s", *recipe);
	CHECK_CONTAINS(read_file("build/app.html"), "make_word");
	CHECK_CONTAINS(SHELL_OK("cat build/*i.afdo"), "[count: ");

	/* The recipe must not overwrite the binary that it recorded. */
	const char *report = SHELL_OK("trace2prof report build/app.data --json");
	CHECK_LACKS(report, "\"found\": false");

	/* The manual describes every key of that report. */
	const char *manual = text("%s%s", page("commands.md"), page("troubleshooting.md"));
	FOREACH_MATCH(key, "\"(\\w+)\":", report)
	{
		check_mentions(manual, text("`%s`", *key));
	}
}
