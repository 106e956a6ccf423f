#include "tools/cli/input.h"

#include "core/base/error.h"
#include "tools/cli/progress.h"

enum {
	MAX_WORKERS = 1024
};

static void add_entries(struct input_arguments *arguments, GOptionContext *context)
{
	const GOptionEntry entries[] = {
		{"weight", 0, 0, G_OPTION_ARG_STRING_ARRAY, &arguments->weights,
		 "Count an input N times; give one for each INPUT, in their order", "N"},
		{"symfs", 0, 0, G_OPTION_ARG_FILENAME, &arguments->symfs,
		 "The root under which recorded paths are looked up", "DIR"},
		{"binary", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &arguments->binaries,
		 "Supply a binary, and select it for the output; repeatable", "ELF"},
		{"debug-dir", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &arguments->debug_dirs,
		 "Look for debug files here before /usr/lib/debug; repeatable", "DIR"},
		{"vmlinux", 0, 0, G_OPTION_ARG_FILENAME, &arguments->vmlinux,
		 "The kernel's code and debug information", "ELF"},
		{"kallsyms", 0, 0, G_OPTION_ARG_FILENAME, &arguments->kallsyms,
		 "A copy of /proc/kallsyms, which names the kernel's functions", "FILE"},
		{"decoder", 0, 0, G_OPTION_ARG_STRING, &arguments->decoder,
		 "auto (the default), native or reference", "ENGINE"},
		{"timeless", 0, 0, G_OPTION_ARG_NONE, &arguments->timeless,
		 "Ignore trace timestamps", NULL},
		{"pid", 0, 0, G_OPTION_ARG_STRING, &arguments->pids, "Only these processes",
		 "N,..."},
		{"tid", 0, 0, G_OPTION_ARG_STRING, &arguments->tids, "Only these threads", "N,..."},
		{"comm", 0, 0, G_OPTION_ARG_FILENAME, &arguments->names,
		 "Only threads with these names", "NAME,..."},
		{"cpu", 0, 0, G_OPTION_ARG_STRING, &arguments->cpus, "Only what ran on these CPUs",
		 "N,N-N,..."},
		{"event", 0, 0, G_OPTION_ARG_FILENAME, &arguments->event,
		 "Use the samples of this event", "NAME"},
		{"jobs", 'j', 0, G_OPTION_ARG_INT, &arguments->workers,
		 "How many workers decode; by default one per core", "N"},
		{G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &arguments->paths, NULL,
		 NULL},
		G_OPTION_ENTRY_NULL,
	};
	g_option_context_add_main_entries(context, entries, NULL);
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

static bool parse_engine(const char *name, enum engine *engine, GError **error)
{
	static const char *const names[] = {[ENGINE_AUTO] = "auto",
					    [ENGINE_NATIVE] = "native",
					    [ENGINE_REFERENCE] = "reference"};
	for (*engine = 0; *engine < G_N_ELEMENTS(names); ++*engine)
		if (g_str_equal(name, names[*engine]))
			return true;
	return fail(error, ERROR_USAGE,
		    "there is no decoder \"%s\"; choose auto, native or reference", name);
}

static bool fill_options(struct input_arguments *arguments, GError **error)
{
	static const char *const default_paths[] = {"perf.data", NULL};
	struct input_list *list = &arguments->list;
	if (!input_list_fill(list, (const char *const *)arguments->paths ?: default_paths,
			     (const char *const *)arguments->weights, error))
		return false;
	struct input_options *options = &arguments->options;
	*options = (struct input_options){
		.paths = (const char *const *)list->paths->pdata,
		.weights = (const uint64_t *)list->weights->data,
		.listings = (const char *const *)list->listings->pdata,
		.search = {.symfs = arguments->symfs,
			   .given = (const char *const *)arguments->binaries,
			   .debug_dirs = (const char *const *)arguments->debug_dirs,
			   .vmlinux = arguments->vmlinux,
			   .kallsyms = arguments->kallsyms},
		.decoding = {.timeless = arguments->timeless,
			     .event = arguments->event,
			     .workers = arguments->workers},
	};
	progress_attach(&options->decoding);
	if (arguments->workers < 1 || arguments->workers > MAX_WORKERS)
		return fail(error, ERROR_USAGE, "-j takes a number from 1 to %d", MAX_WORKERS);
	return parse_engine(arguments->decoder ?: "auto", &options->decoding.engine, error) &&
	       scope_parse(&options->decoding.scope, arguments->pids, arguments->tids,
			   arguments->names, arguments->cpus, error);
}

bool input_arguments_parse(struct input_arguments *zeroed, GOptionContext *context, char **argv,
			   GError **error)
{
	zeroed->workers = MIN(g_get_num_processors(), MAX_WORKERS);
	add_entries(zeroed, context);
	g_auto(GStrv) words = detach_job_counts(argv);
	return g_option_context_parse_strv(context, &words, error) && fill_options(zeroed, error);
}

void input_arguments_clear(struct input_arguments *arguments)
{
	scope_clear(&arguments->options.decoding.scope);
	input_list_clear(&arguments->list);
	g_strfreev(arguments->paths);
	g_strfreev(arguments->weights);
	g_strfreev(arguments->binaries);
	g_strfreev(arguments->debug_dirs);
	g_free(arguments->symfs);
	g_free(arguments->vmlinux);
	g_free(arguments->kallsyms);
	g_free(arguments->decoder);
	g_free(arguments->pids);
	g_free(arguments->tids);
	g_free(arguments->names);
	g_free(arguments->cpus);
	g_free(arguments->event);
}
