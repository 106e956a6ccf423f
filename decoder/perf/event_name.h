/* Names for events that a recording does not name, such as one that perf never finished. */
#pragma once

#include <linux/perf_event.h>

/* In perf's syntax, as in "cycles:u". The caller frees it. */
char *perf_event_name(const struct perf_event_attr *attr);
