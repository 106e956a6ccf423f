#include "tools/cli/arguments.h"

#include <limits.h>

#include "tools/cli/messages.h"
#include "tools/cli/progress.h"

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

bool arguments_parse(struct arguments *zeroed, const struct help *help, const GOptionEntry *entries,
		     char **argv)
{
	struct trace2prof_input *input = &zeroed->input;
	*input = (struct trace2prof_input){
		.size = sizeof(*input), .jobs = JOBS_NOT_GIVEN, .progress = progress_bar()};
	zeroed->entries = g_array_new(true, true, sizeof(GOptionEntry));
	add_entries(zeroed->entries, entries);
	add_input_entries(zeroed->entries, input, help->has_one_input);

	g_autoptr(GOptionContext) context = g_option_context_new(help->usage);
	g_option_context_set_summary(context, help->summary);
	g_option_context_set_description(context, help->description);
	g_option_context_add_main_entries(context, (GOptionEntry *)zeroed->entries->data, NULL);
	g_auto(GStrv) words = detach_job_counts(argv);
	g_autoptr(GError) error = NULL;
	if (!g_option_context_parse_strv(context, &words, &error)) {
		print_failure(error->message, true);
		return false;
	}
	/* To the library 0 is the default, but -j 0 is as wrong as -j -1. */
	input->jobs = input->jobs == JOBS_NOT_GIVEN ? 0 : input->jobs ?: -1;
	return true;
}

void arguments_clear(struct arguments *arguments)
{
	for (GOptionEntry *entry = (GOptionEntry *)arguments->entries->data; entry->long_name;
	     entry++) {
		if (entry->arg == G_OPTION_ARG_STRING || entry->arg == G_OPTION_ARG_FILENAME)
			g_clear_pointer((char **)entry->arg_data, g_free);
		if (entry->arg == G_OPTION_ARG_STRING_ARRAY ||
		    entry->arg == G_OPTION_ARG_FILENAME_ARRAY)
			g_clear_pointer((GStrv *)entry->arg_data, g_strfreev);
	}
	g_array_unref(arguments->entries);
}
