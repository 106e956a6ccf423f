/* trace2prof branches and trace2prof inject */
#include <signal.h>
#include <unistd.h>

#include "tools/cli/command.h"

#define ITRACE_HELP                                                     \
	"SPEC is spelled as for perf, and is i100000il64 by default:\n" \
	"  iNi  a sample every N instructions of a thread\n"            \
	"  b    a sample for every taken branch\n"                      \
	"  lN   with the last N taken branches (64)\n"                  \
	"  gN   with a call chain of N entries (16)\n"                  \
	"  sN   skip the first N samples\n"                             \
	"  Z    ignore trace timestamps\n"

static GOptionEntry itrace_entry(struct trace2prof_input *input)
{
	return (GOptionEntry){"itrace",
			      0,
			      0,
			      G_OPTION_ARG_STRING,
			      &input->itrace,
			      "Which samples to cut from the trace; see below",
			      "SPEC"};
}

static GOptionEntry input_entry(struct trace2prof_input *input)
{
	return (GOptionEntry){"input",
			      'i',
			      0,
			      G_OPTION_ARG_FILENAME_ARRAY,
			      &input->paths,
			      "Another way to name INPUT, as for perf",
			      "INPUT"};
}

/* The library ends the work when its reader leaves, and the status is then 0. */
static int run(struct command *command, struct trace2prof_input *input, char **argv)
{
	signal(SIGPIPE, SIG_IGN);
	command->description = ITRACE_HELP;
	command->has_one_input = true;
	return command_run(command, input, argv);
}

static enum trace2prof_status print_branches(struct trace2prof_session *session,
					     struct trace2prof_input *input,
					     G_GNUC_UNUSED void *data)
{
	if (isatty(STDOUT_FILENO)) /* the lines would run into the bar */
		input->progress = NULL;
	return trace2prof_write_branches(session, input, stdout);
}

int branches_main(G_GNUC_UNUSED int argc, char **argv)
{
	struct trace2prof_input input;
	const GOptionEntry entries[] = {itrace_entry(&input), input_entry(&input),
					G_OPTION_ENTRY_NULL};
	struct command command = {
		"[INPUT] [--itrace SPEC]",
		"Print last-branch records from a trace, as `perf script -F ip,brstack\n"
		"--show-mmap-events` does. INPUT is perf.data by default.",
		.entries = entries, .call = print_branches};
	return run(&command, &input, argv);
}

static enum trace2prof_status inject(struct trace2prof_session *session,
				     struct trace2prof_input *input, void *output)
{
	return trace2prof_inject(session, input, *(char **)output);
}

int inject_main(G_GNUC_UNUSED int argc, char **argv)
{
	struct trace2prof_input input;
	char *output = NULL;
	gboolean strip = false;
	const GOptionEntry entries[] = {
		{"output", 'o', 0, G_OPTION_ARG_FILENAME, &output,
		 "Where to write the samples; - is standard output", "OUT"},
		{"strip", 0, 0, G_OPTION_ARG_NONE, &strip,
		 "Taken for perf's sake: the trace is always left out", NULL},
		itrace_entry(&input),
		input_entry(&input),
		G_OPTION_ENTRY_NULL,
	};
	struct command command = {
		"[INPUT] -o OUT [--itrace SPEC]",
		"Turn a trace into a perf.data file of samples, as `perf inject --strip` does.\n"
		"INPUT is perf.data by default.",
		.entries = entries, .call = inject, .data = &output};
	return run(&command, &input, argv);
}
