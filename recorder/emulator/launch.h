/* The exec that runs a program under QEMU with the plugin, as it would have run by itself. */
#pragma once

#include "recorder/command/qemu.h"
#include "recorder/exec/executable.h"

/* The ids of the plugin's shared memory. */
struct segments {
	int board, mailbox;
};

/* `launch` starts zeroed. `segments` is NULL for a command that is only to be shown. */
bool launch_prepare(struct exec_call *launch, const struct qemu *qemu,
		    const struct executable *executable, char **environment,
		    const struct segments *segments, GError **error);
