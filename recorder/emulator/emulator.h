/* Records a command by running its programs under qemu-user. */
#pragma once

#include "recorder/command/request.h"

/* Sets `status` to the command's, as a shell reports it. */
bool record_emulated(const struct request *request, int *status, GPtrArray *warnings,
		     GError **error);
