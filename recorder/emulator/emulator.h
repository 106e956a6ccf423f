/* Records a program by running it under qemu-user. */
#pragma once

#include "recorder/command/request.h"

/* Sets `status` to the program's, as a shell reports it. */
bool record_emulated(const struct request *request, int *status, GPtrArray *warnings,
		     GError **error);
