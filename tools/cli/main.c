/* The trace2prof command: readies the process, and picks a subcommand. */
#include <glib.h>
#include <locale.h>
#include <malloc.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "library/trace2prof.h"
#include "tools/cli/command.h"
#include "tools/cli/terminal.h"

static const struct subcommand {
	const char *name, *summary;
	int (*run)(int argc, char **argv);
} commands[] = {
	{"export", "turn recordings into a profile", export_main},
	{"calls", "say what the calls of a function cost, and which were slowest", calls_main},
	{"diff", "show what changed between two runs", diff_main},
	{"branches", "print last-branch records from a trace", branches_main},
	{"inject", "turn a trace into a perf.data file of samples", inject_main},
	{"record", "record a program's branch trace", record_main},
	{"report", "say what a recording holds and what was lost", report_main},
	{"check", "say how much of a compiler's profile still matches a binary", check_main},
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

/* Returns a new path, or NULL. A line is "START-END PERMISSIONS OFFSET DEVICE INODE PATH". */
static char *file_mapped_at(uintptr_t address)
{
	g_autofree char *maps = NULL;
	g_file_get_contents("/proc/self/maps", &maps, NULL, NULL);
	for (char *rest = maps, *line; (line = strsep(&rest, "\n")) && *line;) {
		uint64_t start = g_ascii_strtoull(line, &line, 16);
		if (start <= address && address < g_ascii_strtoull(line + 1, NULL, 16))
			return g_strdup(strchr(line, '/'));
	}
	return NULL;
}

/* Only a read of a mapped file comes here, so the thread is not inside the allocator. */
static void end_with_message(int number, siginfo_t *fault, G_GNUC_UNUSED void *context)
{
	if (fault->si_code != BUS_ADRERR) {
		signal(number, SIG_DFL);
		raise(number);
		return;
	}
	static GMutex first;
	g_mutex_lock(&first);
	g_autofree char *path = file_mapped_at((uintptr_t)fault->si_addr);
	g_autofree char *message = g_strconcat(path ?: "a binary",
					       " changed while it was being read; try again with "
					       "the build that ran, once nothing writes to it",
					       NULL);
	_exit(print_failure(message, false));
}

/* Lifts the soft limit on open files, and turns the SIGBUS of a truncated file into a message. */
static void prepare_to_map_binaries(void)
{
	struct rlimit files;
	if (!getrlimit(RLIMIT_NOFILE, &files))
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
	struct sigaction action = {.sa_sigaction = end_with_message, .sa_flags = SA_SIGINFO};
	sigaction(SIGBUS, &action, NULL);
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
			prepare_to_map_binaries();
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
