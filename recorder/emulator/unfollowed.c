#include "recorder/emulator/unfollowed.h"

#include "core/base/error.h"

enum {
	MAX_MESSAGES_SHOWN = 10,
};

void unfollowed_init(struct unfollowed *unfollowed)
{
	*unfollowed = (struct unfollowed){
		.programs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
		.messages = g_ptr_array_new_with_free_func(g_free),
	};
}

void unfollowed_clear(struct unfollowed *unfollowed)
{
	g_hash_table_unref(unfollowed->programs);
	g_ptr_array_unref(unfollowed->messages);
}

void unfollowed_add_message(struct unfollowed *unfollowed, const char *message)
{
	GPtrArray *messages = unfollowed->messages;
	if (messages->len < MAX_MESSAGES_SHOWN &&
	    !g_ptr_array_find_with_equal_func(messages, message, g_str_equal, NULL))
		g_ptr_array_add(messages, g_strdup(message));
}

void unfollowed_add_program(struct unfollowed *unfollowed, int pid, const char *reason)
{
	g_hash_table_add(unfollowed->programs, g_strdup_printf("%d %s", pid, reason));
	g_autofree char *message = g_strconcat("a program was not recorded: ", reason, NULL);
	unfollowed_add_message(unfollowed, message);
}

unsigned unfollowed_count(const struct unfollowed *unfollowed)
{
	return g_hash_table_size(unfollowed->programs) + unfollowed->outlived +
	       unfollowed->failed_clone + unfollowed->threads;
}

void unfollowed_warn(const struct unfollowed *unfollowed, GPtrArray *warnings)
{
	for (size_t i = 0; i < unfollowed->messages->len; i++)
		warn(warnings, "%s", (char *)g_ptr_array_index(unfollowed->messages, i));
	if (unfollowed->outlived)
		warn(warnings, "a child process outlived the program, and goes on unrecorded; have "
			       "the program wait for its children, or keep it in the foreground");
	if (unfollowed->failed_clone)
		warn(warnings, "a child process died while starting a thread, as QEMU does if the "
			       "parent had other threads when it forked; fork before starting any");
	if (unfollowed->threads)
		warn(warnings,
		     "%u thread%s not recorded, for lack of shared memory; check the limits in "
		     "`ipcs -lm` and `ulimit -v`, and that the program does not change its user",
		     unfollowed->threads, unfollowed->threads == 1 ? " was" : "s were");
}
