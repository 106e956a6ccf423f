/* trace2prof check */
#include <stdlib.h>

#include "tools/cli/command.h"
#include "tools/cli/terminal.h"

enum {
	EXIT_STALE = 3
};

struct check {
	char **profiles, **binaries, **debug_dirs;
	gboolean as_json;
	double least, percent;
};

static gboolean take_threshold(G_GNUC_UNUSED const char *option, const char *text, void *data,
			       GError **error)
{
	struct check *check = data;
	char *end;
	check->least = g_ascii_strtod(text, &end);
	if (end > text && (!*end || g_str_equal(end, "%")) && check->least >= 0 &&
	    check->least <= 100)
		return true;
	g_set_error(error, G_OPTION_ERROR, G_OPTION_ERROR_BAD_VALUE,
		    "--fail-below takes a percentage from 0 to 100, not \"%s\"", text);
	return false;
}

/* The library refuses the NULL that stands for none or several. */
static const char *the_one(char **words)
{
	return words && !words[1] ? words[0] : NULL;
}

static enum trace2prof_status compare(struct trace2prof_session *session,
				      G_GNUC_UNUSED struct trace2prof_input *input, void *data)
{
	struct check *check = data;
	struct trace2prof_check_input files = {sizeof(files), the_one(check->profiles),
					       the_one(check->binaries),
					       (const char *const *)check->debug_dirs};
	return trace2prof_check(session, &files, "-", check->as_json, &check->percent);
}

int check_main(G_GNUC_UNUSED int argc, char **argv)
{
	struct check check = {0};
	const GOptionEntry entries[] = {
		{"binary", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &check.binaries,
		 "The build to compare the profile with", "ELF"},
		{"fail-below", 0, 0, G_OPTION_ARG_CALLBACK, take_threshold,
		 "Exit with 3 if less of the profile matches", "PERCENT"},
		{"json", 0, 0, G_OPTION_ARG_NONE, &check.as_json, "Print the result as JSON", NULL},
		{"debug-dir", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &check.debug_dirs,
		 "Look for the debug file here before /usr/lib/debug; repeatable", "DIR"},
		{G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &check.profiles, NULL,
		 NULL},
		G_OPTION_ENTRY_NULL,
	};
	struct command command = {"PROFILE --binary ELF",
				  "Say how much of a profile for clang or GCC still matches a "
				  "later build, and\nwhich functions have changed or are gone.",
				  .entries = entries, .call = compare, .data = &check};
	int status = command_run(&command, NULL, argv);
	if (status != EXIT_SUCCESS || check.percent >= check.least)
		return status;
	g_autofree char *message = g_strdup_printf("less than %g%% of the profile matches; record "
						   "this build, and export the profile again",
						   check.least);
	print_note(message);
	return EXIT_STALE;
}
