#include "tools/cli/command.h"

#include <limits.h>
#include <signal.h>
#include <stdlib.h>

#include "tools/cli/terminal.h"

enum {
	JOBS_NOT_GIVEN = INT_MIN
};

static void add_entries(GArray *all, const GOptionEntry *entries)
{
	for (; entries->long_name; entries++)
		g_array_append_vals(all, entries, 1);
}

static void add_input_entries(GArray *all, struct trace2prof_input *input, bool has_one_input)
{
	const GOptionEntry entries[] = {
		{"weight", 0, has_one_input ? G_OPTION_FLAG_HIDDEN : 0, G_OPTION_ARG_STRING_ARRAY,
		 &input->weights, "Count an input N times; give one for each INPUT, in their order",
		 "N"},
		{"symfs", 0, 0, G_OPTION_ARG_FILENAME, &input->symfs,
		 "The root under which recorded paths are looked up", "DIR"},
		{"binary", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &input->binaries,
		 "Supply a binary, and select it for the output; repeatable", "ELF"},
		{"debug-dir", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &input->debug_dirs,
		 "Look for debug files here before /usr/lib/debug; repeatable", "DIR"},
		{"vmlinux", 0, 0, G_OPTION_ARG_FILENAME, &input->vmlinux,
		 "The kernel's code and debug information", "ELF"},
		{"kallsyms", 0, 0, G_OPTION_ARG_FILENAME, &input->kallsyms,
		 "A copy of /proc/kallsyms, which names the kernel's functions", "FILE"},
		{"decoder", 0, 0, G_OPTION_ARG_STRING, &input->decoder,
		 "auto (the default), native or reference", "ENGINE"},
		{"timeless", 0, 0, G_OPTION_ARG_NONE, &input->timeless, "Ignore trace timestamps",
		 NULL},
		{"pid", 0, 0, G_OPTION_ARG_STRING, &input->pids, "Only these processes", "N,..."},
		{"tid", 0, 0, G_OPTION_ARG_STRING, &input->tids, "Only these threads", "N,..."},
		{"comm", 0, 0, G_OPTION_ARG_FILENAME, &input->comms,
		 "Only threads with these names", "NAME,..."},
		{"cpu", 0, 0, G_OPTION_ARG_STRING, &input->cpus, "Only what ran on these CPUs",
		 "N,N-N,..."},
		{"event", 0, 0, G_OPTION_ARG_FILENAME, &input->event,
		 "Use the samples of this event", "NAME"},
		{"jobs", 'j', 0, G_OPTION_ARG_INT, &input->jobs,
		 "How many workers decode; by default one per core", "N"},
		{G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &input->paths, NULL, NULL},
		G_OPTION_ENTRY_NULL,
	};
	add_entries(all, entries);
}

static void add_excerpt_entries(GArray *all, struct trace2prof_input *input)
{
	const GOptionEntry entries[] = {
		{"within", 0, 0, G_OPTION_ARG_FILENAME, &input->within,
		 "Only what ran during calls of this function", "NAME"},
		{"call", 0, 0, G_OPTION_ARG_STRING, &input->call,
		 "Only this one of them, as `trace2prof calls` numbers them", "N"},
		{"time", 0, 0, G_OPTION_ARG_STRING, &input->time,
		 "Only what ran then: in perf's seconds, or from the start, as in 5ms,1.5s",
		 "FROM,TO"},
		G_OPTION_ENTRY_NULL,
	};
	add_entries(all, entries);
}

/* People write -j8, as they do for make, and GOption knows only -j 8. */
static GStrv detach_job_counts(char **argv)
{
	g_autoptr(GStrvBuilder) words = g_strv_builder_new();
	for (; *argv; argv++) {
		if (g_str_has_prefix(*argv, "-j") && g_ascii_isdigit((*argv)[2]))
			g_strv_builder_add_many(words, "-j", *argv + 2, NULL);
		else
			g_strv_builder_add(words, *argv);
	}
	return g_strv_builder_end(words);
}

static bool parse(const struct command *command, const GOptionEntry *entries, char **argv,
		  GError **error)
{
	g_autoptr(GOptionContext) context = g_option_context_new(command->usage);
	g_option_context_set_summary(context, command->summary);
	g_option_context_set_description(context, command->description);
	GOptionGroup *group = g_option_group_new(NULL, NULL, NULL, command->data, NULL);
	g_option_group_add_entries(group, entries);
	g_option_context_set_main_group(context, group);
	g_auto(GStrv) words = detach_job_counts(argv);
	return g_option_context_parse_strv(context, &words, error);
}

static void free_values(const GOptionEntry *entry)
{
	for (; entry->long_name; entry++) {
		if (entry->arg == G_OPTION_ARG_STRING || entry->arg == G_OPTION_ARG_FILENAME)
			g_clear_pointer((char **)entry->arg_data, g_free);
		if (entry->arg == G_OPTION_ARG_STRING_ARRAY ||
		    entry->arg == G_OPTION_ARG_FILENAME_ARRAY)
			g_clear_pointer((GStrv *)entry->arg_data, g_strfreev);
	}
}

static int call_library(const struct command *command, struct trace2prof_input *input)
{
	/* To the library 0 is the default, but -j 0 is as wrong as -j -1. */
	if (input)
		input->jobs = input->jobs == JOBS_NOT_GIVEN ? 0 : input->jobs ?: -1;

	/* The library leaves a blocked SIGPIPE pending, so `| head` ends us like any filter. */
	sigset_t broken_pipe, blocked;
	sigemptyset(&broken_pipe);
	sigaddset(&broken_pipe, SIGPIPE);
	sigprocmask(SIG_BLOCK, &broken_pipe, &blocked);
	struct trace2prof_session *session = trace2prof_session_new();
	enum trace2prof_status status = command->call(session, input, command->data);
	sigprocmask(SIG_SETMASK, &blocked, NULL);

	for (size_t i = 0; trace2prof_warning(session, i); i++)
		print_warning(trace2prof_warning(session, i));
	int exit_status = status == TRACE2PROF_OK ? EXIT_SUCCESS
						  : print_failure(trace2prof_error(session),
								  status == TRACE2PROF_ERROR_USAGE);
	trace2prof_session_free(session);
	return exit_status;
}

int command_run(const struct command *command, struct trace2prof_input *input, char **argv)
{
	g_autoptr(GArray) all = g_array_new(true, true, sizeof(GOptionEntry));
	add_entries(all, command->entries);
	if (input) {
		*input = (struct trace2prof_input){
			.size = sizeof(*input), .jobs = JOBS_NOT_GIVEN, .progress = progress_bar()};
		if (command->takes_excerpt)
			add_excerpt_entries(all, input);
		add_input_entries(all, input, command->has_one_input);
	}
	const GOptionEntry *entries = (GOptionEntry *)all->data;
	g_autoptr(GError) error = NULL;
	int status = parse(command, entries, argv, &error) ? call_library(command, input)
							   : print_failure(error->message, true);
	free_values(entries);
	return status;
}
