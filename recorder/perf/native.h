/* Records a program on this machine's own CPU, with perf. */
#pragma once

#include "recorder/command/request.h"

/* Says which source it uses. Sets `status` to the program's, as a shell reports it. */
bool record_natively(const struct request *request, int *status, GPtrArray *warnings,
		     GError **error);
