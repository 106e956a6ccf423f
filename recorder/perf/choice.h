/* Chooses the best of the machine's sources that perf can record. */
#pragma once

#include "recorder/command/request.h"

/* Returns its flags for perf_command, or NULL. Tells the user which it is, and why no better. */
const char *choose_source(const struct request *request, GError **error);

/* That takes perf and Linux 5.12. */
bool can_record_build_ids_in_mappings(const char *flags);
