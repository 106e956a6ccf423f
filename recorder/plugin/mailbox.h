/* The shared memory in which the plugin asks the recorder what to run in place of an exec. */
#pragma once

#include <stdatomic.h>

#include "recorder/exec/call.h"
#include "recorder/plugin/ring.h"

struct mailbox {
	struct schedule schedule; /* here since there is one mailbox to a recording */

	struct lifeline recorder;
	struct lifeline asker;	 /* one at a time, until it has read the answer */
	_Atomic bool is_waiting; /* the rest is the recorder's, until it clears this */

	struct exec_caller caller;

	/* First the program's call, and then the one to make. An empty path leaves it alone. */
	uint32_t argument_count, variable_count;
	char strings[2 * MAX_EXEC_BYTES];
};

static inline uint32_t mailbox_put_strings(char **at, char *const *strings)
{
	uint32_t count = 0;
	for (; strings && strings[count]; count++)
		*at = g_stpcpy(*at, strings[count]) + 1;
	return count;
}

static inline void mailbox_put(struct mailbox *mailbox, const struct exec_call *call)
{
	char *at = g_stpcpy(mailbox->strings, call->path ?: "") + 1;
	mailbox->argument_count = mailbox_put_strings(&at, call->arguments);
	mailbox->variable_count = mailbox_put_strings(&at, call->environment);
}

static inline GStrv mailbox_get_strings(const char **at, uint32_t count)
{
	g_autoptr(GStrvBuilder) strings = g_strv_builder_new();
	for (uint32_t i = 0; i < count; i++, *at += strlen(*at) + 1)
		g_strv_builder_add(strings, *at);
	return g_strv_builder_end(strings);
}

static inline void mailbox_get(const struct mailbox *mailbox, struct exec_call *call)
{
	const char *at = mailbox->strings + strlen(mailbox->strings) + 1;
	call->path = g_strdup(mailbox->strings);
	call->arguments = mailbox_get_strings(&at, mailbox->argument_count);
	call->environment = mailbox_get_strings(&at, mailbox->variable_count);
}
