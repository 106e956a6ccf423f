/* Runs inside qemu-user and reports what each thread executes. It knows no trace. */
#include <sys/prctl.h>

#include "recorder/plugin/blocks.h"
#include "recorder/plugin/execs.h"
#include "recorder/plugin/qemu_api.h"
#include "recorder/plugin/regions.h"
#include "recorder/plugin/report.h"
#include "recorder/plugin/syscalls.h"

static const char *value_of(const char *option)
{
	return strchr(option, '=') + 1;
}

/* The options are "board=ID", "mailbox=ID" and "name=NAME". */
bool plugin_install(const char *target, int option_count, char **options)
{
	if (option_count != 3)
		return false;
	int board_id = g_ascii_strtoll(value_of(options[0]), NULL, 10);
	prctl(PR_SET_NAME, value_of(options[2]));
	/* A daemon can get here after the recording has ended, and then just runs. */
	struct mailbox *mailbox =
		execs_open(g_ascii_strtoll(value_of(options[1]), NULL, 10), board_id);
	if (!mailbox || !report_open(board_id, &mailbox->schedule))
		return true;
	enum isa isa = g_str_equal(target, "x86_64") ? ISA_X86_64 : ISA_A64;
	regions_open();
	blocks_watch(isa);
	syscalls_watch(isa);
	return true;
}
