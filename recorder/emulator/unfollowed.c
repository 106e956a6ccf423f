#include "recorder/emulator/unfollowed.h"

#include "core/base/error.h"

void unfollowed_clear(struct unfollowed *unfollowed)
{
	g_free(unfollowed->program_exec);
	g_free(unfollowed->child_exec);
}

void unfollowed_add_exec(struct unfollowed *unfollowed, bool by_program, const char *path)
{
	char **first = by_program ? &unfollowed->program_exec : &unfollowed->child_exec;
	if (!*first)
		*first = g_strdup(*path ? path : "the new program");
	unfollowed->child_execs += !by_program;
}

unsigned unfollowed_count(const struct unfollowed *unfollowed)
{
	return (unfollowed->program_exec != NULL) + unfollowed->child_execs + unfollowed->outlived +
	       unfollowed->failed_clone + unfollowed->threads;
}

void unfollowed_warn(const struct unfollowed *unfollowed, GPtrArray *warnings)
{
	if (unfollowed->program_exec)
		warn(warnings,
		     "the recording ends where the program called exec, which leaves QEMU; record "
		     "%s directly to profile it",
		     unfollowed->program_exec);
	if (unfollowed->child_execs)
		warn(warnings,
		     "the trace of %u child process%s ends at an exec, which leaves QEMU; record "
		     "%s%s directly to profile it",
		     unfollowed->child_execs, unfollowed->child_execs == 1 ? "" : "es",
		     unfollowed->child_exec, unfollowed->child_execs == 1 ? "" : ", for one,");
	if (unfollowed->outlived)
		warn(warnings, "a child process outlived the program, and goes on unrecorded; have "
			       "the program wait for its children, or keep it in the foreground");
	if (unfollowed->failed_clone)
		warn(warnings,
		     "a child process died while starting a thread, as QEMU 7.2 does if the "
		     "parent had other threads when it forked; fork before starting any");
	if (unfollowed->threads)
		warn(warnings,
		     "%u thread%s not recorded, for lack of shared memory; check the limits in "
		     "`ipcs -lm` and `ulimit -v`, and that the program does not change its user",
		     unfollowed->threads, unfollowed->threads == 1 ? " was" : "s were");
}
