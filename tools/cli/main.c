/* The trace2prof command: picks a subcommand. */
#include <glib.h>
#include <locale.h>
#include <malloc.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#include "library/trace2prof.h"
#include "tools/cli/commands.h"
#include "tools/cli/mapped_files.h"
#include "tools/cli/messages.h"

static const struct command {
	const char *name, *summary;
	int (*run)(int argc, char **argv);
} commands[] = {
	{"export", "turn recordings into a profile", export_main},
	{"branches", "print last-branch records from a trace", branches_main},
	{"inject", "turn a trace into a perf.data file of samples", inject_main},
	{"record", "record a program's branch trace", record_main},
	{"report", "say what a recording holds and what was lost", report_main},
};

static void print_usage(FILE *stream)
{
	fputs("Usage: trace2prof COMMAND [--help] ...\n", stream);
	for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
		fprintf(stream, "  %-8s %s\n", commands[i].name, commands[i].summary);
}

/* The write then fails, as on a full disk. SIG_IGN would pass on to a recorded program. */
static void outlive_file_size_limit(G_GNUC_UNUSED int number)
{
}

int main(int argc, char **argv)
{
	/* Each stage frees large arrays for the next, which would else fault in fresh pages. */
	mallopt(M_MMAP_THRESHOLD, 16 << 20);
	mallopt(M_TRIM_THRESHOLD, 64 << 20);
	setlocale(LC_CTYPE, "");
	signal(SIGXFSZ, outlive_file_size_limit);
	const char *word = argc > 1 ? argv[1] : "";
	for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
		if (!g_str_equal(word, commands[i].name))
			continue;
		g_autofree char *name = g_strconcat("trace2prof ", word, NULL);
		g_set_prgname(name);
		if (commands[i].run != record_main) /* whose program would inherit the limit */
			mapped_files_prepare();
		return commands[i].run(argc - 1, argv + 1);
	}
	if (g_str_equal(word, "--version")) {
		printf("trace2prof %s\n", trace2prof_version());
		return EXIT_SUCCESS;
	}
	bool wants_help = g_str_equal(word, "--help") || g_str_equal(word, "-h");
	g_autofree char *complaint = g_strdup_printf("there is no command \"%s\"", word);
	if (*word && !wants_help)
		print_note(complaint);
	print_usage(wants_help ? stdout : stderr);
	return wants_help ? EXIT_SUCCESS : EXIT_USAGE;
}
